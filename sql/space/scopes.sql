CREATE TABLE tagsim.{id}_scopes (number integer PRIMARY KEY, scope {scope} NOT NULL, contents text NOT NULL)
  USING heap WITH (fillfactor = 85);
-- A scope can be too long for a btree.
CREATE INDEX ON tagsim.{id}_scopes USING hash (scope);
ALTER TABLE tagsim.{id}_scopes ALTER contents SET STATISTICS 0;
