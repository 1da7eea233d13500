-- With scopes, each table ends with the scope's number, and each key starts with it.
CREATE TABLE tagsim.{id}_tags (
  id integer,
  tag {tag} NOT NULL,
  similar_tags {tags},
  similarities real[],
  spare bytea,
  {scope_column} PRIMARY KEY ({scope_key} id)
) USING heap WITH (fillfactor = 85);
CREATE INDEX ON tagsim.{id}_tags {tag_index};
-- The planner only needs to know that tags are distinct.
ALTER TABLE tagsim.{id}_tags
  ALTER tag SET STATISTICS 1, ALTER similar_tags SET STATISTICS 0, ALTER similarities SET STATISTICS 0,
  ALTER spare SET STATISTICS 0;

-- A free id holds a null, so this has the tags' type without its domains.
CREATE TABLE tagsim.{id}_names (chunk integer, tags {names} NOT NULL, {scope_column} PRIMARY KEY ({scope_key} chunk))
  USING heap WITH (toast_tuple_target = 8160);
ALTER TABLE tagsim.{id}_names ALTER tags SET STATISTICS 0;

-- Packed bytes would not compress further.
CREATE TABLE tagsim.{id}_stats (chunk integer, packed bytea NOT NULL, {scope_column} PRIMARY KEY ({scope_key} chunk))
  USING heap WITH (fillfactor = 50, toast_tuple_target = 8160);
ALTER TABLE tagsim.{id}_stats ALTER packed SET STORAGE EXTERNAL, ALTER packed SET STATISTICS 0;

CREATE TABLE tagsim.{id}_counts (up_to bigint, packed bytea NOT NULL, {scope_column} PRIMARY KEY ({scope_key} up_to))
  USING heap WITH (fillfactor = 85, toast_tuple_target = 8160);
ALTER TABLE tagsim.{id}_counts ALTER packed SET STORAGE EXTERNAL, ALTER packed SET STATISTICS 0;
