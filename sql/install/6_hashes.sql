CREATE FUNCTION tagsim.cluster_hash(vector float8[], parts integer, alpha float8) RETURNS varbit
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'tagsim_cluster_hash';

-- A NULL setting is the space's own, or else the default.
CREATE FUNCTION tagsim.cluster_hashes(
  space regclass,
  parts integer DEFAULT NULL,
  alpha float8 DEFAULT NULL,
  hub_sum float8 DEFAULT NULL,
  hub_norm float8 DEFAULT NULL,
  dimension_order text DEFAULT NULL,
  hub_quota float8 DEFAULT NULL,
  max_hubs integer DEFAULT NULL,
  scope text DEFAULT NULL
) RETURNS TABLE (tag text, hash varbit, is_hub boolean, part integer)
LANGUAGE c STABLE ROWS 10000 AS 'MODULE_PATHNAME', 'tagsim_cluster_hashes';

CREATE FUNCTION tagsim.hash_tradeoff(
  space regclass,
  parts integer[] DEFAULT '{8,16,24,32}',
  alpha float8[] DEFAULT '{0,0.2}',
  hub_sum float8[] DEFAULT NULL,
  hub_norm float8[] DEFAULT NULL,
  thresholds float8[] DEFAULT '{0.5,0.7}',
  dimension_order text DEFAULT NULL,
  hub_quota float8[] DEFAULT NULL,
  max_hubs integer[] DEFAULT NULL,
  scope text DEFAULT NULL
) RETURNS TABLE (
  parts integer, alpha float8, hub_sum float8, hub_norm float8, hub_quota float8, max_hubs integer,
  dimension_order text, threshold float8, clusters bigint, hub_share float8, computed_share float8,
  skipped_share float8, mean_similarity float8, high_pairs bigint
)
LANGUAGE c STABLE ROWS 100 AS 'MODULE_PATHNAME', 'tagsim_hash_tradeoff';

