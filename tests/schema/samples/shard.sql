-- The coordinator fills the table and makes the feeds.
CREATE EXTENSION tagsim;
CREATE TABLE annotations (item integer, tag text);
GRANT SELECT ON annotations TO backup;
