-- The indexes of table $1 that have column $2 first, or after only some of the columns $3.
SELECT FROM pg_index, CAST(indkey AS smallint[]) keys
WHERE indrelid = $1 AND keys[0:array_position(keys, $2) - 1] <@ $3
