-- The objects that this command changed, and whether that can change a view's rows. reached_spaces.sql follows.
WITH RECURSIVE changed (class, object, redefines) AS (
  SELECT classid, objid, command_tag IN ('CREATE VIEW', 'CREATE FUNCTION', 'ALTER TYPE')
  FROM pg_event_trigger_ddl_commands()
  WHERE schema_name NOT LIKE 'pg\_temp%'
),
