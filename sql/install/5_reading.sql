CREATE FUNCTION tagsim.clean_tag(tag text, max_length integer DEFAULT 32, latin_only boolean DEFAULT false) RETURNS text
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'tagsim_clean_tag';

CREATE FUNCTION tagsim.cooccurrence(space regclass, scope text DEFAULT NULL)
RETURNS TABLE (tag text, other_tag text, count bigint)
LANGUAGE c STABLE ROWS 100000 AS 'MODULE_PATHNAME', 'tagsim_cooccurrence';

CREATE FUNCTION tagsim.tags(space regclass, scope text DEFAULT NULL) RETURNS TABLE (tag text, items bigint)
LANGUAGE c STABLE ROWS 10000 AS 'MODULE_PATHNAME', 'tagsim_tags';

CREATE FUNCTION tagsim.tag_hierarchy(space regclass, min_probability float8 DEFAULT 0.8, scope text DEFAULT NULL)
RETURNS TABLE (tag text, broader_tag text, probability real)
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'tagsim_tag_hierarchy';

-- Each function that takes a tag or an item has three forms. A polymorphic argument would not do: drivers bind 42 as
-- a smallint, and the results would overflow.
DO $forms$
DECLARE
  form text;
BEGIN
  FOREACH form IN ARRAY ARRAY['text', 'bigint', 'uuid'] LOOP
    EXECUTE format($$
      CREATE FUNCTION tagsim.similar_tags(
        space regclass, tag %1$s, n integer DEFAULT 10, measure text DEFAULT 'cosine', scope text DEFAULT NULL
      ) RETURNS TABLE (tag %1$s, similarity real)
      LANGUAGE c STABLE ROWS 10 AS 'MODULE_PATHNAME', 'tagsim_similar_tags';

      CREATE FUNCTION tagsim.similarity(
        space regclass, a %1$s, b %1$s, measure text DEFAULT 'cosine', scope text DEFAULT NULL
      ) RETURNS real
      LANGUAGE c STABLE COST 1000 AS 'MODULE_PATHNAME', 'tagsim_similarity';

      CREATE FUNCTION tagsim.related_tags(
        space regclass, tag %1$s, n integer DEFAULT 10, measure text DEFAULT 'cosine', scope text DEFAULT NULL
      ) RETURNS TABLE (tag %1$s, score real, shared_items bigint)
      LANGUAGE c STABLE ROWS 10 AS 'MODULE_PATHNAME', 'tagsim_related_tags';

      CREATE FUNCTION tagsim.suggest_tags(
        space regclass, tags %1$s[], n integer DEFAULT 10, prefix text DEFAULT NULL, method text DEFAULT 'counts',
        scope text DEFAULT NULL
      ) RETURNS TABLE (tag %1$s, score real)
      LANGUAGE c STABLE ROWS 10 AS 'MODULE_PATHNAME', 'tagsim_suggest_tags';

      CREATE FUNCTION tagsim.neighbourhood_dot(
        space regclass, tag %1$s, n integer DEFAULT 10, depth integer DEFAULT 2, scope text DEFAULT NULL
      ) RETURNS text
      LANGUAGE c STABLE COST 1000 AS 'MODULE_PATHNAME', 'tagsim_neighbourhood_dot';

      CREATE FUNCTION tagsim.similar_items(
        space regclass, item %1$s, n integer DEFAULT 10, weighting text DEFAULT 'none', scope text DEFAULT NULL
      ) RETURNS TABLE (item %1$s, score real)
      LANGUAGE c STABLE ROWS 10 AS 'MODULE_PATHNAME', 'tagsim_similar_items';
    $$, form);
  END LOOP;
END
$forms$;

-- An untyped '{a,b}', which is how some drivers bind a list, fits all three array forms. This one takes it.
CREATE FUNCTION tagsim.suggest_tags(
  space regclass, tags text, n integer DEFAULT 10, prefix text DEFAULT NULL, method text DEFAULT 'counts',
  scope text DEFAULT NULL
) RETURNS TABLE (tag text, score real)
LANGUAGE c STABLE ROWS 10 AS 'MODULE_PATHNAME', 'tagsim_suggest_tags';


CREATE FUNCTION tagsim.resolve_tag(space regclass, typed text, n integer DEFAULT 5, scope text DEFAULT NULL)
RETURNS TABLE (tag text, items bigint, match text)
LANGUAGE c STABLE ROWS 5 AS 'MODULE_PATHNAME', 'tagsim_resolve_tag';

CREATE FUNCTION tagsim.duplicate_tags(space regclass, n integer DEFAULT 100, scope text DEFAULT NULL)
RETURNS TABLE (tag text, into_tag text, score real, reason text)
LANGUAGE c STABLE COST 100000 ROWS 100 AS 'MODULE_PATHNAME', 'tagsim_duplicate_tags';

-- Of the functions that take several tags, the last form takes an untyped '{a,b}'.
DO $forms$
DECLARE
  form text;
BEGIN
  FOREACH form IN ARRAY ARRAY['text', 'bigint', 'uuid'] LOOP
    EXECUTE format($$
      CREATE FUNCTION tagsim.senses(space regclass, tag %1$s, n integer DEFAULT 5, scope text DEFAULT NULL)
      RETURNS TABLE (sense %1$s, items bigint, tags %1$s[])
      LANGUAGE c STABLE ROWS 5 AS 'MODULE_PATHNAME', 'tagsim_senses';
    $$, form);
  END LOOP;
  FOREACH form IN ARRAY ARRAY['text[]', 'bigint[]', 'uuid[]', 'text'] LOOP
    EXECUTE format($$
      CREATE FUNCTION tagsim.facet_tags(
        space regclass, tags %1$s, n integer DEFAULT 10, measure text DEFAULT 'count', exclude %1$s DEFAULT NULL,
        scope text DEFAULT NULL
      ) RETURNS TABLE (tag %2$s, score real, shared_items bigint)
      LANGUAGE c STABLE ROWS 10 AS 'MODULE_PATHNAME', 'tagsim_facet_tags';

      CREATE FUNCTION tagsim.similar_items_to(
        space regclass, tags %1$s, n integer DEFAULT 10, weighting text DEFAULT 'none', scope text DEFAULT NULL
      ) RETURNS TABLE (item text, score real)
      LANGUAGE c STABLE ROWS 10 AS 'MODULE_PATHNAME', 'tagsim_similar_items_to';
    $$, form, rtrim(form, '[]'));
  END LOOP;
END
$forms$;
