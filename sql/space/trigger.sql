-- A template. ALWAYS, so that logical replication fires it too.
CREATE OR REPLACE TRIGGER {name} AFTER {events} ON {table}
  FOR EACH {level} EXECUTE FUNCTION tagsim.capture('{id}', '{number}');
ALTER TABLE ONLY {table} ENABLE ALWAYS TRIGGER {name};
