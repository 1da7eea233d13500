-- Gives a view's columns the types of a draft's, as ALTER TABLE would for a table. No command does that, and to drop the
-- view would lose its grants and fail the readers that wait for it. Both are given by object id.
UPDATE pg_attribute v
SET (atttypid, atttypmod, attcollation, attlen, attbyval, attalign, attstorage)
  = (d.atttypid, d.atttypmod, d.attcollation, d.attlen, d.attbyval, d.attalign, d.attstorage)
FROM pg_attribute d
WHERE v.attrelid = {view} AND d.attrelid = {draft} AND d.attnum = v.attnum AND v.attnum > 0;

DELETE FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = {view} AND objsubid > 0;
INSERT INTO pg_depend
SELECT classid, {view}, objsubid, refclassid, refobjid, refobjsubid, deptype
FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = {draft} AND objsubid > 0;
