\echo Use "ALTER EXTENSION tagsim UPDATE" to load this file. \quit

-- This changes only the extension's own objects. Our event trigger updates the spaces when the command ends.

-- These functions gain arguments with defaults, and one gains a column. No command adds those, and to drop a function would fail on the views that
-- call it and lose its grants. So each takes the arguments of a draft. PostgreSQL fills in defaults when it plans a call.
DO $$
DECLARE
  old record;
BEGIN
  FOR old IN
    SELECT oid, CASE proname
      WHEN 'create_space' THEN 'tolerance float8 DEFAULT 0.001, scope_column name DEFAULT NULL, names regclass DEFAULT NULL,
        names_key name DEFAULT NULL, names_column name DEFAULT NULL, user_column name DEFAULT NULL,
        weighting text DEFAULT ''count'''
      WHEN 'suggest_tags' THEN 'prefix text DEFAULT NULL, method text DEFAULT ''counts'', scope text DEFAULT NULL'
      WHEN 'similar_items' THEN 'weighting text DEFAULT ''none'', scope text DEFAULT NULL'
      WHEN 'search' THEN pg_catalog.format(
        'match text DEFAULT ''any'', exclude %s DEFAULT NULL, skip integer DEFAULT 0, scope text DEFAULT NULL', proargtypes[1]::regtype)
      ELSE 'scope text DEFAULT NULL'
    END AS more, CASE proname
      WHEN 'semantic_clusters' THEN 'TABLE (cluster integer, tag text, label text)'
      ELSE pg_catalog.pg_get_function_result(oid)
    END AS result
    FROM pg_catalog.pg_proc
    WHERE pronamespace = 'tagsim'::regnamespace AND probin = 'MODULE_PATHNAME' AND proname IN (
      'create_space', 'cooccurrence', 'similar_tags', 'similarity', 'related_tags', 'suggest_tags', 'neighbourhood_dot',
      'similar_items', 'cluster_hashes', 'hash_tradeoff', 'spelling_variants', 'semantic_clusters', 'search'
    )
  LOOP
    EXECUTE pg_catalog.format(
      'CREATE FUNCTION tagsim.draft(%s, %s) RETURNS %s LANGUAGE c AS %L, %L', pg_catalog.pg_get_function_arguments(old.oid),
      old.more, old.result, 'MODULE_PATHNAME', 'tagsim_create_space'
    );
    UPDATE pg_catalog.pg_proc p
    SET (pronargs, pronargdefaults, proargtypes, proallargtypes, proargmodes, proargnames, proargdefaults)
      = (d.pronargs, d.pronargdefaults, d.proargtypes, d.proallargtypes, d.proargmodes, d.proargnames, d.proargdefaults)
    FROM pg_catalog.pg_proc d WHERE p.oid = old.oid AND (d.proname, d.pronamespace) = ('draft', p.pronamespace);
    DROP FUNCTION tagsim.draft;
  END LOOP;
END $$;

CREATE FUNCTION tagsim.tags(space regclass, scope text DEFAULT NULL) RETURNS TABLE (tag text, items bigint)
LANGUAGE c STABLE ROWS 10000 AS 'MODULE_PATHNAME', 'tagsim_tags';

CREATE FUNCTION tagsim.tag_hierarchy(space regclass, min_probability float8 DEFAULT 0.8, scope text DEFAULT NULL)
RETURNS TABLE (tag text, broader_tag text, probability real)
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'tagsim_tag_hierarchy';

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

CREATE FUNCTION tagsim.space_list() RETURNS TABLE (id text, space oid)
LANGUAGE c ROWS 5 AS 'MODULE_PATHNAME', 'tagsim_space_rows';

CREATE FUNCTION tagsim.space_status(id text)
RETURNS TABLE (
  source oid, item_column text, tag_column text, options text, state text, tags bigint, items bigint,
  skipped_items bigint, pending bigint, oldest timestamptz, unwatched oid[], last_refresh timestamptz,
  last_rebuild timestamptz, last_error text, worker_pid integer, skipped_tags bigint,
  scope_column text, names oid, names_key text, names_column text, user_column text
)
LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'tagsim_space_rows';

CREATE FUNCTION tagsim.space_size(id text) RETURNS TABLE (space oid, total_bytes bigint)
LANGUAGE c STABLE ROWS 1 AS 'MODULE_PATHNAME', 'tagsim_space_rows';

CREATE OR REPLACE VIEW tagsim.spaces AS
SELECT l.space::regclass, s.source::regclass, s.item_column::name, s.tag_column::name,
  (o.options ->> 'top_k')::integer AS top_k, (o.options ->> 'min_similarity')::float8 AS min_similarity,
  (o.options ->> 'min_count')::integer AS min_count, (o.options ->> 'max_tags_per_item')::integer AS max_tags_per_item,
  o.options ->> 'maintenance' AS maintenance, o.options ->> 'method' AS method,
  o.options -> 'hash_options' AS hash_options, s.state, s.tags, s.items,
  s.skipped_items, s.pending, greatest(clock_timestamp() - s.oldest, interval '0') AS lag, s.unwatched::regclass[],
  s.last_refresh, s.last_rebuild, s.last_error, s.worker_pid,
  (SELECT total_bytes FROM tagsim.space_size(l.id)) AS total_bytes,
  (o.options ->> 'tolerance')::float8 AS tolerance, s.skipped_tags,
  s.scope_column::name, s.names::regclass, s.names_key::name, s.names_column::name, s.user_column::name,
  o.options ->> 'weighting' AS weighting
FROM tagsim.space_list() l, tagsim.space_status(l.id) s, LATERAL (SELECT s.options::jsonb) o (options);

DROP FUNCTION tagsim.space_rows();

CREATE FUNCTION tagsim.before_load() RETURNS trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'tagsim_before_load';
REVOKE ALL ON FUNCTION tagsim.before_load() FROM PUBLIC;

CREATE TABLE tagsim.former_names (
  space text NOT NULL, schema text NOT NULL, name text NOT NULL, item_column text NOT NULL, tag_column text NOT NULL,
  scope_column text, user_column text, renamed_at timestamptz, failure text
) USING heap;
ALTER TABLE tagsim.former_names REPLICA IDENTITY FULL;
GRANT SELECT ON tagsim.former_names TO PUBLIC;
SELECT pg_catalog.pg_extension_config_dump('tagsim.former_names', 'WHERE renamed_at IS NULL');

CREATE EVENT TRIGGER tagsim_start ON ddl_command_start
WHEN TAG IN ('ALTER TABLE', 'ALTER VIEW', 'ALTER MATERIALIZED VIEW', 'ALTER FOREIGN TABLE', 'ALTER SCHEMA')
EXECUTE FUNCTION tagsim.follow_ddl();
DROP EVENT TRIGGER tagsim_change;
CREATE EVENT TRIGGER tagsim_change ON ddl_command_end EXECUTE FUNCTION tagsim.follow_ddl();
ALTER EVENT TRIGGER tagsim_start ENABLE ALWAYS;
ALTER EVENT TRIGGER tagsim_change ENABLE ALWAYS;
