-- A template, as are all files here: the names in braces are filled in for each space.
CREATE TABLE tagsim.{id}_state (format integer NOT NULL, state text NOT NULL) USING heap;
ALTER TABLE tagsim.{id}_state REPLICA IDENTITY FULL;
