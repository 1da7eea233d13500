-- Three steps, so that a query pays only for the spaces that it asks about, and for their sizes only if it shows them.
CREATE FUNCTION tagsim.space_list() RETURNS TABLE (id text, space oid)
LANGUAGE c ROWS 5 AS 'MODULE_PATHNAME', 'tagsim_space_rows';

CREATE FUNCTION tagsim.space_status(id text)
RETURNS TABLE (
  source oid, item_column text, tag_column text, options text, state text, tags bigint, items bigint,
  skipped_items bigint, pending bigint, oldest timestamptz, unwatched oid[], last_refresh timestamptz,
  last_rebuild timestamptz, last_error text, worker_pid integer, skipped_tags bigint,
  scope_column text, names oid, names_key text, names_column text, user_column text
)
LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'tagsim_space_rows';

CREATE FUNCTION tagsim.space_size(id text) RETURNS TABLE (space oid, total_bytes bigint)
LANGUAGE c STABLE ROWS 1 AS 'MODULE_PATHNAME', 'tagsim_space_rows';

CREATE VIEW tagsim.spaces AS
SELECT l.space::regclass, s.source::regclass, s.item_column::name, s.tag_column::name,
  (o.options ->> 'top_k')::integer AS top_k, (o.options ->> 'min_similarity')::float8 AS min_similarity,
  (o.options ->> 'min_count')::integer AS min_count, (o.options ->> 'max_tags_per_item')::integer AS max_tags_per_item,
  o.options ->> 'maintenance' AS maintenance, o.options ->> 'method' AS method,
  o.options -> 'hash_options' AS hash_options, s.state, s.tags, s.items,
  s.skipped_items, s.pending, greatest(clock_timestamp() - s.oldest, interval '0') AS lag, s.unwatched::regclass[],
  s.last_refresh, s.last_rebuild, s.last_error, s.worker_pid,
  (SELECT total_bytes FROM tagsim.space_size(l.id)) AS total_bytes,
  (o.options ->> 'tolerance')::float8 AS tolerance, s.skipped_tags,
  s.scope_column::name, s.names::regclass, s.names_key::name, s.names_column::name, s.user_column::name,
  o.options ->> 'weighting' AS weighting
FROM tagsim.space_list() l, tagsim.space_status(l.id) s, LATERAL (SELECT s.options::jsonb) o (options);

CREATE FUNCTION tagsim.progress_rows() RETURNS TABLE (pid integer, space text, phase text, percent integer)
LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'tagsim_progress_rows';

CREATE VIEW tagsim.progress AS SELECT * FROM tagsim.progress_rows();

GRANT SELECT ON tagsim.spaces, tagsim.progress TO PUBLIC;

