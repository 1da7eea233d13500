-- The connections to this database that have raised flag $1 of kind $2, and are at work or were a moment ago.
SELECT FROM pg_locks l JOIN pg_stat_activity a ON (a.pid, a.datid) = (l.pid, l.database)
WHERE l.locktype = 'advisory' AND l.objid::bigint = $1 AND l.objsubid = $2 AND a.datname = current_database()
  AND (a.state <> 'idle' OR a.state_change > clock_timestamp() - interval '10 s')
