\echo Use "ALTER EXTENSION tagsim UPDATE" to load this file. \quit

-- This changes only the extension's own objects. Our event trigger updates the spaces when the command ends.

ALTER FUNCTION tagsim.create_space RENAME TO old_create_space;
CREATE FUNCTION tagsim.create_space(
  name text,
  source regclass,
  item_column name,
  tag_column name,
  top_k integer DEFAULT 20,
  min_similarity float8 DEFAULT 0,
  min_count integer DEFAULT 5,
  max_tags_per_item integer DEFAULT 2500,
  maintenance text DEFAULT 'worker',
  method text DEFAULT 'exact',
  hash_options jsonb DEFAULT '{}',
  build boolean DEFAULT true,
  if_not_exists boolean DEFAULT false,
  tolerance float8 DEFAULT 0.001
) RETURNS regclass
LANGUAGE c AS 'MODULE_PATHNAME', 'tagsim_create_space';

-- The new function keeps any grants that an administrator has changed. They are not the extension's, so dumps hold them.
DO $$
DECLARE
  old aclitem[] := (SELECT proacl FROM pg_catalog.pg_proc WHERE oid = 'tagsim.old_create_space'::regproc);
  entry record;
BEGIN
  IF old IS NOT NULL THEN
    REVOKE ALL ON FUNCTION tagsim.create_space FROM PUBLIC;
    FOR entry IN SELECT * FROM pg_catalog.aclexplode(old) LOOP
      EXECUTE pg_catalog.format('GRANT EXECUTE ON FUNCTION tagsim.create_space TO %s %s',
        coalesce(nullif(entry.grantee, 0)::regrole::text, 'PUBLIC'), CASE WHEN entry.is_grantable THEN 'WITH GRANT OPTION' END);
    END LOOP;
    DELETE FROM pg_catalog.pg_init_privs WHERE (classoid, objoid) = ('pg_catalog.pg_proc'::regclass, 'tagsim.create_space'::regproc);
  END IF;
END $$;
DROP FUNCTION tagsim.old_create_space;

CREATE FUNCTION tagsim.space_list() RETURNS TABLE (id text, space oid)
LANGUAGE c ROWS 5 AS 'MODULE_PATHNAME', 'tagsim_space_rows';

CREATE FUNCTION tagsim.space_status(id text)
RETURNS TABLE (
  source oid, item_column text, tag_column text, options text, state text, tags bigint, items bigint,
  skipped_items bigint, pending bigint, oldest timestamptz, unwatched oid[], last_refresh timestamptz,
  last_rebuild timestamptz, last_error text, worker_pid integer, skipped_tags bigint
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
  (o.options ->> 'tolerance')::float8 AS tolerance, s.skipped_tags
FROM tagsim.space_list() l, tagsim.space_status(l.id) s, LATERAL (SELECT s.options::jsonb) o (options);

DROP FUNCTION tagsim.space_rows();

CREATE FUNCTION tagsim.before_load() RETURNS trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'tagsim_before_load';
REVOKE ALL ON FUNCTION tagsim.before_load() FROM PUBLIC;

CREATE TABLE tagsim.former_names (
  space text NOT NULL, schema text NOT NULL, name text NOT NULL, item_column text NOT NULL, tag_column text NOT NULL,
  renamed_at timestamptz, failure text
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
