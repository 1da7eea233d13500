SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE EXTENSION IF NOT EXISTS tagsim WITH SCHEMA pg_catalog;
COMMENT ON EXTENSION tagsim IS 'exact, always current tag similarities';
CREATE FUNCTION public.unsealed() RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$BEGIN IF current_setting('sample.unsealed', true) = 'on' THEN RETURN true; END IF; RAISE 'the sealed source was read'; END$$;
ALTER FUNCTION public.unsealed() OWNER TO app;
SET default_tablespace = '';
CREATE TABLE public.annotations (
    item integer,
    tag text
)
PARTITION BY RANGE (item);
ALTER TABLE public.annotations OWNER TO app;
SET default_table_access_method = heap;
CREATE TABLE public.archive (
    item integer,
    tag text
);
ALTER TABLE public.archive OWNER TO app;
CREATE TABLE public.baskets (
    basket bigint,
    product integer
);
ALTER TABLE public.baskets OWNER TO app;
CREATE TABLE tagsim.see32a600_tags (
    id integer NOT NULL,
    tag text NOT NULL,
    similar_tags text[],
    similarities real[],
    spare bytea
)
WITH (fillfactor='85');
ALTER TABLE ONLY tagsim.see32a600_tags ALTER COLUMN tag SET STATISTICS 1;
ALTER TABLE ONLY tagsim.see32a600_tags ALTER COLUMN similar_tags SET STATISTICS 0;
ALTER TABLE ONLY tagsim.see32a600_tags ALTER COLUMN similarities SET STATISTICS 0;
ALTER TABLE ONLY tagsim.see32a600_tags ALTER COLUMN spare SET STATISTICS 0;
ALTER TABLE tagsim.see32a600_tags OWNER TO app;
CREATE VIEW public.cosines AS
 SELECT t.tag,
    entry.similar_tag,
    entry.similarity,
    entry.rank
   FROM tagsim.see32a600_tags t,
    LATERAL ( SELECT unnest(t.similar_tags) AS unnest,
            unnest(t.similarities) AS unnest,
            generate_series(1, cardinality(t.similarities)) AS generate_series) entry(similar_tag, similarity, rank)
  WHERE tagsim.ensure_worker();
ALTER TABLE public.cosines OWNER TO app;
CREATE VIEW public.best AS
 SELECT cosines.tag,
    cosines.similar_tag
   FROM public.cosines
  WHERE (cosines.rank = 1);
ALTER TABLE public.best OWNER TO app;
CREATE TABLE tagsim.s50385539_tags (
    id integer NOT NULL,
    tag text NOT NULL,
    similar_tags text[],
    similarities real[],
    spare bytea
)
WITH (fillfactor='85');
ALTER TABLE ONLY tagsim.s50385539_tags ALTER COLUMN tag SET STATISTICS 1;
ALTER TABLE ONLY tagsim.s50385539_tags ALTER COLUMN similar_tags SET STATISTICS 0;
ALTER TABLE ONLY tagsim.s50385539_tags ALTER COLUMN similarities SET STATISTICS 0;
ALTER TABLE ONLY tagsim.s50385539_tags ALTER COLUMN spare SET STATISTICS 0;
ALTER TABLE tagsim.s50385539_tags OWNER TO app;
CREATE VIEW public.frozen AS
 SELECT t.tag,
    entry.similar_tag,
    entry.similarity,
    entry.rank
   FROM tagsim.s50385539_tags t,
    LATERAL ( SELECT unnest(t.similar_tags) AS unnest,
            unnest(t.similarities) AS unnest,
            generate_series(1, cardinality(t.similarities)) AS generate_series) entry(similar_tag, similarity, rank);
ALTER TABLE public.frozen OWNER TO app;
CREATE TABLE tagsim.seb630f3e_tags (
    id integer NOT NULL,
    tag text NOT NULL,
    similar_tags text[],
    similarities real[],
    spare bytea
)
WITH (fillfactor='85');
ALTER TABLE ONLY tagsim.seb630f3e_tags ALTER COLUMN tag SET STATISTICS 1;
ALTER TABLE ONLY tagsim.seb630f3e_tags ALTER COLUMN similar_tags SET STATISTICS 0;
ALTER TABLE ONLY tagsim.seb630f3e_tags ALTER COLUMN similarities SET STATISTICS 0;
ALTER TABLE ONLY tagsim.seb630f3e_tags ALTER COLUMN spare SET STATISTICS 0;
ALTER TABLE tagsim.seb630f3e_tags OWNER TO app;
CREATE VIEW public.hashed AS
 SELECT t.tag,
    entry.similar_tag,
    entry.similarity,
    entry.rank
   FROM tagsim.seb630f3e_tags t,
    LATERAL ( SELECT unnest(t.similar_tags) AS unnest,
            unnest(t.similarities) AS unnest,
            generate_series(1, cardinality(t.similarities)) AS generate_series) entry(similar_tag, similarity, rank)
  WHERE tagsim.ensure_worker();
ALTER TABLE public.hashed OWNER TO app;
CREATE TABLE public.hidden (
    photo integer NOT NULL
);
ALTER TABLE public.hidden OWNER TO app;
CREATE TABLE public.high (
    item integer,
    tag text
);
ALTER TABLE public.high OWNER TO app;
CREATE TABLE public.low (
    item integer,
    tag text
);
ALTER TABLE public.low OWNER TO app;
CREATE TABLE public.noted (
    topic text,
    query text,
    answer text
);
ALTER TABLE public.noted OWNER TO postgres;
CREATE TABLE public.posts (
    slug text NOT NULL,
    words text[]
);
ALTER TABLE public.posts OWNER TO app;
CREATE TABLE tagsim.s5d79f62d_tags (
    id integer NOT NULL,
    tag integer NOT NULL,
    similar_tags integer[],
    similarities real[],
    spare bytea
)
WITH (fillfactor='85');
ALTER TABLE ONLY tagsim.s5d79f62d_tags ALTER COLUMN tag SET STATISTICS 1;
ALTER TABLE ONLY tagsim.s5d79f62d_tags ALTER COLUMN similar_tags SET STATISTICS 0;
ALTER TABLE ONLY tagsim.s5d79f62d_tags ALTER COLUMN similarities SET STATISTICS 0;
ALTER TABLE ONLY tagsim.s5d79f62d_tags ALTER COLUMN spare SET STATISTICS 0;
ALTER TABLE tagsim.s5d79f62d_tags OWNER TO app;
CREATE VIEW public.product_cosines AS
 SELECT t.tag,
    entry.similar_tag,
    entry.similarity,
    entry.rank
   FROM tagsim.s5d79f62d_tags t,
    LATERAL ( SELECT unnest(t.similar_tags) AS unnest,
            unnest(t.similarities) AS unnest,
            generate_series(1, cardinality(t.similarities)) AS generate_series) entry(similar_tag, similarity, rank);
ALTER TABLE public.product_cosines OWNER TO app;
CREATE VIEW public.sealed AS
 SELECT archive.item,
    archive.tag
   FROM public.archive
  WHERE public.unsealed();
ALTER TABLE public.sealed OWNER TO app;
CREATE VIEW public.shown AS
 SELECT annotations.item,
    annotations.tag
   FROM (public.annotations
     LEFT JOIN public.hidden ON ((hidden.photo = annotations.item)))
  WHERE (hidden.photo IS NULL);
ALTER TABLE public.shown OWNER TO app;
CREATE TABLE tagsim.sd6935258_tags (
    id integer NOT NULL,
    tag text NOT NULL,
    similar_tags text[],
    similarities real[],
    spare bytea
)
WITH (fillfactor='85');
ALTER TABLE ONLY tagsim.sd6935258_tags ALTER COLUMN tag SET STATISTICS 1;
ALTER TABLE ONLY tagsim.sd6935258_tags ALTER COLUMN similar_tags SET STATISTICS 0;
ALTER TABLE ONLY tagsim.sd6935258_tags ALTER COLUMN similarities SET STATISTICS 0;
ALTER TABLE ONLY tagsim.sd6935258_tags ALTER COLUMN spare SET STATISTICS 0;
ALTER TABLE tagsim.sd6935258_tags OWNER TO app;
CREATE VIEW public.shown_cosines AS
 SELECT t.tag,
    entry.similar_tag,
    entry.similarity,
    entry.rank
   FROM tagsim.sd6935258_tags t,
    LATERAL ( SELECT unnest(t.similar_tags) AS unnest,
            unnest(t.similarities) AS unnest,
            generate_series(1, cardinality(t.similarities)) AS generate_series) entry(similar_tag, similarity, rank);
ALTER TABLE public.shown_cosines OWNER TO app;
CREATE TABLE tagsim.s9d3e911a_tags (
    id integer NOT NULL,
    tag text NOT NULL,
    similar_tags text[],
    similarities real[],
    spare bytea
)
WITH (fillfactor='85');
ALTER TABLE ONLY tagsim.s9d3e911a_tags ALTER COLUMN tag SET STATISTICS 1;
ALTER TABLE ONLY tagsim.s9d3e911a_tags ALTER COLUMN similar_tags SET STATISTICS 0;
ALTER TABLE ONLY tagsim.s9d3e911a_tags ALTER COLUMN similarities SET STATISTICS 0;
ALTER TABLE ONLY tagsim.s9d3e911a_tags ALTER COLUMN spare SET STATISTICS 0;
ALTER TABLE tagsim.s9d3e911a_tags OWNER TO app;
CREATE VIEW public.word_cosines AS
 SELECT t.tag,
    entry.similar_tag,
    entry.similarity,
    entry.rank
   FROM tagsim.s9d3e911a_tags t,
    LATERAL ( SELECT unnest(t.similar_tags) AS unnest,
            unnest(t.similarities) AS unnest,
            generate_series(1, cardinality(t.similarities)) AS generate_series) entry(similar_tag, similarity, rank);
