CREATE FUNCTION tagsim.capture() RETURNS trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'tagsim_capture';

CREATE FUNCTION tagsim.follow_ddl() RETURNS event_trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'tagsim_follow_ddl';

CREATE FUNCTION tagsim.before_load() RETURNS trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'tagsim_before_load';

-- A trigger fires without this privilege. It is needed only to attach the function to a table.
REVOKE ALL ON FUNCTION tagsim.capture(), tagsim.follow_ddl(), tagsim.before_load() FROM PUBLIC;

-- What sources and their columns were called before a rename, while a copy may take the name.
-- A dump holds the names that have been taken, since their spaces have yet to move. So every role may read them.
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
CREATE EVENT TRIGGER tagsim_change ON ddl_command_end EXECUTE FUNCTION tagsim.follow_ddl();
CREATE EVENT TRIGGER tagsim_rewrite ON table_rewrite EXECUTE FUNCTION tagsim.follow_ddl();
CREATE EVENT TRIGGER tagsim_drop ON sql_drop EXECUTE FUNCTION tagsim.follow_ddl();

-- session_replication_role must not turn them off.
ALTER EVENT TRIGGER tagsim_start ENABLE ALWAYS;
ALTER EVENT TRIGGER tagsim_change ENABLE ALWAYS;
ALTER EVENT TRIGGER tagsim_rewrite ENABLE ALWAYS;
ALTER EVENT TRIGGER tagsim_drop ENABLE ALWAYS;

