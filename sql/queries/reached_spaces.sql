-- The spaces that depend on a changed object, and whether their rows may have been redefined. It reads only the
-- catalogs, so that a command on an unrelated table waits for no lock of ours.
reached (class, object, redefines) AS (
  SELECT * FROM changed
  UNION
  SELECT next.class, next.object, r.redefines
  FROM reached r,
    LATERAL (
      SELECT 'pg_class'::regclass::oid, w.ev_class
      FROM pg_depend d JOIN pg_rewrite w ON w.oid = d.objid
      WHERE d.refclassid = r.class AND d.refobjid = r.object AND d.classid = 'pg_rewrite'::regclass
      UNION ALL
      -- A type reaches its arrays and domains, and the tables with a column of it.
      SELECT d.classid, d.objid
      FROM pg_depend d
      WHERE r.class = 'pg_type'::regclass AND d.refclassid = r.class AND d.refobjid = r.object
        AND d.classid IN ('pg_class'::regclass, 'pg_type'::regclass)
      UNION ALL
      SELECT r.class, inhparent FROM pg_inherits WHERE r.class = 'pg_class'::regclass AND inhrelid = r.object
    ) next (class, object)
)
SELECT space, bool_or(redefines)
FROM (
  SELECT left(c.relname, 9), r.redefines AND c.relkind = 'v'
  FROM reached r JOIN pg_class c ON c.oid = r.object
  WHERE r.class = 'pg_class'::regclass AND c.relnamespace = 'tagsim'::regnamespace
  UNION ALL
  -- A table that has just left its parent is reached by our triggers alone.
  SELECT substring(t.tgname FROM '^tagsim_(s[0-9a-f]{8})_'), false
  FROM changed c JOIN pg_trigger t ON t.tgrelid = c.object
  WHERE c.class = 'pg_class'::regclass
) found (space, redefines)
WHERE space IS NOT NULL
GROUP BY space
