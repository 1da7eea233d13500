-- The commands that let exactly those roles read the parts $1 who can read all of the relations $2. $3 owns the parts.
-- Under row security, a role that policies apply to reads only some rows. $4 says that the parts hide theirs from it.
WITH base AS (
  SELECT c.oid, relowner, relnamespace, relrowsecurity, coalesce(relacl, acldefault('r', relowner)) AS table_acl,
    coalesce(nspacl, acldefault('n', nspowner)) AS schema_acl
  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
  WHERE c.oid = ANY ($2)
),
granted AS (
  SELECT c.oid AS part, grantee, bool_and(privilege_type = 'SELECT' AND NOT is_grantable) AS only_reads
  FROM pg_class c, aclexplode(relacl)
  WHERE c.oid = ANY ($1) AND grantee <> relowner
  GROUP BY 1, 2
),
candidate (role, is_direct) AS (
  SELECT grantee, true FROM base, aclexplode(table_acl) WHERE privilege_type = 'SELECT'
  UNION SELECT grantee, false FROM base, aclexplode(schema_acl)
  UNION SELECT grantee, false FROM granted
  UNION SELECT oid, false FROM pg_roles WHERE rolbypassrls AND NOT $4
),
-- Role 0 is PUBLIC.
reader AS (
  SELECT role, bool_or(is_direct) AS is_direct
  FROM candidate LEFT JOIN pg_roles r ON r.oid = role
  WHERE role <> $3 AND rolsuper IS NOT TRUE AND NOT EXISTS (
    SELECT FROM base
    WHERE NOT (has_table_privilege(role, base.oid, 'SELECT') AND has_schema_privilege(role, relnamespace, 'USAGE'))
      OR (relrowsecurity AND NOT $4 AND rolbypassrls IS NOT TRUE)
  )
  GROUP BY role
),
-- A role that reads through another gets no grant of its own, so that leaving that role takes effect at once.
wanted AS (
  SELECT role FROM reader r
  WHERE is_direct OR NOT EXISTS (
    SELECT FROM (SELECT role FROM reader UNION ALL VALUES ($3), ('pg_read_all_data'::regrole)) other
    WHERE other.role <> r.role AND (other.role = 0 OR pg_has_role(r.role, other.role, 'USAGE'))
  )
),
kept AS (
  SELECT part, grantee FROM granted WHERE only_reads AND grantee IN (TABLE wanted)
),
step (place, command, part, role) AS (
  SELECT 1, 'REVOKE ALL ON %s FROM %s CASCADE;', * FROM (SELECT part, grantee FROM granted EXCEPT TABLE kept) s
  UNION ALL
  SELECT 2, 'GRANT SELECT ON %s TO %s;', *
  FROM (SELECT oid, role FROM pg_class, wanted WHERE oid = ANY ($1) AND relkind = 'r' EXCEPT TABLE kept) s
)
SELECT format(command, part::regclass, name)
FROM step, coalesce(nullif(role, 0)::regrole::text, 'PUBLIC') name
ORDER BY place, name COLLATE "C"
