-- What a feed has beyond an ordinary space. Each row takes the counts from one mark to the next.
CREATE TABLE tagsim.{id}_changes (
  position bigint PRIMARY KEY,
  token bigint NOT NULL,
  next_token bigint NOT NULL,
  changed_items bigint NOT NULL,
  items bigint NOT NULL,
  skipped_items bigint NOT NULL,
  tags {tags} NOT NULL,
  packed bytea NOT NULL
) USING heap;
ALTER TABLE tagsim.{id}_changes
  ALTER packed SET STORAGE EXTERNAL, ALTER tags SET STATISTICS 0, ALTER packed SET STATISTICS 0;
