\echo Use "CREATE EXTENSION tagsim" to load this file. \quit

CREATE SCHEMA tagsim;
COMMENT ON SCHEMA tagsim IS 'the functions of tagsim and the storage of its spaces';
GRANT USAGE ON SCHEMA tagsim TO PUBLIC;

