-- Notes what the release says about each space. The queries go into the dump too, for later versions to answer alike.
CREATE TABLE noted (topic text, query text, answer text);
GRANT SELECT ON noted TO backup;

INSERT INTO noted
SELECT topic, format(query, space, format('FROM tagsim.spaces WHERE space = %L::regclass', space))
FROM tagsim.spaces, (VALUES
  ('rows', $$SELECT string_agg(c::text, ' ' ORDER BY tag::text COLLATE "C", rank) FROM %1$s c$$),
  ('rows', $$SELECT count(*), sum(count) FROM tagsim.cooccurrence(%1$L)$$),
  ('rows', $$SELECT state, pending, tags, items, skipped_items %2$s$$),
  ('build', $$SELECT extract(epoch FROM last_rebuild), last_error %2$s$$),
  ('options', $$SELECT source, item_column, tag_column, unwatched, maintenance, method, hash_options %2$s$$),
  ('options', $$SELECT top_k, min_similarity, min_count, max_tags_per_item %2$s$$),
  ('options', $$SELECT relowner::regrole, has_table_privilege('guest', oid, 'SELECT') FROM pg_class WHERE oid = %1$L::regclass$$)
) question (topic, query)
-- A feed has no readers.
WHERE space::text !~ '_feed$' OR query !~ 'cooccurrence'
ORDER BY space::text;

SELECT format('UPDATE noted SET answer = (SELECT q::text FROM (%s) q) WHERE query = %L', query, query) FROM noted \gexec
