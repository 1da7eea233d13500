-- The commands that give the parts of space $1 to role $2 alone.
WITH part AS (
  SELECT oid::regclass AS name, relowner, relacl
  FROM pg_class
  WHERE relname LIKE $1 || '\_%' AND relnamespace = 'tagsim'::regnamespace AND relkind IN ('r', 'v', 'm')
)
SELECT DISTINCT format('REVOKE ALL ON %s FROM %s CASCADE;', name, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
FROM part, aclexplode(relacl)
WHERE grantee <> relowner
UNION ALL
SELECT format('ALTER TABLE %s OWNER TO %s;', name, $2::regrole) FROM part WHERE relowner <> $2