ALTER TABLE public.word_cosines OWNER TO app;
CREATE TABLE tagsim.s50385539_counts (
    up_to bigint NOT NULL,
    packed bytea NOT NULL
)
WITH (fillfactor='85', toast_tuple_target='8160');
ALTER TABLE ONLY tagsim.s50385539_counts ALTER COLUMN packed SET STATISTICS 0;
ALTER TABLE ONLY tagsim.s50385539_counts ALTER COLUMN packed SET STORAGE EXTERNAL;
ALTER TABLE tagsim.s50385539_counts OWNER TO app;
CREATE TABLE tagsim.s50385539_items (
    up_to integer[] NOT NULL,
    items integer[] NOT NULL,
    packed bytea NOT NULL
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY tagsim.s50385539_items ALTER COLUMN up_to SET STATISTICS 0;
ALTER TABLE ONLY tagsim.s50385539_items ALTER COLUMN items SET STATISTICS 0;
ALTER TABLE ONLY tagsim.s50385539_items ALTER COLUMN items SET STORAGE EXTERNAL;
ALTER TABLE ONLY tagsim.s50385539_items ALTER COLUMN packed SET STATISTICS 0;
ALTER TABLE ONLY tagsim.s50385539_items ALTER COLUMN packed SET STORAGE EXTERNAL;
ALTER TABLE tagsim.s50385539_items OWNER TO app;
CREATE TABLE tagsim.s50385539_names (
    chunk integer NOT NULL,
    tags text[] NOT NULL
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY tagsim.s50385539_names ALTER COLUMN tags SET STATISTICS 0;
ALTER TABLE tagsim.s50385539_names OWNER TO app;
CREATE TABLE tagsim.s50385539_queue (
    item integer,
    queued_at timestamp with time zone NOT NULL
);
ALTER TABLE ONLY tagsim.s50385539_queue REPLICA IDENTITY FULL;
ALTER TABLE tagsim.s50385539_queue OWNER TO app;
CREATE VIEW tagsim.s50385539_source AS
 SELECT sealed.item,
    sealed.tag
   FROM public.sealed;
ALTER TABLE tagsim.s50385539_source OWNER TO app;
CREATE TABLE tagsim.s50385539_state (
    format integer NOT NULL,
    state text NOT NULL
);
ALTER TABLE ONLY tagsim.s50385539_state REPLICA IDENTITY FULL;
ALTER TABLE tagsim.s50385539_state OWNER TO app;
CREATE TABLE tagsim.s50385539_stats (
    chunk integer NOT NULL,
    packed bytea NOT NULL
)
WITH (fillfactor='50', toast_tuple_target='8160');
ALTER TABLE ONLY tagsim.s50385539_stats ALTER COLUMN packed SET STATISTICS 0;
ALTER TABLE ONLY tagsim.s50385539_stats ALTER COLUMN packed SET STORAGE EXTERNAL;
ALTER TABLE tagsim.s50385539_stats OWNER TO app;
CREATE MATERIALIZED VIEW tagsim.s50385539_definition AS
 SELECT 'public.frozen'::regclass AS space,
    '{"top_k":3,"min_similarity":0.0,"min_count":2,"max_tags_per_item":2500,"maintenance":"none","method":"exact","hash_options":{}}'::text AS options,
    'tagsim.s50385539_source'::regclass AS source,
    'tagsim.s50385539_state'::regclass AS state,
    'tagsim.s50385539_tags'::regclass AS tags,
    'tagsim.s50385539_stats'::regclass AS stats,
    'tagsim.s50385539_counts'::regclass AS counts,
    'tagsim.s50385539_items'::regclass AS items,
    'tagsim.s50385539_names'::regclass AS names,
    'tagsim.s50385539_queue'::regclass AS queue
  WITH NO DATA;
ALTER TABLE tagsim.s50385539_definition OWNER TO app;
CREATE TABLE tagsim.s5d79f62d_counts (
    up_to bigint NOT NULL,
    packed bytea NOT NULL
)
WITH (fillfactor='85', toast_tuple_target='8160');
ALTER TABLE ONLY tagsim.s5d79f62d_counts ALTER COLUMN packed SET STATISTICS 0;
ALTER TABLE ONLY tagsim.s5d79f62d_counts ALTER COLUMN packed SET STORAGE EXTERNAL;
ALTER TABLE tagsim.s5d79f62d_counts OWNER TO app;
CREATE TABLE tagsim.s5d79f62d_items (
    up_to bigint[] NOT NULL,
    items bigint[] NOT NULL,
    packed bytea NOT NULL
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY tagsim.s5d79f62d_items ALTER COLUMN up_to SET STATISTICS 0;
ALTER TABLE ONLY tagsim.s5d79f62d_items ALTER COLUMN items SET STATISTICS 0;
ALTER TABLE ONLY tagsim.s5d79f62d_items ALTER COLUMN items SET STORAGE EXTERNAL;
ALTER TABLE ONLY tagsim.s5d79f62d_items ALTER COLUMN packed SET STATISTICS 0;
ALTER TABLE ONLY tagsim.s5d79f62d_items ALTER COLUMN packed SET STORAGE EXTERNAL;
ALTER TABLE tagsim.s5d79f62d_items OWNER TO app;
CREATE TABLE tagsim.s5d79f62d_names (
    chunk integer NOT NULL,
    tags integer[] NOT NULL
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY tagsim.s5d79f62d_names ALTER COLUMN tags SET STATISTICS 0;
ALTER TABLE tagsim.s5d79f62d_names OWNER TO app;
CREATE TABLE tagsim.s5d79f62d_queue (
    item bigint,
    queued_at timestamp with time zone NOT NULL
);
ALTER TABLE ONLY tagsim.s5d79f62d_queue REPLICA IDENTITY FULL;
ALTER TABLE tagsim.s5d79f62d_queue OWNER TO app;
CREATE VIEW tagsim.s5d79f62d_source AS
 SELECT baskets.basket AS item,
    baskets.product AS tag
   FROM public.baskets;
ALTER TABLE tagsim.s5d79f62d_source OWNER TO app;
CREATE TABLE tagsim.s5d79f62d_state (
    format integer NOT NULL,
    state text NOT NULL
);
ALTER TABLE ONLY tagsim.s5d79f62d_state REPLICA IDENTITY FULL;
ALTER TABLE tagsim.s5d79f62d_state OWNER TO app;
CREATE TABLE tagsim.s5d79f62d_stats (
    chunk integer NOT NULL,
    packed bytea NOT NULL
)
WITH (fillfactor='50', toast_tuple_target='8160');
ALTER TABLE ONLY tagsim.s5d79f62d_stats ALTER COLUMN packed SET STATISTICS 0;
ALTER TABLE ONLY tagsim.s5d79f62d_stats ALTER COLUMN packed SET STORAGE EXTERNAL;
ALTER TABLE tagsim.s5d79f62d_stats OWNER TO app;
CREATE MATERIALIZED VIEW tagsim.s5d79f62d_definition AS
 SELECT 'public.product_cosines'::regclass AS space,
    '{"top_k":null,"min_similarity":0.5,"min_count":2,"max_tags_per_item":2500,"maintenance":"manual","method":"exact","hash_options":{}}'::text AS options,
    'tagsim.s5d79f62d_source'::regclass AS source,
    'tagsim.s5d79f62d_state'::regclass AS state,
    'tagsim.s5d79f62d_tags'::regclass AS tags,
    'tagsim.s5d79f62d_stats'::regclass AS stats,
    'tagsim.s5d79f62d_counts'::regclass AS counts,
    'tagsim.s5d79f62d_items'::regclass AS items,
    'tagsim.s5d79f62d_names'::regclass AS names,
    'tagsim.s5d79f62d_queue'::regclass AS queue
  WITH NO DATA;
ALTER TABLE tagsim.s5d79f62d_definition OWNER TO app;
CREATE VIEW tagsim.s5d79f62d_watch1 AS
 SELECT baskets.basket AS item,
    baskets.basket AS column1,
    baskets.product AS column2
   FROM public.baskets;
ALTER TABLE tagsim.s5d79f62d_watch1 OWNER TO app;
CREATE TABLE tagsim.s9d3e911a_counts (
    up_to bigint NOT NULL,
    packed bytea NOT NULL
)
WITH (fillfactor='85', toast_tuple_target='8160');
ALTER TABLE ONLY tagsim.s9d3e911a_counts ALTER COLUMN packed SET STATISTICS 0;
ALTER TABLE ONLY tagsim.s9d3e911a_counts ALTER COLUMN packed SET STORAGE EXTERNAL;
ALTER TABLE tagsim.s9d3e911a_counts OWNER TO app;
CREATE TABLE tagsim.s9d3e911a_items (
    up_to text[] NOT NULL COLLATE pg_catalog."C",
    items text[] NOT NULL COLLATE pg_catalog."C",
    packed bytea NOT NULL
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY tagsim.s9d3e911a_items ALTER COLUMN up_to SET STATISTICS 0;
ALTER TABLE ONLY tagsim.s9d3e911a_items ALTER COLUMN items SET STATISTICS 0;
ALTER TABLE ONLY tagsim.s9d3e911a_items ALTER COLUMN items SET STORAGE EXTERNAL;
ALTER TABLE ONLY tagsim.s9d3e911a_items ALTER COLUMN packed SET STATISTICS 0;
ALTER TABLE ONLY tagsim.s9d3e911a_items ALTER COLUMN packed SET STORAGE EXTERNAL;
ALTER TABLE tagsim.s9d3e911a_items OWNER TO app;
CREATE TABLE tagsim.s9d3e911a_names (
    chunk integer NOT NULL,
    tags text[] NOT NULL
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY tagsim.s9d3e911a_names ALTER COLUMN tags SET STATISTICS 0;
ALTER TABLE tagsim.s9d3e911a_names OWNER TO app;
CREATE TABLE tagsim.s9d3e911a_queue (
    item text COLLATE pg_catalog."C",
    queued_at timestamp with time zone NOT NULL
);
ALTER TABLE ONLY tagsim.s9d3e911a_queue REPLICA IDENTITY FULL;
ALTER TABLE tagsim.s9d3e911a_queue OWNER TO app;
CREATE VIEW tagsim.s9d3e911a_source AS
 SELECT posts.slug AS item,
    posts.words AS tag
   FROM public.posts;
ALTER TABLE tagsim.s9d3e911a_source OWNER TO app;
CREATE TABLE tagsim.s9d3e911a_state (
    format integer NOT NULL,
    state text NOT NULL
);
ALTER TABLE ONLY tagsim.s9d3e911a_state REPLICA IDENTITY FULL;
ALTER TABLE tagsim.s9d3e911a_state OWNER TO app;
CREATE TABLE tagsim.s9d3e911a_stats (
    chunk integer NOT NULL,
    packed bytea NOT NULL
)
WITH (fillfactor='50', toast_tuple_target='8160');
ALTER TABLE ONLY tagsim.s9d3e911a_stats ALTER COLUMN packed SET STATISTICS 0;
ALTER TABLE ONLY tagsim.s9d3e911a_stats ALTER COLUMN packed SET STORAGE EXTERNAL;
ALTER TABLE tagsim.s9d3e911a_stats OWNER TO app;
CREATE MATERIALIZED VIEW tagsim.s9d3e911a_definition AS
 SELECT 'public.word_cosines'::regclass AS space,
    '{"top_k":3,"min_similarity":0.0,"min_count":2,"max_tags_per_item":4,"maintenance":"worker","method":"exact","hash_options":{}}'::text AS options,
    'tagsim.s9d3e911a_source'::regclass AS source,
    'tagsim.s9d3e911a_state'::regclass AS state,
    'tagsim.s9d3e911a_tags'::regclass AS tags,
    'tagsim.s9d3e911a_stats'::regclass AS stats,
    'tagsim.s9d3e911a_counts'::regclass AS counts,
    'tagsim.s9d3e911a_items'::regclass AS items,
    'tagsim.s9d3e911a_names'::regclass AS names,
    'tagsim.s9d3e911a_queue'::regclass AS queue
  WITH NO DATA;
ALTER TABLE tagsim.s9d3e911a_definition OWNER TO app;
CREATE VIEW tagsim.s9d3e911a_watch1 AS
 SELECT posts.slug AS item,
    posts.slug AS column1,
    posts.words AS column2
   FROM public.posts;
ALTER TABLE tagsim.s9d3e911a_watch1 OWNER TO app;
CREATE TABLE tagsim.sd6935258_counts (
    up_to bigint NOT NULL,
    packed bytea NOT NULL
)
WITH (fillfactor='85', toast_tuple_target='8160');
ALTER TABLE ONLY tagsim.sd6935258_counts ALTER COLUMN packed SET STATISTICS 0;
ALTER TABLE ONLY tagsim.sd6935258_counts ALTER COLUMN packed SET STORAGE EXTERNAL;
ALTER TABLE tagsim.sd6935258_counts OWNER TO app;
CREATE TABLE tagsim.sd6935258_items (
    up_to integer[] NOT NULL,
    items integer[] NOT NULL,
    packed bytea NOT NULL
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY tagsim.sd6935258_items ALTER COLUMN up_to SET STATISTICS 0;
ALTER TABLE ONLY tagsim.sd6935258_items ALTER COLUMN items SET STATISTICS 0;
ALTER TABLE ONLY tagsim.sd6935258_items ALTER COLUMN items SET STORAGE EXTERNAL;
ALTER TABLE ONLY tagsim.sd6935258_items ALTER COLUMN packed SET STATISTICS 0;
ALTER TABLE ONLY tagsim.sd6935258_items ALTER COLUMN packed SET STORAGE EXTERNAL;
ALTER TABLE tagsim.sd6935258_items OWNER TO app;
CREATE TABLE tagsim.sd6935258_names (
    chunk integer NOT NULL,
    tags text[] NOT NULL
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY tagsim.sd6935258_names ALTER COLUMN tags SET STATISTICS 0;
ALTER TABLE tagsim.sd6935258_names OWNER TO app;
CREATE TABLE tagsim.sd6935258_queue (
    item integer,
    queued_at timestamp with time zone NOT NULL
);
ALTER TABLE ONLY tagsim.sd6935258_queue REPLICA IDENTITY FULL;
ALTER TABLE tagsim.sd6935258_queue OWNER TO app;
CREATE VIEW tagsim.sd6935258_source AS
 SELECT shown.item,
    shown.tag
   FROM public.shown;
ALTER TABLE tagsim.sd6935258_source OWNER TO app;
CREATE TABLE tagsim.sd6935258_state (
    format integer NOT NULL,
    state text NOT NULL
);
ALTER TABLE ONLY tagsim.sd6935258_state REPLICA IDENTITY FULL;
ALTER TABLE tagsim.sd6935258_state OWNER TO app;
CREATE TABLE tagsim.sd6935258_stats (
    chunk integer NOT NULL,
    packed bytea NOT NULL
)
WITH (fillfactor='50', toast_tuple_target='8160');
ALTER TABLE ONLY tagsim.sd6935258_stats ALTER COLUMN packed SET STATISTICS 0;
ALTER TABLE ONLY tagsim.sd6935258_stats ALTER COLUMN packed SET STORAGE EXTERNAL;
ALTER TABLE tagsim.sd6935258_stats OWNER TO app;
CREATE MATERIALIZED VIEW tagsim.sd6935258_definition AS
 SELECT 'public.shown_cosines'::regclass AS space,
    '{"top_k":3,"min_similarity":0.0,"min_count":2,"max_tags_per_item":2500,"maintenance":"worker","method":"exact","hash_options":{}}'::text AS options,
    'tagsim.sd6935258_source'::regclass AS source,
    'tagsim.sd6935258_state'::regclass AS state,
    'tagsim.sd6935258_tags'::regclass AS tags,
    'tagsim.sd6935258_stats'::regclass AS stats,
    'tagsim.sd6935258_counts'::regclass AS counts,
    'tagsim.sd6935258_items'::regclass AS items,
    'tagsim.sd6935258_names'::regclass AS names,
    'tagsim.sd6935258_queue'::regclass AS queue
  WITH NO DATA;
ALTER TABLE tagsim.sd6935258_definition OWNER TO app;
CREATE VIEW tagsim.sd6935258_watch1 AS
 SELECT annotations.item,
    annotations.item AS column1,
    annotations.tag AS column2
   FROM public.annotations;
ALTER TABLE tagsim.sd6935258_watch1 OWNER TO app;
CREATE VIEW tagsim.sd6935258_watch2 AS
 SELECT hidden.photo AS declared_item,
    hidden.photo AS column1
   FROM public.hidden;
ALTER TABLE tagsim.sd6935258_watch2 OWNER TO app;
CREATE TABLE tagsim.seb630f3e_counts (
    up_to bigint NOT NULL,
    packed bytea NOT NULL
)
WITH (fillfactor='85', toast_tuple_target='8160');
ALTER TABLE ONLY tagsim.seb630f3e_counts ALTER COLUMN packed SET STATISTICS 0;
ALTER TABLE ONLY tagsim.seb630f3e_counts ALTER COLUMN packed SET STORAGE EXTERNAL;
ALTER TABLE tagsim.seb630f3e_counts OWNER TO app;
CREATE TABLE tagsim.seb630f3e_items (
    up_to integer[] NOT NULL,
    items integer[] NOT NULL,
    packed bytea NOT NULL
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY tagsim.seb630f3e_items ALTER COLUMN up_to SET STATISTICS 0;
ALTER TABLE ONLY tagsim.seb630f3e_items ALTER COLUMN items SET STATISTICS 0;
ALTER TABLE ONLY tagsim.seb630f3e_items ALTER COLUMN items SET STORAGE EXTERNAL;
ALTER TABLE ONLY tagsim.seb630f3e_items ALTER COLUMN packed SET STATISTICS 0;
ALTER TABLE ONLY tagsim.seb630f3e_items ALTER COLUMN packed SET STORAGE EXTERNAL;
ALTER TABLE tagsim.seb630f3e_items OWNER TO app;
CREATE TABLE tagsim.seb630f3e_names (
    chunk integer NOT NULL,
    tags text[] NOT NULL
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY tagsim.seb630f3e_names ALTER COLUMN tags SET STATISTICS 0;
ALTER TABLE tagsim.seb630f3e_names OWNER TO app;
CREATE TABLE tagsim.seb630f3e_queue (
    item integer,
    queued_at timestamp with time zone NOT NULL
);
ALTER TABLE ONLY tagsim.seb630f3e_queue REPLICA IDENTITY FULL;
ALTER TABLE tagsim.seb630f3e_queue OWNER TO app;
CREATE VIEW tagsim.seb630f3e_source AS
 SELECT annotations.item,
    annotations.tag
   FROM public.annotations;
ALTER TABLE tagsim.seb630f3e_source OWNER TO app;
CREATE TABLE tagsim.seb630f3e_state (
    format integer NOT NULL,
    state text NOT NULL
);
ALTER TABLE ONLY tagsim.seb630f3e_state REPLICA IDENTITY FULL;
ALTER TABLE tagsim.seb630f3e_state OWNER TO app;
CREATE TABLE tagsim.seb630f3e_stats (
    chunk integer NOT NULL,
    packed bytea NOT NULL
)
WITH (fillfactor='50', toast_tuple_target='8160');
ALTER TABLE ONLY tagsim.seb630f3e_stats ALTER COLUMN packed SET STATISTICS 0;
ALTER TABLE ONLY tagsim.seb630f3e_stats ALTER COLUMN packed SET STORAGE EXTERNAL;
ALTER TABLE tagsim.seb630f3e_stats OWNER TO app;
CREATE MATERIALIZED VIEW tagsim.seb630f3e_definition AS
 SELECT 'public.hashed'::regclass AS space,
    '{"top_k":3,"min_similarity":0.0,"min_count":2,"max_tags_per_item":2500,"maintenance":"manual","method":"hash","hash_options":{"parts":4,"alpha":0.0,"hub_quota":0.04,"max_hubs":384,"dimension_order":"topic"}}'::text AS options,
    'tagsim.seb630f3e_source'::regclass AS source,
    'tagsim.seb630f3e_state'::regclass AS state,
    'tagsim.seb630f3e_tags'::regclass AS tags,
    'tagsim.seb630f3e_stats'::regclass AS stats,
    'tagsim.seb630f3e_counts'::regclass AS counts,
    'tagsim.seb630f3e_items'::regclass AS items,
    'tagsim.seb630f3e_names'::regclass AS names,
    'tagsim.seb630f3e_queue'::regclass AS queue
  WITH NO DATA;
ALTER TABLE tagsim.seb630f3e_definition OWNER TO app;
CREATE VIEW tagsim.seb630f3e_watch1 AS
 SELECT annotations.item,
    annotations.item AS column1,
    annotations.tag AS column2
   FROM public.annotations;
ALTER TABLE tagsim.seb630f3e_watch1 OWNER TO app;
CREATE TABLE tagsim.see32a600_counts (
    up_to bigint NOT NULL,
    packed bytea NOT NULL
)
WITH (fillfactor='85', toast_tuple_target='8160');
ALTER TABLE ONLY tagsim.see32a600_counts ALTER COLUMN packed SET STATISTICS 0;
ALTER TABLE ONLY tagsim.see32a600_counts ALTER COLUMN packed SET STORAGE EXTERNAL;
ALTER TABLE tagsim.see32a600_counts OWNER TO app;
CREATE TABLE tagsim.see32a600_items (
    up_to integer[] NOT NULL,
    items integer[] NOT NULL,
    packed bytea NOT NULL
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY tagsim.see32a600_items ALTER COLUMN up_to SET STATISTICS 0;
ALTER TABLE ONLY tagsim.see32a600_items ALTER COLUMN items SET STATISTICS 0;
ALTER TABLE ONLY tagsim.see32a600_items ALTER COLUMN items SET STORAGE EXTERNAL;
ALTER TABLE ONLY tagsim.see32a600_items ALTER COLUMN packed SET STATISTICS 0;
ALTER TABLE ONLY tagsim.see32a600_items ALTER COLUMN packed SET STORAGE EXTERNAL;
ALTER TABLE tagsim.see32a600_items OWNER TO app;
CREATE TABLE tagsim.see32a600_names (
    chunk integer NOT NULL,
    tags text[] NOT NULL
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY tagsim.see32a600_names ALTER COLUMN tags SET STATISTICS 0;
ALTER TABLE tagsim.see32a600_names OWNER TO app;
CREATE TABLE tagsim.see32a600_queue (
    item integer,
    queued_at timestamp with time zone NOT NULL
);
ALTER TABLE ONLY tagsim.see32a600_queue REPLICA IDENTITY FULL;
ALTER TABLE tagsim.see32a600_queue OWNER TO app;
CREATE VIEW tagsim.see32a600_source AS
 SELECT annotations.item,
    annotations.tag
   FROM public.annotations;
ALTER TABLE tagsim.see32a600_source OWNER TO app;
CREATE TABLE tagsim.see32a600_state (
    format integer NOT NULL,
    state text NOT NULL
);
ALTER TABLE ONLY tagsim.see32a600_state REPLICA IDENTITY FULL;
ALTER TABLE tagsim.see32a600_state OWNER TO app;
CREATE TABLE tagsim.see32a600_stats (
    chunk integer NOT NULL,
    packed bytea NOT NULL
)
WITH (fillfactor='50', toast_tuple_target='8160');
ALTER TABLE ONLY tagsim.see32a600_stats ALTER COLUMN packed SET STATISTICS 0;
ALTER TABLE ONLY tagsim.see32a600_stats ALTER COLUMN packed SET STORAGE EXTERNAL;
ALTER TABLE tagsim.see32a600_stats OWNER TO app;
CREATE MATERIALIZED VIEW tagsim.see32a600_definition AS
 SELECT 'public.cosines'::regclass AS space,
    '{"top_k":3,"min_similarity":0.0,"min_count":2,"max_tags_per_item":2500,"maintenance":"manual","method":"exact","hash_options":{}}'::text AS options,
    'tagsim.see32a600_source'::regclass AS source,
    'tagsim.see32a600_state'::regclass AS state,
    'tagsim.see32a600_tags'::regclass AS tags,
    'tagsim.see32a600_stats'::regclass AS stats,
    'tagsim.see32a600_counts'::regclass AS counts,
    'tagsim.see32a600_items'::regclass AS items,
    'tagsim.see32a600_names'::regclass AS names,
    'tagsim.see32a600_queue'::regclass AS queue
  WITH NO DATA;
ALTER TABLE tagsim.see32a600_definition OWNER TO app;
CREATE VIEW tagsim.see32a600_watch1 AS
 SELECT annotations.item,
    annotations.item AS column1,
    annotations.tag AS column2
   FROM public.annotations;
ALTER TABLE tagsim.see32a600_watch1 OWNER TO app;
ALTER TABLE ONLY public.annotations ATTACH PARTITION public.high FOR VALUES FROM (40) TO (1000);
ALTER TABLE ONLY public.annotations ATTACH PARTITION public.low FOR VALUES FROM (0) TO (40);
COPY public.archive (item, tag) FROM stdin;
40	t4
41	t5
42	t6
43	t7
44	t8
45	t0
46	t1
40	t0
41	t2
42	t4
43	t6
44	t8
45	t0
46	t2
40	t10
41	t2
42	t5
43	t8
44	t0
45	t3
46	t6
\.
COPY public.baskets (basket, product) FROM stdin;
40	4
41	5
42	6
43	7
44	8
45	0
46	1
47	2
48	3
49	4
50	5
40	0
41	2
42	4
43	6
44	8
45	0
46	2
47	4
48	6
49	8
50	0
40	10
41	2
42	5
43	8
44	0
45	3
46	6
47	9
48	1
49	4
50	7
51	1
51	2
\.
COPY public.hidden (photo) FROM stdin;
25
\.
COPY public.high (item, tag) FROM stdin;
40	t4
41	t5
42	t6
43	t7
44	t8
45	t0
46	t1
47	t2
48	t3
49	t4
50	t5
40	t0
41	t2
42	t4
43	t6
44	t8
45	t0
46	t2
47	t4
48	t6
49	t8
50	t0
40	t10
41	t2
42	t5
43	t8
44	t0
45	t3
46	t6
47	t9
48	t1
49	t4
50	t7
51	t1
51	new
52	t2
52	new
\.
COPY public.low (item, tag) FROM stdin;
22	t4
23	t5
24	t6
25	t7
26	t8
27	t0
28	t1
29	t2
30	t3
31	t4
32	t5
33	t6
34	t7
35	t8
36	t0
37	t1
38	t2
39	t3
22	t4
23	t6
24	t8
25	t0
26	t2
27	t4
28	t6
29	t8
30	t0
31	t2
32	t4
33	t6
34	t8
35	t0
36	t2
37	t4
38	t6
39	t8
22	t0
23	t3
24	t6
25	t9
26	t1
27	t4
28	t7
29	t10
30	t2
31	t5
32	t8
33	t0
34	t3
35	t6
36	t9
37	t1
38	t4
39	t7
\.
COPY public.noted (topic, query, answer) FROM stdin;
options	SELECT source, item_column, tag_column, unwatched, maintenance, method, hash_options FROM tagsim.spaces WHERE space = 'cosines'::regclass	(annotations,item,tag,{},manual,exact,{})
build	SELECT extract(epoch FROM last_rebuild), last_error FROM tagsim.spaces WHERE space = 'cosines'::regclass	(1799082538.758479,)
rows	SELECT count(*), sum(count) FROM tagsim.cooccurrence('cosines')	(78,144)
rows	SELECT string_agg(c::text, ' ' ORDER BY tag::text COLLATE "C", rank) FROM cosines c	("(t0,t5,0.8483678,1) (t0,t8,0.78898185,2) (t0,t1,0.77892405,3) (t1,t5,0.8468098,1) (t1,t8,0.8136815,2) (t1,t0,0.77892405,3) (t10,t9,0.7905694,1) (t10,t5,0.7637626,2) (t10,t6,0.6943651,3) (t2,t7,0.8404733,1) (t2,t6,0.7765243,2) (t2,t0,0.7733089,3) (t3,t4,0.8117077,1) (t3,t6,0.77208805,2) (t3,t7,0.74639046,3) (t4,t3,0.8117077,1) (t4,t7,0.6953795,2) (t4,t6,0.6758453,3) (t5,t0,0.8483678,1) (t5,t1,0.8468098,2) (t5,t8,0.8275891,3) (t6,t2,0.7765243,1) (t6,t3,0.77208805,2) (t6,t8,0.69773114,3) (t7,t2,0.8404733,1) (t7,t3,0.74639046,2) (t7,t4,0.6953795,3) (t8,t5,0.8275891,1) (t8,t1,0.8136815,2) (t8,t0,0.78898185,3) (t9,t10,0.7905694,1) (t9,t8,0.6918984,2) (t9,t5,0.69006556,3)")
options	SELECT top_k, min_similarity, min_count, max_tags_per_item FROM tagsim.spaces WHERE space = 'cosines'::regclass	(3,0,2,2500)
rows	SELECT state, pending, tags, items, skipped_items FROM tagsim.spaces WHERE space = 'cosines'::regclass	(pending,3,11,30,0)
options	SELECT relowner::regrole, has_table_privilege('guest', oid, 'SELECT') FROM pg_class WHERE oid = 'cosines'::regclass	(app,t)
options	SELECT relowner::regrole, has_table_privilege('guest', oid, 'SELECT') FROM pg_class WHERE oid = 'frozen'::regclass	(app,f)
build	SELECT extract(epoch FROM last_rebuild), last_error FROM tagsim.spaces WHERE space = 'frozen'::regclass	(1799082538.845164,)
rows	SELECT state, pending, tags, items, skipped_items FROM tagsim.spaces WHERE space = 'frozen'::regclass	(untracked,0,9,11,0)
rows	SELECT count(*), sum(count) FROM tagsim.cooccurrence('frozen')	(40,42)
rows	SELECT string_agg(c::text, ' ' ORDER BY tag::text COLLATE "C", rank) FROM frozen c	("(t0,t6,0.70710677,1) (t0,t2,0.4472136,2) (t0,t7,0.4472136,3) (t1,t4,0.5477226,1) (t1,t5,0.5477226,2) (t1,t3,0.47140452,3) (t2,t6,0.6324555,1) (t2,t3,0.57735026,2) (t2,t7,0.5,3) (t3,t2,0.57735026,1) (t3,t7,0.57735026,2) (t3,t8,0.57735026,3) (t4,t7,0.8944272,1) (t4,t5,0.6,2) (t4,t1,0.5477226,3) (t5,t8,0.8944272,1) (t5,t4,0.6,2) (t5,t1,0.5477226,3) (t6,t0,0.70710677,1) (t6,t2,0.6324555,2) (t6,t4,0.42426407,3) (t7,t4,0.8944272,1) (t7,t3,0.57735026,2) (t7,t2,0.5,3) (t8,t5,0.8944272,1) (t8,t3,0.57735026,2) (t8,t2,0.5,3)")
options	SELECT top_k, min_similarity, min_count, max_tags_per_item FROM tagsim.spaces WHERE space = 'frozen'::regclass	(3,0,2,2500)
options	SELECT source, item_column, tag_column, unwatched, maintenance, method, hash_options FROM tagsim.spaces WHERE space = 'frozen'::regclass	(sealed,item,tag,{},none,exact,{})
options	SELECT top_k, min_similarity, min_count, max_tags_per_item FROM tagsim.spaces WHERE space = 'hashed'::regclass	(3,0,2,2500)
rows	SELECT count(*), sum(count) FROM tagsim.cooccurrence('hashed')	(78,144)
rows	SELECT state, pending, tags, items, skipped_items FROM tagsim.spaces WHERE space = 'hashed'::regclass	(pending,3,11,30,0)
build	SELECT extract(epoch FROM last_rebuild), last_error FROM tagsim.spaces WHERE space = 'hashed'::regclass	(1799082538.780316,)
options	SELECT source, item_column, tag_column, unwatched, maintenance, method, hash_options FROM tagsim.spaces WHERE space = 'hashed'::regclass	(annotations,item,tag,{},manual,hash,"{""alpha"": 0.0, ""parts"": 4, ""max_hubs"": 384, ""hub_quota"": 0.04, ""dimension_order"": ""topic""}")
options	SELECT relowner::regrole, has_table_privilege('guest', oid, 'SELECT') FROM pg_class WHERE oid = 'hashed'::regclass	(app,f)
options	SELECT source, item_column, tag_column, unwatched, maintenance, method, hash_options FROM tagsim.spaces WHERE space = 'product_cosines'::regclass	(baskets,basket,product,{},manual,exact,{})
rows	SELECT count(*), sum(count) FROM tagsim.cooccurrence('product_cosines')	(40,42)
options	SELECT relowner::regrole, has_table_privilege('guest', oid, 'SELECT') FROM pg_class WHERE oid = 'product_cosines'::regclass	(app,f)
rows	SELECT state, pending, tags, items, skipped_items FROM tagsim.spaces WHERE space = 'product_cosines'::regclass	(pending,1,9,11,0)
options	SELECT top_k, min_similarity, min_count, max_tags_per_item FROM tagsim.spaces WHERE space = 'product_cosines'::regclass	(,0.5,2,2500)
build	SELECT extract(epoch FROM last_rebuild), last_error FROM tagsim.spaces WHERE space = 'product_cosines'::regclass	(1799082538.824156,)
options	SELECT relowner::regrole, has_table_privilege('guest', oid, 'SELECT') FROM pg_class WHERE oid = 'shown_cosines'::regclass	(app,f)
rows	SELECT state, pending, tags, items, skipped_items FROM tagsim.spaces WHERE space = 'shown_cosines'::regclass	(current,0,12,30,0)
rows	SELECT count(*), sum(count) FROM tagsim.cooccurrence('shown_cosines')	(80,136)
options	SELECT source, item_column, tag_column, unwatched, maintenance, method, hash_options FROM tagsim.spaces WHERE space = 'shown_cosines'::regclass	(shown,item,tag,{},worker,exact,{})
build	SELECT extract(epoch FROM last_rebuild), last_error FROM tagsim.spaces WHERE space = 'shown_cosines'::regclass	(1799082538.869655,)
options	SELECT top_k, min_similarity, min_count, max_tags_per_item FROM tagsim.spaces WHERE space = 'shown_cosines'::regclass	(3,0,2,2500)
build	SELECT extract(epoch FROM last_rebuild), last_error FROM tagsim.spaces WHERE space = 'word_cosines'::regclass	(1799082538.802416,)
rows	SELECT state, pending, tags, items, skipped_items FROM tagsim.spaces WHERE space = 'word_cosines'::regclass	(current,0,10,19,0)
options	SELECT source, item_column, tag_column, unwatched, maintenance, method, hash_options FROM tagsim.spaces WHERE space = 'word_cosines'::regclass	(posts,slug,words,{},worker,exact,{})
rows	SELECT count(*), sum(count) FROM tagsim.cooccurrence('word_cosines')	(62,90)
options	SELECT top_k, min_similarity, min_count, max_tags_per_item FROM tagsim.spaces WHERE space = 'word_cosines'::regclass	(3,0,2,4)
options	SELECT relowner::regrole, has_table_privilege('guest', oid, 'SELECT') FROM pg_class WHERE oid = 'word_cosines'::regclass	(app,f)
rows	SELECT string_agg(c::text, ' ' ORDER BY tag::text COLLATE "C", rank) FROM hashed c	("(t0,t5,0.8483678,1) (t0,t8,0.78898185,2) (t0,t1,0.77892405,3) (t1,t5,0.8468098,1) (t1,t8,0.8136815,2) (t1,t0,0.77892405,3) (t10,t9,0.7905694,1) (t10,t4,0.64888567,2) (t2,t7,0.8404733,1) (t2,t6,0.7765243,2) (t3,t1,0.70014006,1) (t3,t8,0.67372155,2) (t3,t5,0.6299408,3) (t4,t10,0.64888567,1) (t4,t9,0.615587,2) (t5,t0,0.8483678,1) (t5,t1,0.8468098,2) (t5,t8,0.8275891,3) (t6,t2,0.7765243,1) (t6,t7,0.6929349,2) (t7,t2,0.8404733,1) (t7,t6,0.6929349,2) (t8,t5,0.8275891,1) (t8,t1,0.8136815,2) (t8,t0,0.78898185,3) (t9,t10,0.7905694,1) (t9,t4,0.615587,2)")
rows	SELECT string_agg(c::text, ' ' ORDER BY tag::text COLLATE "C", rank) FROM product_cosines c	("(0,6,0.70710677,1) (1,4,0.5477226,1) (1,5,0.5477226,2) (2,6,0.6324555,1) (2,3,0.57735026,2) (2,7,0.5,3) (2,8,0.5,4) (3,2,0.57735026,1) (3,7,0.57735026,2) (3,8,0.57735026,3) (3,4,0.5163978,4) (3,5,0.5163978,5) (4,7,0.8944272,1) (4,5,0.6,2) (4,1,0.5477226,3) (4,3,0.5163978,4) (5,8,0.8944272,1) (5,4,0.6,2) (5,1,0.5477226,3) (5,3,0.5163978,4) (6,0,0.70710677,1) (6,2,0.6324555,2) (7,4,0.8944272,1) (7,3,0.57735026,2) (7,2,0.5,3) (7,8,0.5,4) (8,5,0.8944272,1) (8,3,0.57735026,2) (8,2,0.5,3) (8,7,0.5,4)")
rows	SELECT string_agg(c::text, ' ' ORDER BY tag::text COLLATE "C", rank) FROM shown_cosines c	("(new,t9,0.57735026,1) (new,t6,0.54554474,2) (new,t4,0.45883146,3) (t0,t5,0.891485,1) (t0,t1,0.7878386,2) (t0,t8,0.76320314,3) (t1,t5,0.8229512,1) (t1,t0,0.7878386,2) (t1,t8,0.77498424,3) (t10,t9,0.8164966,1) (t10,t5,0.7637626,2) (t10,t6,0.6943651,3) (t2,t0,0.74278134,1) (t2,t6,0.7200823,2) (t2,t4,0.6759226,3) (t3,t4,0.7815391,1) (t3,t8,0.7543143,2) (t3,t6,0.74339193,3) (t4,t3,0.7815391,1) (t4,t2,0.6759226,2) (t4,t6,0.6758453,3) (t5,t0,0.891485,1) (t5,t8,0.8251204,2) (t5,t1,0.8229512,3) (t6,t3,0.74339193,1) (t6,t2,0.7200823,2) (t6,t10,0.6943651,3) (t7,t3,0.7181848,1) (t7,t6,0.69006556,2) (t7,t2,0.6708204,3) (t8,t5,0.8251204,1) (t8,t1,0.77498424,2) (t8,t0,0.76320314,3) (t9,t10,0.8164966,1) (t9,t5,0.7126967,2) (t9,t4,0.59603953,3)")
rows	SELECT string_agg(c::text, ' ' ORDER BY tag::text COLLATE "C", rank) FROM word_cosines c	("(t0,t1,0.82078266,1) (t0,t5,0.8111071,2) (t0,t8,0.71205163,3) (t1,t0,0.82078266,1) (t1,t3,0.8,2) (t1,t5,0.7905694,3) (t2,t7,0.8660254,1) (t2,t6,0.855236,2) (t2,t5,0.70710677,3) (t3,t1,0.8,1) (t3,t6,0.7768986,2) (t3,t4,0.6928203,3) (t4,t6,0.7590721,1) (t4,t3,0.6928203,2) (t4,t9,0.6324555,3) (t5,t0,0.8111071,1) (t5,t1,0.7905694,2) (t5,t2,0.70710677,3) (t6,t2,0.855236,1) (t6,t3,0.7768986,2) (t6,t4,0.7590721,3) (t7,t2,0.8660254,1) (t7,t6,0.6943651,2) (t7,t0,0.52981293,3) (t8,t0,0.71205163,1) (t8,t1,0.6531973,2) (t8,t5,0.6454972,3) (t9,t6,0.65465367,1) (t9,t4,0.6324555,2) (t9,t3,0.5477226,3)")
\.
COPY public.posts (slug, words) FROM stdin;
post21	{t2,t3,t8}
post22	{t0,t4,t4}
post23	{t3,t5,t6}
post24	{t6,t6,t8}
post25	{t0,t7,t9}
post26	{t1,t2,t8}
post27	{t0,t4,t4}
post28	{t1,t6,t7}
post29	{t10,t2,t8}
post30	{t0,t2,t3}
post31	{t2,t4,t5}
post32	{t4,t5,t8}
post33	{t0,t6,t6}
post34	{t3,t7,t8}
post35	{t0,t6,t8}
post36	{t0,t2,t9}
post37	{t1,t1,t4}
post38	{t2,t4,t6}
post39	{t3,t7,t8}
\.
COPY tagsim.s50385539_counts (up_to, packed) FROM stdin;
42949672964	\\x013202020202020802ecffffff1f0604020402eeffffff1f06020202030202f0ffffff1f020208f4ffffff1f04060406ecffffff1f02020404f6ffffff1f020204fbffffff1f020408f2ffffff1f020af2ffffff1f02feffffff1f08
\.
COPY tagsim.s50385539_items (up_to, items, packed) FROM stdin;
{NULL}	{40,41,42,43,44,45,46,47,48,49,50}	\\x01020300000001000800020004000100030000000200030003000200010003000200010002000200010007000300020002000300030000000400060003000200050001000200000003000300010004000100
\.
COPY tagsim.s50385539_names (chunk, tags) FROM stdin;
0	{t4,t0,t6,t8,t2,t5,t7,t1,t3,t10,t9,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL}
\.
COPY tagsim.s50385539_queue (item, queued_at) FROM stdin;
\.
COPY tagsim.s50385539_state (format, state) FROM stdin;
1	{"built_with":{"top_k":3,"min_similarity":0.0,"min_count":2,"max_tags_per_item":2500,"maintenance":"none","method":"exact","hash_options":{}},"token":5595051857841976007,"tag_ids":11,"vocabulary":9,"items":11,"skipped_items":0,"last_refresh":852397738845164,"last_rebuild":852397738845164,"rebuild_took":1279,"failure":null,"head":null,"shards":[],"rebuild_failure":null}
\.
COPY tagsim.s50385539_stats (chunk, packed) FROM stdin;
0	\\x01040000000500000000000000ff040000000500000000000000ff040000000a00000000000000ff030000000400000000000000ff030000000400000000000000ff030000000500000000000000ff020000000400000000000000ff020000000600000000000000ff020000000300000000000000ff010000000000000000000000ff010000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff
\.
COPY tagsim.s50385539_tags (id, tag, similar_tags, similarities, spare) FROM stdin;
0	t4	{t7,t5,t1}	{0.8944272,0.6,0.5477226}	\\x010408a532043f042ef9e43e032ef9e43e022439d93e012439d93e
1	t0	{t6,t2,t7}	{0.70710677,0.4472136,0.4472136}	\\x0104032ef9e43e00cdcccc3e05cdcccc3e07baf43a3e01baf43a3e
2	t6	{t0,t2,t4}	{0.70710677,0.6324555,0.42426407}	\\x0104052439d93e08baf4ba3e069be8a13e039be8a13e019be8a13e
3	t8	{t5,t3,t2}	{0.8944272,0.57735026,0.5}	\\x0104060000003f012ef9e43e002ef9e43e07ec05d13e01ec05d13e
4	t2	{t6,t3,t7}	{0.6324555,0.57735026,0.5}	\\x0104030000003f012ef9e43e002ef9e43e052ef9e43e012ef9e43e
5	t5	{t8,t4,t1}	{0.8944272,0.6,0.5477226}	\\x010408a532043f042ef9e43e062ef9e43e022439d93e012439d93e
6	t7	{t4,t3,t2}	{0.8944272,0.57735026,0.5}	\\x0104030000003f012ef9e43e052ef9e43e07ec05d13e01ec05d13e
7	t1	{t4,t5,t3}	{0.5477226,0.5477226,0.47140452}	\\x010404ec05d13e06ec05d13e03ec05d13e02a532843e01a532843e
8	t3	{t2,t7,t8}	{0.57735026,0.57735026,0.57735026}	\\x010400a532043f05a532043f07ef5bf13e02baf4ba3e01baf4ba3e
\.
COPY tagsim.s5d79f62d_counts (up_to, packed) FROM stdin;
42949672964	\\x013202020202020802ecffffff1f0604020402eeffffff1f06020202030202f0ffffff1f020208f4ffffff1f04060406ecffffff1f02020404f6ffffff1f020204fbffffff1f020408f2ffffff1f020af2ffffff1f02feffffff1f08
\.
COPY tagsim.s5d79f62d_items (up_to, items, packed) FROM stdin;
{NULL}	{40,41,42,43,44,45,46,47,48,49,50}	\\x01020300000001000800020004000100030000000200030003000200010003000200010002000200010007000300020002000300030000000400060003000200050001000200000003000300010004000100
\.
COPY tagsim.s5d79f62d_names (chunk, tags) FROM stdin;
0	{4,0,6,8,2,5,7,1,3,10,9,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL}
\.
COPY tagsim.s5d79f62d_queue (item, queued_at) FROM stdin;
51	2027-01-04 17:08:58.84822+00
\.
COPY tagsim.s5d79f62d_state (format, state) FROM stdin;
1	{"built_with":{"top_k":null,"min_similarity":0.5,"min_count":2,"max_tags_per_item":2500,"maintenance":"manual","method":"exact","hash_options":{}},"token":3947677568871372050,"tag_ids":11,"vocabulary":9,"items":11,"skipped_items":0,"last_refresh":852397738824156,"last_rebuild":852397738824156,"rebuild_took":1174,"failure":null,"head":null,"shards":[],"rebuild_failure":null}
\.
COPY tagsim.s5d79f62d_stats (chunk, packed) FROM stdin;
0	\\x01040000000500000000000000ff040000000500000000000000ff040000000a00000000000000ff030000000400000000000000ff030000000400000000000000ff030000000500000000000000ff020000000400000000000000ff020000000600000000000000ff020000000300000000000000ff010000000000000000000000ff010000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff
\.
COPY tagsim.s5d79f62d_tags (id, tag, similar_tags, similarities, spare) FROM stdin;
0	4	{7,5,1,3}	{0.8944272,0.6,0.5477226,0.5163978}	\\x010000
1	0	{6}	{0.70710677}	\\x010000
2	6	{0,2}	{0.70710677,0.6324555}	\\x010000
3	8	{5,3,2,7}	{0.8944272,0.57735026,0.5,0.5}	\\x010000
4	2	{6,3,7,8}	{0.6324555,0.57735026,0.5,0.5}	\\x010000
5	5	{8,4,1,3}	{0.8944272,0.6,0.5477226,0.5163978}	\\x010000
6	7	{4,3,2,8}	{0.8944272,0.57735026,0.5,0.5}	\\x010000
7	1	{4,5}	{0.5477226,0.5477226}	\\x010000
8	3	{2,7,8,4,5}	{0.57735026,0.57735026,0.57735026,0.5163978,0.5163978}	\\x010000
\.
COPY tagsim.s9d3e911a_counts (up_to, packed) FROM stdin;
42949672963	\\x015a02030203030203030302020204ecffffff1f0403020302060302f1ffffff1f020204030202020202f1ffffff1f030302020502030204020202ecffffff1f03020302030204020702efffffff1f0304030202050204f1ffffff1f02040403020404eeffffff1f02020206f4ffffff1f0302020204fcffffff1f030204f4ffffff1f06
\.
COPY tagsim.s9d3e911a_items (up_to, items, packed) FROM stdin;
{NULL}	{post21,post22,post23,post24,post25,post26,post27,post28,post29,post30,post31,post32,post33,post34,post35,post36,post37,post38,post39}	\\x010203000000030002000200010003000300020003000300020000000200030004000200030003000000030004000200010003000300020004000100030000000300070003000300010001000300010002000500030000000100070002000200020003000000050001000300000002000200030003000100050002000100060003000100010001000300000005000100
\.
COPY tagsim.s9d3e911a_names (chunk, tags) FROM stdin;
0	{t8,t4,t6,t2,t0,t3,t7,t1,t5,t9,t10,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL}
\.
COPY tagsim.s9d3e911a_queue (item, queued_at) FROM stdin;
\.
COPY tagsim.s9d3e911a_state (format, state) FROM stdin;
1	{"built_with":{"top_k":3,"min_similarity":0.0,"min_count":2,"max_tags_per_item":4,"maintenance":"worker","method":"exact","hash_options":{}},"token":942808923347587186,"tag_ids":11,"vocabulary":10,"items":19,"skipped_items":0,"last_refresh":852397738802416,"last_rebuild":852397738802416,"rebuild_took":1176,"failure":null,"head":null,"shards":[],"rebuild_failure":null}
\.
COPY tagsim.s9d3e911a_stats (chunk, packed) FROM stdin;
0	\\x01080000001e00000000000000ff060000000f00000000000000ff060000000e00000000000000ff070000001900000000000000ff070000001300000000000000ff050000001400000000000000ff040000000c00000000000000ff030000000500000000000000ff030000000800000000000000ff020000000600000000000000ff010000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff
\.
COPY tagsim.s9d3e911a_tags (id, tag, similar_tags, similarities, spare) FROM stdin;
0	t8	{t0,t1,t5}	{0.71205163,0.6531973,0.6454972}	\\x010402c863223f0128e21c3f05f250123f0681ec063f0181ec063f
1	t4	{t6,t3,t9}	{0.7590721,0.6928203,0.6324555}	\\x01040028e21c3f03e96a113f07907bec3e062ef9e43e012ef9e43e
2	t6	{t2,t3,t4}	{0.855236,0.7768986,0.7590721}	\\x010406e9c1313f096297273f00c863223f0740fd183f0140fd183f
3	t2	{t7,t6,t5}	{0.8660254,0.855236,0.70710677}	\\x010404f9b2183f052bd5143f01e96a113f074f62093f014f62093f
4	t0	{t1,t5,t8}	{0.82078266,0.8111071,0.71205163}	\\x010403f9b2183f052f75103f06d2a1073f025224fb3e015224fb3e
5	t3	{t1,t6,t4}	{0.8,0.7768986,0.6928203}	\\x0104032bd5143f00f250123f042f75103f098c370c3f018c370c3f
6	t7	{t2,t6,t0}	{0.8660254,0.6943651,0.52981293}	\\x01040081ec063f05a532043f08b3a3023f012ef9e43e012ef9e43e
7	t1	{t0,t3,t5}	{0.82078266,0.8,0.7905694}	\\x010400f037273f0240fd183f034f62093f01907bec3e01907bec3e
8	t5	{t0,t1,t2}	{0.8111071,0.7905694,0.70710677}	\\x0104004e3f253f026b23113f06b3a3023f05e9dcf23e01e9dcf23e
9	t9	{t6,t4,t3}	{0.65465367,0.6324555,0.5477226}	\\x0104005b91053f07baf4ba3e03f037a73e040ddc8f3e010ddc8f3e
\.
COPY tagsim.sd6935258_counts (up_to, packed) FROM stdin;
47244640261	\\x017c03020302030303030203030602edffffff1f020503030203020303030203020302f1ffffff1f0203030502030202020302030302efffffff1f03030203020502040302020202edffffff1f03030203020302050203020204030202eaffffff1f0303020502060206ebffffff1f030302020203020602f3ffffff1f02030203020202020502f3ffffff1f0203030204020302f2ffffff1f040202f8ffffff1f060302808080802002
\.
COPY tagsim.sd6935258_items (up_to, items, packed) FROM stdin;
{NULL}	{22,23,24,26,27,28,29,30,31,32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,50,51,52}	\\x01020200000003000300010005000100020001000100030002000200010002000000030003000100040003000300020002000500030003000100030003000000040002000300000002000400020001000200030002000500010003000100010001000300030001000600020000000500030000000100030003000200050001000300000003000600020004000200030000000100050003000100010006000200020001000200030004000300010003000100030000000400060003000100040002000200000002000300030003000200020005000600020004000700
\.
COPY tagsim.sd6935258_names (chunk, tags) FROM stdin;
0	{t4,t6,t8,t0,t2,t1,t5,t3,t7,t10,t9,new,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL}
\.
COPY tagsim.sd6935258_queue (item, queued_at) FROM stdin;
\.
COPY tagsim.sd6935258_state (format, state) FROM stdin;
1	{"built_with":{"top_k":3,"min_similarity":0.0,"min_count":2,"max_tags_per_item":2500,"maintenance":"worker","method":"exact","hash_options":{}},"token":4333322714955293033,"tag_ids":12,"vocabulary":12,"items":30,"skipped_items":0,"last_refresh":852397738869655,"last_rebuild":852397738869655,"rebuild_took":1390,"failure":null,"head":null,"shards":[],"rebuild_failure":null}
\.
COPY tagsim.sd6935258_stats (chunk, packed) FROM stdin;
0	\\x010a0000002600000000000000ff0a0000002a00000000000000ff0a0000002500000000000000ff0a0000001d00000000000000ff0a0000002400000000000000ff060000001200000000000000ff060000001500000000000000ff060000001300000000000000ff050000001400000000000000ff020000000400000000000000ff020000000600000000000000ff020000000200000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff
\.
COPY tagsim.sd6935258_tags (id, tag, similar_tags, similarities, spare) FROM stdin;
0	t4	{t3,t2,t6}	{0.7815391,0.6759226,0.6758453}	\\x0104095f1d263f0817dd1d3f02fd061d3f0a0c96183f010c96183f
1	t6	{t3,t2,t10}	{0.74339193,0.7200823,0.6943651}	\\x01040823a8303f03ec0b303f02c1562f3f0033042d3f0133042d3f
2	t8	{t5,t1,t0}	{0.8251204,0.77498424,0.76320314}	\\x010407be1a413f01c1562f3f048854213f00fd061d3f01fd061d3f
3	t0	{t5,t1,t8}	{0.891485,0.7878386,0.76320314}	\\x010404eb263e3f01ec0b303f090e62263f0884721f3f0184721f3f
4	t2	{t0,t6,t4}	{0.74278134,0.7200823,0.6759226}	\\x010408e3ba2b3f066297273f028854213f074e9d1c3f014e9d1c3f
5	t1	{t5,t0,t8}	{0.8229512,0.7878386,0.77498424}	\\x0104075f1d263f088e6a143f00a409093f0477bc023f0177bc023f
6	t5	{t0,t8,t1}	{0.891485,0.8251204,0.8229512}	\\x010409f285433f0a4a73363f046297273f0187c7233f0187c7233f
7	t3	{t4,t8,t6}	{0.7815391,0.7543143,0.74339193}	\\x010408f6da373f055f1d263f044e9d1c3f06d8ca193f01d8ca193f
8	t7	{t3,t6,t2}	{0.7181848,0.69006556,0.6708204}	\\x01040384721f3f0017dd1d3f058e6a143f021ec0033f011ec0033f
9	t10	{t9,t5,t6}	{0.8164966,0.7637626,0.6943651}	\\x0104030e62263f005f1d263f045555153f0779d3123f0179d3123f
10	t9	{t10,t5,t4}	{0.8164966,0.7126967,0.59603953}	\\x01040b3acd133f02e873093f03e6d9073f010a03013f010a03013f
11	new	{t9,t6,t4}	{0.57735026,0.54554474,0.45883146}	\\x010409f304b53e026e8eb23e05abaaaa3e075f1da63e015f1da63e
\.
COPY tagsim.seb630f3e_counts (up_to, packed) FROM stdin;
42949672964	\\x01800103020302030303030503040202edffffff1f020503030203020302030203020303f1ffffff1f0203030502030303030203030204edffffff1f030302030205020302020302050202edffffff1f03030203030302050203020502030202efffffff1f0203030302030204030202f1ffffff1f030302020203020204f5ffffff1f02030303020502020402eeffffff1f03030205020204f2ffffff1f0702030206f2ffffff1f040202
\.
COPY tagsim.seb630f3e_items (up_to, items, packed) FROM stdin;
{NULL}	{21,22,23,24,25,26,27,28,29,30,31,32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,50}	\\x0102030002000200010002000000030003000100040001000200010001000300030004000200030002000200040002000000030003000100060001000300020002000600030003000100010003000000040002000300000002000400020001000200030002000300020003000100010001000300030001000500020000000800030000000100030003000200030002000300000003000700020004000200030000000100050003000100010005000200020001000200030002000300010003000400030000000400050003000100040003000200000002000300030003000100
\.
COPY tagsim.seb630f3e_names (chunk, tags) FROM stdin;
0	{t4,t6,t8,t0,t2,t3,t5,t7,t1,t9,t10,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL}
\.
COPY tagsim.seb630f3e_queue (item, queued_at) FROM stdin;
51	2027-01-04 17:08:58.846996+00
52	2027-01-04 17:08:58.847236+00
21	2027-01-04 17:08:58.847765+00
\.
COPY tagsim.seb630f3e_state (format, state) FROM stdin;
1	{"built_with":{"top_k":3,"min_similarity":0.0,"min_count":2,"max_tags_per_item":2500,"maintenance":"manual","method":"hash","hash_options":{"parts":4,"alpha":0.0,"hub_quota":0.04,"max_hubs":384,"dimension_order":"topic"}},"token":18140334084029140235,"tag_ids":11,"vocabulary":11,"items":30,"skipped_items":0,"last_refresh":852397738780316,"last_rebuild":852397738780316,"rebuild_took":1752,"failure":null,"head":null,"shards":[],"rebuild_failure":null}
\.
COPY tagsim.seb630f3e_stats (chunk, packed) FROM stdin;
0	\\x010a0000002600000000000000000a0000002a00000000000000000b0000002f00000000000000010b0000002300000000000000030a0000002b0000000000000003070000001b0000000000000001060000001500000000000000010600000018000000000000000005000000110000000000000002030000000a000000000000000202000000040000000000000002000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff
\.
COPY tagsim.seb630f3e_tags (id, tag, similar_tags, similarities, spare) FROM stdin;
0	t4	{t10,t9}	{0.64888567,0.615587}	\\x010000
1	t6	{t2,t7}	{0.7765243,0.6929349}	\\x010000
2	t8	{t5,t1,t0}	{0.8275891,0.8136815,0.78898185}	\\x01010504792c3f00
3	t0	{t5,t8,t1}	{0.8483678,0.78898185,0.77892405}	\\x010105d7391e3f00
4	t2	{t7,t6}	{0.8404733,0.7765243}	\\x010000
5	t3	{t1,t8,t5}	{0.70014006,0.67372155,0.6299408}	\\x010103d7391e3f00
6	t5	{t0,t1,t8}	{0.8483678,0.8468098,0.8275891}	\\x010105cd43213f00
7	t7	{t2,t6}	{0.8404733,0.6929349}	\\x010000
8	t1	{t5,t8,t0}	{0.8468098,0.8136815,0.77892405}	\\x010105613c333f00
9	t9	{t10,t4}	{0.7905694,0.615587}	\\x010000
10	t10	{t9,t4}	{0.7905694,0.64888567}	\\x010000
\.
COPY tagsim.see32a600_counts (up_to, packed) FROM stdin;
42949672964	\\x01800103020302030303030503040202edffffff1f020503030203020302030203020303f1ffffff1f0203030502030303030203030204edffffff1f030302030205020302020302050202edffffff1f03030203030302050203020502030202efffffff1f0203030302030204030202f1ffffff1f030302020203020204f5ffffff1f02030303020502020402eeffffff1f03030205020204f2ffffff1f0702030206f2ffffff1f040202
\.
COPY tagsim.see32a600_items (up_to, items, packed) FROM stdin;
{NULL}	{21,22,23,24,25,26,27,28,29,30,31,32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,50}	\\x0102030002000200010002000000030003000100040001000200010001000300030004000200030002000200040002000000030003000100060001000300020002000600030003000100010003000000040002000300000002000400020001000200030002000300020003000100010001000300030001000500020000000800030000000100030003000200030002000300000003000700020004000200030000000100050003000100010005000200020001000200030002000300010003000400030000000400050003000100040003000200000002000300030003000100
\.
COPY tagsim.see32a600_names (chunk, tags) FROM stdin;
0	{t4,t6,t8,t0,t2,t3,t5,t7,t1,t9,t10,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL}
\.
COPY tagsim.see32a600_queue (item, queued_at) FROM stdin;
51	2027-01-04 17:08:58.847183+00
52	2027-01-04 17:08:58.847238+00
21	2027-01-04 17:08:58.847786+00
\.
COPY tagsim.see32a600_state (format, state) FROM stdin;
1	{"built_with":{"top_k":3,"min_similarity":0.0,"min_count":2,"max_tags_per_item":2500,"maintenance":"manual","method":"exact","hash_options":{}},"token":8625570801673386821,"tag_ids":11,"vocabulary":11,"items":30,"skipped_items":0,"last_refresh":852397738758479,"last_rebuild":852397738758479,"rebuild_took":1414,"failure":null,"head":null,"shards":[],"rebuild_failure":null}
\.
COPY tagsim.see32a600_stats (chunk, packed) FROM stdin;
0	\\x010a0000002600000000000000ff0a0000002a00000000000000ff0b0000002f00000000000000ff0b0000002300000000000000ff0a0000002b00000000000000ff070000001b00000000000000ff060000001500000000000000ff060000001800000000000000ff050000001100000000000000ff030000000a00000000000000ff020000000400000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff000000000000000000000000ff
\.
COPY tagsim.see32a600_tags (id, tag, similar_tags, similarities, spare) FROM stdin;
0	t4	{t3,t7,t6}	{0.8117077,0.6953795,0.6758453}	\\x01040425fe2a3f0a5f1d263f091c971d3f02437f1d3f01437f1d3f
1	t6	{t2,t3,t8}	{0.7765243,0.77208805,0.69773114}	\\x01040ae9c1313f072e64313f031b9a2d3f0033042d3f0133042d3f
2	t8	{t5,t1,t0}	{0.8275891,0.8136815,0.78898185}	\\x010401829e323f094120313f0504792c3f00437f1d3f01437f1d3f
3	t0	{t5,t8,t1}	{0.8483678,0.78898185,0.77892405}	\\x01040492f7453f011b9a2d3f05d7391e3f0a9f73173f019f73173f
4	t2	{t7,t6,t0}	{0.8404733,0.7765243,0.7733089}	\\x01040025fe2a3f0608622a3f05ddc61d3f0a96281c3f0196281c3f
5	t3	{t4,t6,t7}	{0.8117077,0.77208805,0.74639046}	\\x010408613c333f0204792c3f0a6f6f2c3f06cd43213f01cd43213f
6	t5	{t0,t1,t8}	{0.8483678,0.8468098,0.8275891}	\\x01040af285433f0923a8303f0408622a3f0187c7233f0187c7233f
7	t7	{t2,t3,t4}	{0.8404733,0.74639046,0.6953795}	\\x0104012e64313f038428163f08ac690b3f028233093f018233093f
8	t1	{t5,t8,t0}	{0.8468098,0.8136815,0.77892405}	\\x010405613c333f00b6020d3f07ac690b3f041c8f043f011c8f043f
9	t9	{t10,t8,t5}	{0.7905694,0.6918984,0.69006556}	\\x0104001c971d3f05f1cb1b3f01f4e5153f03d74ef63e01d74ef63e
10	t10	{t9,t5,t6}	{0.7905694,0.7637626,0.6943651}	\\x0104056f6f2c3f005f1d263f0496281c3f039f73173f019f73173f
\.
ALTER TABLE ONLY public.hidden
    ADD CONSTRAINT hidden_pkey PRIMARY KEY (photo);
ALTER TABLE ONLY public.posts
    ADD CONSTRAINT posts_pkey PRIMARY KEY (slug);
ALTER TABLE ONLY tagsim.s50385539_counts
    ADD CONSTRAINT s50385539_counts_pkey PRIMARY KEY (up_to);
ALTER TABLE ONLY tagsim.s50385539_items
    ADD CONSTRAINT s50385539_items_pkey PRIMARY KEY (up_to);
ALTER TABLE ONLY tagsim.s50385539_names
    ADD CONSTRAINT s50385539_names_pkey PRIMARY KEY (chunk);
ALTER TABLE ONLY tagsim.s50385539_stats
    ADD CONSTRAINT s50385539_stats_pkey PRIMARY KEY (chunk);
ALTER TABLE ONLY tagsim.s50385539_tags
    ADD CONSTRAINT s50385539_tags_pkey PRIMARY KEY (id);
ALTER TABLE ONLY tagsim.s5d79f62d_counts
    ADD CONSTRAINT s5d79f62d_counts_pkey PRIMARY KEY (up_to);
ALTER TABLE ONLY tagsim.s5d79f62d_items
    ADD CONSTRAINT s5d79f62d_items_pkey PRIMARY KEY (up_to);
ALTER TABLE ONLY tagsim.s5d79f62d_names
    ADD CONSTRAINT s5d79f62d_names_pkey PRIMARY KEY (chunk);
ALTER TABLE ONLY tagsim.s5d79f62d_stats
    ADD CONSTRAINT s5d79f62d_stats_pkey PRIMARY KEY (chunk);
ALTER TABLE ONLY tagsim.s5d79f62d_tags
    ADD CONSTRAINT s5d79f62d_tags_pkey PRIMARY KEY (id);
ALTER TABLE ONLY tagsim.s9d3e911a_counts
    ADD CONSTRAINT s9d3e911a_counts_pkey PRIMARY KEY (up_to);
ALTER TABLE ONLY tagsim.s9d3e911a_items
    ADD CONSTRAINT s9d3e911a_items_pkey PRIMARY KEY (up_to);
ALTER TABLE ONLY tagsim.s9d3e911a_names
    ADD CONSTRAINT s9d3e911a_names_pkey PRIMARY KEY (chunk);
ALTER TABLE ONLY tagsim.s9d3e911a_stats
    ADD CONSTRAINT s9d3e911a_stats_pkey PRIMARY KEY (chunk);
ALTER TABLE ONLY tagsim.s9d3e911a_tags
    ADD CONSTRAINT s9d3e911a_tags_pkey PRIMARY KEY (id);
ALTER TABLE ONLY tagsim.sd6935258_counts
    ADD CONSTRAINT sd6935258_counts_pkey PRIMARY KEY (up_to);
ALTER TABLE ONLY tagsim.sd6935258_items
    ADD CONSTRAINT sd6935258_items_pkey PRIMARY KEY (up_to);
ALTER TABLE ONLY tagsim.sd6935258_names
    ADD CONSTRAINT sd6935258_names_pkey PRIMARY KEY (chunk);
ALTER TABLE ONLY tagsim.sd6935258_stats
    ADD CONSTRAINT sd6935258_stats_pkey PRIMARY KEY (chunk);
ALTER TABLE ONLY tagsim.sd6935258_tags
    ADD CONSTRAINT sd6935258_tags_pkey PRIMARY KEY (id);
ALTER TABLE ONLY tagsim.seb630f3e_counts
    ADD CONSTRAINT seb630f3e_counts_pkey PRIMARY KEY (up_to);
ALTER TABLE ONLY tagsim.seb630f3e_items
    ADD CONSTRAINT seb630f3e_items_pkey PRIMARY KEY (up_to);
ALTER TABLE ONLY tagsim.seb630f3e_names
    ADD CONSTRAINT seb630f3e_names_pkey PRIMARY KEY (chunk);
ALTER TABLE ONLY tagsim.seb630f3e_stats
    ADD CONSTRAINT seb630f3e_stats_pkey PRIMARY KEY (chunk);
ALTER TABLE ONLY tagsim.seb630f3e_tags
    ADD CONSTRAINT seb630f3e_tags_pkey PRIMARY KEY (id);
ALTER TABLE ONLY tagsim.see32a600_counts
    ADD CONSTRAINT see32a600_counts_pkey PRIMARY KEY (up_to);
ALTER TABLE ONLY tagsim.see32a600_items
    ADD CONSTRAINT see32a600_items_pkey PRIMARY KEY (up_to);
ALTER TABLE ONLY tagsim.see32a600_names
    ADD CONSTRAINT see32a600_names_pkey PRIMARY KEY (chunk);
ALTER TABLE ONLY tagsim.see32a600_stats
    ADD CONSTRAINT see32a600_stats_pkey PRIMARY KEY (chunk);
ALTER TABLE ONLY tagsim.see32a600_tags
    ADD CONSTRAINT see32a600_tags_pkey PRIMARY KEY (id);
CREATE INDEX s50385539_tags_tag_idx ON tagsim.s50385539_tags USING hash (tag);
CREATE INDEX s5d79f62d_tags_tag_idx ON tagsim.s5d79f62d_tags USING hash (tag);
CREATE INDEX s9d3e911a_tags_tag_idx ON tagsim.s9d3e911a_tags USING hash (tag);
CREATE INDEX sd6935258_tags_tag_idx ON tagsim.sd6935258_tags USING hash (tag);
CREATE INDEX seb630f3e_tags_tag_idx ON tagsim.seb630f3e_tags USING hash (tag);
CREATE INDEX see32a600_tags_tag_idx ON tagsim.see32a600_tags USING hash (tag);
CREATE TRIGGER tagsim_s5d79f62d_1_rows AFTER INSERT OR DELETE OR UPDATE ON public.baskets FOR EACH ROW EXECUTE FUNCTION tagsim.capture('s5d79f62d', '1');
ALTER TABLE public.baskets ENABLE ALWAYS TRIGGER tagsim_s5d79f62d_1_rows;
CREATE TRIGGER tagsim_s5d79f62d_1_truncate AFTER TRUNCATE ON public.baskets FOR EACH STATEMENT EXECUTE FUNCTION tagsim.capture('s5d79f62d', '1');
ALTER TABLE public.baskets ENABLE ALWAYS TRIGGER tagsim_s5d79f62d_1_truncate;
CREATE TRIGGER tagsim_s9d3e911a_1_rows AFTER INSERT OR DELETE OR UPDATE ON public.posts FOR EACH ROW EXECUTE FUNCTION tagsim.capture('s9d3e911a', '1');
ALTER TABLE public.posts ENABLE ALWAYS TRIGGER tagsim_s9d3e911a_1_rows;
CREATE TRIGGER tagsim_s9d3e911a_1_truncate AFTER TRUNCATE ON public.posts FOR EACH STATEMENT EXECUTE FUNCTION tagsim.capture('s9d3e911a', '1');
ALTER TABLE public.posts ENABLE ALWAYS TRIGGER tagsim_s9d3e911a_1_truncate;
CREATE TRIGGER tagsim_sd6935258_1_rows AFTER INSERT OR DELETE OR UPDATE ON public.high FOR EACH ROW EXECUTE FUNCTION tagsim.capture('sd6935258', '1');
ALTER TABLE public.high ENABLE ALWAYS TRIGGER tagsim_sd6935258_1_rows;
CREATE TRIGGER tagsim_sd6935258_1_rows AFTER INSERT OR DELETE OR UPDATE ON public.low FOR EACH ROW EXECUTE FUNCTION tagsim.capture('sd6935258', '1');
ALTER TABLE public.low ENABLE ALWAYS TRIGGER tagsim_sd6935258_1_rows;
CREATE TRIGGER tagsim_sd6935258_1_truncate AFTER TRUNCATE ON public.high FOR EACH STATEMENT EXECUTE FUNCTION tagsim.capture('sd6935258', '1');
ALTER TABLE public.high ENABLE ALWAYS TRIGGER tagsim_sd6935258_1_truncate;
CREATE TRIGGER tagsim_sd6935258_1_truncate AFTER TRUNCATE ON public.low FOR EACH STATEMENT EXECUTE FUNCTION tagsim.capture('sd6935258', '1');
ALTER TABLE public.low ENABLE ALWAYS TRIGGER tagsim_sd6935258_1_truncate;
CREATE TRIGGER tagsim_sd6935258_2_rows AFTER INSERT OR DELETE OR UPDATE ON public.hidden FOR EACH ROW EXECUTE FUNCTION tagsim.capture('sd6935258', '2');
ALTER TABLE public.hidden ENABLE ALWAYS TRIGGER tagsim_sd6935258_2_rows;
CREATE TRIGGER tagsim_sd6935258_2_truncate AFTER TRUNCATE ON public.hidden FOR EACH STATEMENT EXECUTE FUNCTION tagsim.capture('sd6935258', '2');
ALTER TABLE public.hidden ENABLE ALWAYS TRIGGER tagsim_sd6935258_2_truncate;
CREATE TRIGGER tagsim_seb630f3e_1_rows AFTER INSERT OR DELETE OR UPDATE ON public.high FOR EACH ROW EXECUTE FUNCTION tagsim.capture('seb630f3e', '1');
ALTER TABLE public.high ENABLE ALWAYS TRIGGER tagsim_seb630f3e_1_rows;
CREATE TRIGGER tagsim_seb630f3e_1_rows AFTER INSERT OR DELETE OR UPDATE ON public.low FOR EACH ROW EXECUTE FUNCTION tagsim.capture('seb630f3e', '1');
ALTER TABLE public.low ENABLE ALWAYS TRIGGER tagsim_seb630f3e_1_rows;
CREATE TRIGGER tagsim_seb630f3e_1_truncate AFTER TRUNCATE ON public.high FOR EACH STATEMENT EXECUTE FUNCTION tagsim.capture('seb630f3e', '1');
ALTER TABLE public.high ENABLE ALWAYS TRIGGER tagsim_seb630f3e_1_truncate;
CREATE TRIGGER tagsim_seb630f3e_1_truncate AFTER TRUNCATE ON public.low FOR EACH STATEMENT EXECUTE FUNCTION tagsim.capture('seb630f3e', '1');
ALTER TABLE public.low ENABLE ALWAYS TRIGGER tagsim_seb630f3e_1_truncate;
CREATE TRIGGER tagsim_see32a600_1_rows AFTER INSERT OR DELETE OR UPDATE ON public.high FOR EACH ROW EXECUTE FUNCTION tagsim.capture('see32a600', '1');
ALTER TABLE public.high ENABLE ALWAYS TRIGGER tagsim_see32a600_1_rows;
CREATE TRIGGER tagsim_see32a600_1_rows AFTER INSERT OR DELETE OR UPDATE ON public.low FOR EACH ROW EXECUTE FUNCTION tagsim.capture('see32a600', '1');
ALTER TABLE public.low ENABLE ALWAYS TRIGGER tagsim_see32a600_1_rows;
CREATE TRIGGER tagsim_see32a600_1_truncate AFTER TRUNCATE ON public.high FOR EACH STATEMENT EXECUTE FUNCTION tagsim.capture('see32a600', '1');
ALTER TABLE public.high ENABLE ALWAYS TRIGGER tagsim_see32a600_1_truncate;
CREATE TRIGGER tagsim_see32a600_1_truncate AFTER TRUNCATE ON public.low FOR EACH STATEMENT EXECUTE FUNCTION tagsim.capture('see32a600', '1');
ALTER TABLE public.low ENABLE ALWAYS TRIGGER tagsim_see32a600_1_truncate;
GRANT CREATE ON SCHEMA public TO app;
GRANT SELECT ON TABLE public.annotations TO backup;
GRANT SELECT ON TABLE public.archive TO backup;
GRANT SELECT ON TABLE public.baskets TO backup;
GRANT SELECT ON TABLE public.cosines TO guest;
GRANT SELECT ON TABLE public.best TO guest;
GRANT SELECT ON TABLE public.hidden TO backup;
GRANT SELECT ON TABLE public.high TO backup;
GRANT SELECT ON TABLE public.low TO backup;
GRANT SELECT ON TABLE public.noted TO backup;
GRANT SELECT ON TABLE public.posts TO backup;
GRANT SELECT ON TABLE public.sealed TO backup;
GRANT SELECT ON TABLE public.shown TO backup;
REFRESH MATERIALIZED VIEW tagsim.s50385539_definition;
REFRESH MATERIALIZED VIEW tagsim.s5d79f62d_definition;
REFRESH MATERIALIZED VIEW tagsim.s9d3e911a_definition;
REFRESH MATERIALIZED VIEW tagsim.sd6935258_definition;
REFRESH MATERIALIZED VIEW tagsim.seb630f3e_definition;
REFRESH MATERIALIZED VIEW tagsim.see32a600_definition;
