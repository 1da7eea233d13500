-- With users, `up_to_user` and `users` go with `up_to` and `items`.
CREATE TABLE tagsim.{id}_items (
  up_to {items},
  items {items} NOT NULL,
  packed bytea NOT NULL,
  {user_columns} {scope_column} PRIMARY KEY ({scope_key} {user_key} up_to)
) USING heap WITH (toast_tuple_target = 8160);
ALTER TABLE tagsim.{id}_items
  ALTER items SET STORAGE EXTERNAL, ALTER packed SET STORAGE EXTERNAL,
  ALTER up_to SET STATISTICS 0, ALTER items SET STATISTICS 0, ALTER packed SET STATISTICS 0;
