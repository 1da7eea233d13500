-- The table that is being rewritten, if that computes a column anew. reached_spaces.sql follows.
WITH RECURSIVE changed (class, object, redefines) AS (
  SELECT 'pg_class'::regclass::oid, pg_event_trigger_table_rewrite_oid(), true
  WHERE pg_event_trigger_table_rewrite_reason() & 6 <> 0
),
