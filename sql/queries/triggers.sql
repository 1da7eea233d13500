-- The triggers of space $1, whatever they are called now. $2 is their function.
SELECT t.tgrelid, t.tgname
FROM pg_depend d JOIN pg_trigger t ON t.oid = d.objid
WHERE d.refclassid = 'pg_proc'::regclass AND d.refobjid = $2
  AND d.classid = 'pg_trigger'::regclass AND position(convert_to($1, 'UTF8') IN t.tgargs) = 1
