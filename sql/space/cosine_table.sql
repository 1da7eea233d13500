-- The lateral form lets a join on `tag` reach the index.
SELECT {scope} t.tag, entry.similar_tag, entry.similarity, entry.rank
FROM tagsim.{id}_tags t {scopes},
  LATERAL (
    SELECT unnest(t.similar_tags), unnest(t.similarities), generate_series(1, cardinality(t.similarities))
  ) entry (similar_tag, similarity, rank)
{filter}
