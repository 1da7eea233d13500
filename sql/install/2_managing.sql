CREATE FUNCTION tagsim.create_space(
  name text,
  source regclass,
  item_column name,
  tag_column name,
  top_k integer DEFAULT 20,
  min_similarity float8 DEFAULT 0,
  min_count integer DEFAULT 5,
  max_tags_per_item integer DEFAULT 2500,
  maintenance text DEFAULT 'worker',
  method text DEFAULT 'exact',
  hash_options jsonb DEFAULT '{}',
  build boolean DEFAULT true,
  if_not_exists boolean DEFAULT false,
  tolerance float8 DEFAULT 0.001,
  scope_column name DEFAULT NULL,
  names regclass DEFAULT NULL,
  names_key name DEFAULT NULL,
  names_column name DEFAULT NULL,
  user_column name DEFAULT NULL,
  weighting text DEFAULT 'count'
) RETURNS regclass
LANGUAGE c AS 'MODULE_PATHNAME', 'tagsim_create_space';

CREATE FUNCTION tagsim.refresh(space regclass, strategy text DEFAULT 'auto')
RETURNS TABLE (
  strategy text, items bigint, changed_counts bigint, new_tags bigint, dirty_tags bigint, lists_written bigint,
  load_ms float8, compute_ms float8, write_ms float8
)
LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'tagsim_refresh';

CREATE FUNCTION tagsim.rebuild(space regclass) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'tagsim_rebuild';

CREATE FUNCTION tagsim.verify(space regclass) RETURNS TABLE (problem text, detail text)
LANGUAGE c AS 'MODULE_PATHNAME', 'tagsim_verify';

CREATE FUNCTION tagsim.alter_space(space regclass, options jsonb) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'tagsim_alter_space';

CREATE FUNCTION tagsim.drop_space(space regclass) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'tagsim_drop_space';

CREATE FUNCTION tagsim.watch(space regclass, base_table regclass, item_column name) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'tagsim_watch';

