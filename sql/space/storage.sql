-- A template: the names in braces are filled in for each space.

CREATE TABLE tagsim.{id}_state (format integer NOT NULL, state text NOT NULL) USING heap;
ALTER TABLE tagsim.{id}_state REPLICA IDENTITY FULL;

CREATE TABLE tagsim.{id}_tags (
  id integer PRIMARY KEY,
  tag {tag} NOT NULL,
  similar_tags {tags},
  similarities real[],
  spare bytea
) USING heap WITH (fillfactor = 85);
-- A tag can be too long for a btree.
CREATE INDEX ON tagsim.{id}_tags USING hash (tag);
-- The planner only needs to know that tags are distinct.
ALTER TABLE tagsim.{id}_tags
  ALTER tag SET STATISTICS 1, ALTER similar_tags SET STATISTICS 0, ALTER similarities SET STATISTICS 0,
  ALTER spare SET STATISTICS 0;

-- A free id holds a null, so this has the tags' type without its domains.
CREATE TABLE tagsim.{id}_names (chunk integer PRIMARY KEY, tags {names} NOT NULL)
  USING heap WITH (toast_tuple_target = 8160);
ALTER TABLE tagsim.{id}_names ALTER tags SET STATISTICS 0;

-- These three hold packed bytes, which would not compress further.
CREATE TABLE tagsim.{id}_stats (chunk integer PRIMARY KEY, packed bytea NOT NULL)
  USING heap WITH (fillfactor = 50, toast_tuple_target = 8160);
ALTER TABLE tagsim.{id}_stats ALTER packed SET STORAGE EXTERNAL, ALTER packed SET STATISTICS 0;

CREATE TABLE tagsim.{id}_counts (up_to bigint PRIMARY KEY, packed bytea NOT NULL)
  USING heap WITH (fillfactor = 85, toast_tuple_target = 8160);
ALTER TABLE tagsim.{id}_counts ALTER packed SET STORAGE EXTERNAL, ALTER packed SET STATISTICS 0;

CREATE TABLE tagsim.{id}_items (
  up_to {items} PRIMARY KEY,
  items {items} NOT NULL,
  packed bytea NOT NULL
) USING heap WITH (toast_tuple_target = 8160);
ALTER TABLE tagsim.{id}_items
  ALTER items SET STORAGE EXTERNAL, ALTER packed SET STORAGE EXTERNAL,
  ALTER up_to SET STATISTICS 0, ALTER items SET STATISTICS 0, ALTER packed SET STATISTICS 0;

-- No index, so that writers never wait for each other here.
CREATE TABLE tagsim.{id}_queue (item {item}, queued_at timestamptz NOT NULL) USING heap;
ALTER TABLE tagsim.{id}_queue REPLICA IDENTITY FULL;
