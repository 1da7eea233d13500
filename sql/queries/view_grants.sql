-- For each grant on view $1 or on a column of it, the commands that give it and that take it back.
WITH acl (columns, grants) AS (
  SELECT '', relacl FROM pg_class WHERE oid = $1
  UNION ALL
  SELECT format('(%I)', attname), attacl FROM pg_attribute WHERE attrelid = $1 AND attname <> 'scope'
)
SELECT format('GRANT %s TO %s %s;', privilege, role, CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END),
  format('REVOKE %s FROM %s;', privilege, role)
FROM acl, aclexplode(grants),
  format('%s %s ON %s', privilege_type, columns, $1::regclass) privilege,
  coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC') role
WHERE grantee <> (SELECT relowner FROM pg_class WHERE oid = $1)
