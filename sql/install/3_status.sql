CREATE FUNCTION tagsim.space_rows()
RETURNS TABLE (
  space oid, source oid, item_column text, tag_column text, options text, state text, tags bigint, items bigint,
  skipped_items bigint, pending bigint, oldest timestamptz, unwatched oid[], last_refresh timestamptz,
  last_rebuild timestamptz, last_error text, worker_pid integer, total_bytes bigint
)
LANGUAGE c ROWS 5 AS 'MODULE_PATHNAME', 'tagsim_space_rows';

CREATE VIEW tagsim.spaces AS
SELECT s.space::regclass, s.source::regclass, s.item_column::name, s.tag_column::name, o.*, s.state, s.tags, s.items,
  s.skipped_items, s.pending, greatest(clock_timestamp() - s.oldest, interval '0') AS lag, s.unwatched::regclass[],
  s.last_refresh, s.last_rebuild, s.last_error, s.worker_pid, s.total_bytes
FROM tagsim.space_rows() s,
  jsonb_to_record(s.options::jsonb) o (
    top_k integer, min_similarity float8, min_count integer, max_tags_per_item integer, maintenance text, method text,
    hash_options jsonb
  );

CREATE FUNCTION tagsim.progress_rows() RETURNS TABLE (pid integer, space text, phase text, percent integer)
LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'tagsim_progress_rows';

CREATE VIEW tagsim.progress AS SELECT * FROM tagsim.progress_rows();

GRANT SELECT ON tagsim.spaces, tagsim.progress TO PUBLIC;

