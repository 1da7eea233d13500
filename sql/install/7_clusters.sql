-- search, and semantic_clusters for its labels, take the same defaults from VariantRules.
CREATE FUNCTION tagsim.spelling_variants(
  space regclass,
  min_weight float8 DEFAULT 0.62,
  full_length integer DEFAULT 14,
  min_string_similarity float8 DEFAULT 0.85,
  plurals boolean DEFAULT true,
  short_plural_similarity float8 DEFAULT 0.1,
  scope text DEFAULT NULL
) RETURNS TABLE (tag text, label text)
LANGUAGE c STABLE COST 100000 ROWS 10000 AS 'MODULE_PATHNAME', 'tagsim_spelling_variants';

CREATE FUNCTION tagsim.semantic_clusters(
  space regclass,
  join_similarity float8 DEFAULT 0.5,
  merge_similarity float8 DEFAULT 0.5,
  merge_slack float8 DEFAULT 0.8,
  candidates integer DEFAULT 20,
  labels_only boolean DEFAULT true,
  scope text DEFAULT NULL
) RETURNS TABLE (cluster integer, tag text, label text)
LANGUAGE c STABLE COST 100000 ROWS 10000 AS 'MODULE_PATHNAME', 'tagsim_semantic_clusters';

-- The last form takes an untyped '{a,b}', which would fit each of the other three.
DO $forms$
DECLARE
  tags text;
BEGIN
  FOREACH tags IN ARRAY ARRAY['text[]', 'bigint[]', 'uuid[]', 'text'] LOOP
    EXECUTE format($$
      CREATE FUNCTION tagsim.search(
        space regclass, tags %1$s, n integer DEFAULT 10, sense %2$s DEFAULT NULL, variants boolean DEFAULT true,
        match text DEFAULT 'any', exclude %1$s DEFAULT NULL, skip integer DEFAULT 0, scope text DEFAULT NULL
      ) RETURNS TABLE (item text, score real)
      LANGUAGE c STABLE ROWS 10 AS 'MODULE_PATHNAME', 'tagsim_search';
    $$, tags, rtrim(tags, '[]'));
  END LOOP;
END
$forms$;
