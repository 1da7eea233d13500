-- The commands that drop what is left of space $1. The cascade takes the cosine table.
SELECT format('DROP %s IF EXISTS %s CASCADE;',
  CASE relkind WHEN 'r' THEN 'TABLE' WHEN 'v' THEN 'VIEW' ELSE 'MATERIALIZED VIEW' END, oid::regclass)
FROM pg_class
WHERE relname LIKE $1 || '\_%' AND relnamespace = 'tagsim'::regnamespace AND relkind IN ('r', 'v', 'm')
