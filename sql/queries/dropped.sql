-- The spaces that this command took something from, whether their definition went with something else, and
-- whether it named a watch.
-- Dropping only a definition takes nothing else along, since `pg_restore --clean` goes on to name each part.
SELECT space, bool_or(object_type = 'materialized view') AND (count(*) > 1 OR NOT bool_or(original)),
  bool_or(original AND object_type = 'view' AND object_name ~ '_watch[0-9]+$') IS TRUE
FROM pg_event_trigger_dropped_objects(),
  LATERAL (
    SELECT CASE
      WHEN object_type = 'trigger' THEN substring(address_names[3] FROM '^tagsim_(s[0-9a-f]{8})_')
      WHEN object_type IN ('view', 'materialized view') AND schema_name = 'tagsim' THEN left(object_name, 9)
    END
  ) named (space)
WHERE space IS NOT NULL
GROUP BY space
