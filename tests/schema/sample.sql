-- The space that each release records: every per-space object, stored data, and a backlog.
CREATE EXTENSION tagsim;
CREATE TABLE annotations (item integer, tag text);
INSERT INTO annotations SELECT item, 't' || (item * draw % 7) FROM generate_series(1, 9) item, generate_series(1, 3) draw;
SELECT tagsim.create_space('cosines', 'annotations', 'item', 'tag', top_k => 2, min_count => 1, maintenance => 'manual');
INSERT INTO annotations VALUES (10, 't1'), (10, 'new');
