-- Tags of a domain that refuses the NULLs with which a space pads its array of names.
CREATE EXTENSION tagsim;
CREATE DOMAIN label AS text NOT NULL;
CREATE TABLE annotations (item integer, tag label);
INSERT INTO annotations SELECT item, 't' || item * draw % (8 + draw) FROM generate_series(21, 35) item, generate_series(1, 3) draw;
GRANT SELECT ON annotations TO backup;
SELECT tagsim.create_space('cosines', 'annotations', 'item', 'tag', top_k => 3, min_count => 2, maintenance => 'manual');
INSERT INTO annotations VALUES (51, 't1'), (51, 'new');
