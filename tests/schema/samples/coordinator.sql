-- Two spaces over the databases shard0 and shard1 of the same server.
CREATE EXTENSION tagsim;
CREATE EXTENSION postgres_fdw;
CREATE EXTENSION dblink;
CREATE TABLE annotations (item integer, tag text) PARTITION BY LIST ((item % 2));
CREATE SERVER shard0 FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'HOST', dbname 'shard0');
CREATE SERVER shard1 FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'HOST', dbname 'shard1');
CREATE USER MAPPING FOR postgres SERVER shard0 OPTIONS (user 'postgres');
CREATE USER MAPPING FOR postgres SERVER shard1 OPTIONS (user 'postgres');
CREATE FOREIGN TABLE part0 PARTITION OF annotations FOR VALUES IN (0) SERVER shard0 OPTIONS (table_name 'annotations');
CREATE FOREIGN TABLE part1 PARTITION OF annotations FOR VALUES IN (1) SERVER shard1 OPTIONS (table_name 'annotations');
INSERT INTO annotations SELECT item, 't' || item * draw % (8 + draw) FROM generate_series(21, 50) item, generate_series(1, 3) draw;
GRANT SELECT ON ALL TABLES IN SCHEMA public TO backup;

SELECT tagsim.create_space('cosines', 'annotations', 'item', 'tag', top_k => 3, min_count => 2, maintenance => 'manual');

-- Each feed logs a step that the coordinator has yet to pull.
INSERT INTO annotations VALUES (51, 't1'), (51, 'new'), (52, 't2'), (52, 'new');
SELECT * FROM unnest('{shard0,shard1}'::text[]) shard,
  dblink(shard, 'SELECT items FROM tagsim.refresh((SELECT space FROM tagsim.spaces))') refreshed (items bigint);

-- Feeds have no names but their ids, so this option is what tells the two on a shard apart.
SELECT tagsim.create_space('live_cosines', 'annotations', 'item', 'tag', top_k => 3, min_count => 2, max_tags_per_item => 9);
