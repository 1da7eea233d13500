-- A schema-only dump keeps this query, and a restore fills materialized views last, so being filled
-- marks the space as ready. The regclass constants make a cascading drop of any part reach this view.
DROP MATERIALIZED VIEW IF EXISTS tagsim.{id}_definition;
CREATE MATERIALIZED VIEW tagsim.{id}_definition USING heap AS
SELECT {table}::regclass AS space, {options}::text AS options,
  'tagsim.{id}_source'::regclass AS source, 'tagsim.{id}_state'::regclass AS state,
  'tagsim.{id}_tags'::regclass AS tags, 'tagsim.{id}_stats'::regclass AS stats,
  'tagsim.{id}_counts'::regclass AS counts, 'tagsim.{id}_items'::regclass AS items,
  'tagsim.{id}_names'::regclass AS names, 'tagsim.{id}_queue'::regclass AS queue;
