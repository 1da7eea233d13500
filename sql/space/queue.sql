-- No index, so that writers never wait for each other here.
CREATE TABLE tagsim.{id}_queue (item {item}, queued_at timestamptz NOT NULL {further_columns}) USING heap;
ALTER TABLE tagsim.{id}_queue REPLICA IDENTITY FULL;
