-- Makes the database what release :version left behind, from its :dump. Only the library is new.
\set recorded recorded- :version
CREATE EXTENSION tagsim VERSION :'recorded';
ALTER EXTENSION tagsim UPDATE TO :'version';

-- The new library must not see this as a restore, or it would bring the spaces up to date now.
SELECT string_agg(format('ALTER EVENT TRIGGER %I DISABLE', evtname), ';') AS disable,
  string_agg(format('ALTER EVENT TRIGGER %I ENABLE ALWAYS', evtname), ';') AS enable
FROM pg_event_trigger \gset
:disable;

-- 0.1.0 stores NULLs in arrays of a NOT NULL domain, which COPY refuses. So such domains allow them for a while.
CREATE TEMPORARY TABLE relaxed (domain oid);
CREATE FUNCTION pg_temp.relax() RETURNS event_trigger LANGUAGE plpgsql AS $$
BEGIN
  WITH changed AS (UPDATE pg_type SET typnotnull = false WHERE typnotnull AND oid >= 16384 RETURNING oid)
  INSERT INTO pg_temp.relaxed TABLE changed;
END $$;
CREATE EVENT TRIGGER relax ON ddl_command_end WHEN TAG IN ('CREATE DOMAIN') EXECUTE FUNCTION pg_temp.relax();

\include :dump

UPDATE pg_type SET typnotnull = true WHERE oid IN (TABLE pg_temp.relaxed);
DROP EVENT TRIGGER relax;
DROP FUNCTION pg_temp.relax;
DROP TABLE pg_temp.relaxed;
:enable;
