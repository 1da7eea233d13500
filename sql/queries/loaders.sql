-- The connections to this database from the programs that load dumps, if they are at work or were a moment ago.
SELECT FROM pg_stat_activity
WHERE datname = current_database() AND application_name IN ('psql', 'pg_restore')
  AND (state <> 'idle' OR state_change > clock_timestamp() - interval '10 s')
