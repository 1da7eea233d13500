-- Spaces of every kind, whose owner is no superuser.
CREATE EXTENSION tagsim;
GRANT CREATE ON SCHEMA public TO app;
SET ROLE app;

CREATE TABLE annotations (item integer, tag text) PARTITION BY RANGE (item);
CREATE TABLE low PARTITION OF annotations FOR VALUES FROM (0) TO (40);
CREATE TABLE high PARTITION OF annotations FOR VALUES FROM (40) TO (1000);
INSERT INTO annotations SELECT item, 't' || item * draw % (8 + draw) FROM generate_series(21, 50) item, generate_series(1, 3) draw;

CREATE TABLE hidden (photo integer PRIMARY KEY);
INSERT INTO hidden VALUES (25);
CREATE VIEW shown AS SELECT item, tag FROM annotations LEFT JOIN hidden ON photo = item WHERE photo IS NULL;

CREATE TABLE posts (slug text PRIMARY KEY, words text[]);
INSERT INTO posts SELECT 'post' || item, array_agg(tag ORDER BY tag) FROM low GROUP BY item ORDER BY item;

CREATE TABLE baskets (basket bigint, product integer);
INSERT INTO baskets SELECT item, substr(tag, 2)::integer FROM high;

-- Nothing can read this source unless it sets sample.unsealed.
CREATE TABLE archive AS TABLE high;
CREATE FUNCTION unsealed() RETURNS boolean LANGUAGE plpgsql STABLE
  AS $$BEGIN IF current_setting('sample.unsealed', true) = 'on' THEN RETURN true; END IF; RAISE 'the sealed source was read'; END$$;
CREATE VIEW sealed AS SELECT item, tag FROM archive WHERE unsealed();

GRANT SELECT ON ALL TABLES IN SCHEMA public TO backup;

SELECT tagsim.create_space('cosines', 'annotations', 'item', 'tag', top_k => 3, min_count => 2, maintenance => 'manual');
SELECT tagsim.create_space('hashed', 'annotations', 'item', 'tag', top_k => 3, min_count => 2, maintenance => 'manual',
  method => 'hash', hash_options => '{"parts": 4}');
SELECT tagsim.create_space('word_cosines', 'posts', 'slug', 'words', top_k => 3, min_count => 2, max_tags_per_item => 4);
SELECT tagsim.create_space('product_cosines', 'baskets', 'basket', 'product', top_k => NULL, min_similarity => 0.5,
  min_count => 2, maintenance => 'manual');
SET sample.unsealed = on;
SELECT tagsim.create_space('frozen', 'sealed', 'item', 'tag', top_k => 3, min_count => 2, maintenance => 'none');
RESET sample.unsealed;

-- The manual spaces get a backlog, and the frozen one falls behind its source.
INSERT INTO annotations VALUES (51, 't1'), (51, 'new'), (52, 't2'), (52, 'new');
DELETE FROM annotations WHERE item = 21;
INSERT INTO baskets VALUES (51, 1), (51, 2);
DELETE FROM archive WHERE item > 46;

-- After the writes, so that the record does not depend on how far the worker has got.
SELECT tagsim.create_space('shown_cosines', 'shown', 'item', 'tag', top_k => 3, min_count => 2);
SELECT tagsim.watch('shown_cosines', 'hidden', 'photo');
SELECT tagsim.refresh('shown_cosines');

CREATE VIEW best AS SELECT tag, similar_tag FROM cosines WHERE rank = 1;
GRANT SELECT ON cosines, best TO guest;
