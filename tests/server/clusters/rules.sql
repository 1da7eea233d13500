-- The rules of clusters and search, over the tables kept, counts and scores of the reference.

CREATE TABLE used AS SELECT tag COLLATE "C", count(*) AS n FROM kept GROUP BY 1;
INSERT INTO scores SELECT DISTINCT tag, tag, 1 FROM counts;
CREATE INDEX ON scores (tag, similar_tag);
CREATE INDEX ON kept (item);
ANALYZE;

CREATE FUNCTION mean_cosine(these text[], those text[]) RETURNS float8 RETURN (
  SELECT coalesce(sum(similarity::float8), 0) / cardinality(these) / cardinality(those)
  FROM scores WHERE tag = ANY (these) AND similar_tag = ANY (those));

CREATE FUNCTION grown(seed text, allowed text[], joins float8, candidates integer) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
  members text[] := ARRAY[seed];
  candidate text;
BEGIN
  FOR candidate IN
    SELECT b.tag FROM counts c JOIN used a ON a.tag = c.tag JOIN used b ON b.tag = c.other_tag
    WHERE c.tag = seed AND b.tag = ANY (allowed)
    ORDER BY (count / sqrt(a.n * b.n))::real DESC, b.tag LIMIT candidates
  LOOP
    IF mean_cosine(ARRAY[candidate], members) > joins THEN
      members := members || candidate;
    END IF;
  END LOOP;
  RETURN members;
END $$;

CREATE FUNCTION clusters(labels text[], joins float8, merges float8, slack float8, candidates integer)
RETURNS TABLE (cluster integer, member text, label text) LANGUAGE plpgsql AS $$
DECLARE
  host record;
BEGIN
  CREATE TEMP TABLE waiting (place serial, seed text, tags text[]);
  CREATE TEMP TABLE done (place serial, seed text, tags text[]);
  FOR host IN SELECT tag FROM used WHERE tag = ANY (labels) ORDER BY n DESC, tag LOOP
    INSERT INTO done (seed, tags) SELECT host.tag, g FROM grown(host.tag, labels, joins, candidates) g
    WHERE cardinality(g) > 1 AND NOT EXISTS (SELECT FROM done WHERE host.tag = ANY (tags));
  END LOOP;
  FOR round IN 1..2 LOOP
    INSERT INTO waiting (seed, tags) SELECT seed, tags FROM done ORDER BY cardinality(tags) DESC, place;
    TRUNCATE done RESTART IDENTITY;
    LOOP
      SELECT seed, tags INTO host FROM waiting ORDER BY place LIMIT 1;
      EXIT WHEN NOT FOUND;
      WITH taken AS (
        DELETE FROM waiting WHERE (
          SELECT count(*) = 0 OR round = 1 AND 2 * count(*) <= cardinality(tags)
                 AND (count(*) < slack * sqrt(cardinality(tags)) OR mean_cosine(array_agg(t), host.tags) > merges)
          FROM unnest(tags) t WHERE t <> ALL (host.tags))
        RETURNING tags)
      INSERT INTO done (seed, tags) SELECT host.seed, array_agg(DISTINCT t) FROM taken, unnest(tags) t;
    END LOOP;
  END LOOP;
  RETURN QUERY SELECT place, unnest(tags), seed FROM done;
  DROP TABLE waiting, done;
END $$;

-- Each word is its spellings with spaces between, the label first. The typed one ends with a star.
CREATE FUNCTION searched(words text[], sense text) RETURNS TABLE (item text, score float8) LANGUAGE sql AS $$
  WITH terms AS (
    SELECT spellings, coalesce(sense, spellings[1]) AS centre, substring(word FROM '(\w+)\*') AS typed
    FROM unnest(words) word, string_to_array(replace(word, '*', ''), ' ') spellings),
  closeness AS MATERIALIZED (
    SELECT c.tag, other_tag, sqrt(count / sqrt(a.n * b.n)) AS strength
    FROM (TABLE counts UNION ALL SELECT tag COLLATE "default", tag COLLATE "default", n FROM used) c
    JOIN used a ON a.tag = c.tag JOIN used b ON b.tag = c.other_tag WHERE c.tag IN (SELECT centre FROM terms)),
  fits AS (
    SELECT item, typed = ANY (tags) AS is_typed, (
      SELECT ((sense IS NULL)::int / 2.0 + coalesce(sum(strength), 0)) / greatest((SELECT count(*) FROM used WHERE tag = ANY (tags)), 2) ^ 1.5
      FROM closeness WHERE tag = centre AND other_tag = ANY (tags) AND other_tag NOT IN (spellings[1], coalesce(typed, ''))) AS fit
    FROM (SELECT item, array_agg(DISTINCT tag) AS tags FROM annotations GROUP BY item) items
    JOIN terms ON tags && spellings AND cardinality(tags) <= 12)
  SELECT item::text, (coalesce(bool_or(is_typed), false)::int + (count(*) - 1 + avg(fit)) / cardinality(words)) / 2
  FROM fits GROUP BY item
$$;
