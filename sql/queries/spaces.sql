-- The definitions in schema tagsim, found through pg_depend because pg_class has no index by schema.
SELECT c.relname
FROM pg_depend d JOIN pg_class c ON c.oid = d.objid
WHERE d.refclassid = 'pg_namespace'::regclass AND d.refobjid = to_regnamespace('tagsim')
  AND d.classid = 'pg_class'::regclass AND c.relkind = 'm'
ORDER BY c.oid
