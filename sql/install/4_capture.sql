CREATE FUNCTION tagsim.capture() RETURNS trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'tagsim_capture';

CREATE FUNCTION tagsim.follow_ddl() RETURNS event_trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'tagsim_follow_ddl';

-- A trigger fires without this privilege. It is needed only to attach the function to a table.
REVOKE ALL ON FUNCTION tagsim.capture(), tagsim.follow_ddl() FROM PUBLIC;

CREATE EVENT TRIGGER tagsim_change ON ddl_command_end
WHEN TAG IN (
  'CREATE TABLE', 'CREATE FOREIGN TABLE', 'CREATE VIEW', 'CREATE FUNCTION', 'CREATE SCHEMA', 'ALTER TABLE',
  'ALTER FOREIGN TABLE', 'ALTER VIEW', 'ALTER TYPE', 'REFRESH MATERIALIZED VIEW'
)
EXECUTE FUNCTION tagsim.follow_ddl();
CREATE EVENT TRIGGER tagsim_rewrite ON table_rewrite EXECUTE FUNCTION tagsim.follow_ddl();
CREATE EVENT TRIGGER tagsim_drop ON sql_drop EXECUTE FUNCTION tagsim.follow_ddl();

-- session_replication_role must not turn them off.
ALTER EVENT TRIGGER tagsim_change ENABLE ALWAYS;
ALTER EVENT TRIGGER tagsim_rewrite ENABLE ALWAYS;
ALTER EVENT TRIGGER tagsim_drop ENABLE ALWAYS;

