-- Builds a space on annotations, shows some lists, then adds photos and shows a list follow.
-- The psql variables examples, newcomer and model choose the tags; without them, popular ones are taken.
-- with_users is set if annotations has the column user_id.

\if :{?with_users}
    \set user_argument ', user_column => ''user_id'''
    \set and_user ', user_id'
    \set enough 'tags that at least 5 people use.'
\else
    \set user_argument ''
    \set and_user ''
    \set enough 'tags that are on at least 5 items.'
\endif

\set ECHO queries
CREATE EXTENSION tagsim;
SELECT tagsim.create_space('tag_cosines', 'annotations', 'photo_id', 'tag':user_argument);
\set ECHO none

SELECT NOT EXISTS (SELECT FROM tag_cosines) AS no_lists \gset
\if :no_lists
    \echo 'No tags are similar. That takes items with several tags, and' :enough
    \quit
\endif

\if :{?examples}
\else
    CREATE TEMP TABLE popular AS
    SELECT tag, count(*) AS uses FROM annotations
    WHERE tag IN (SELECT tag FROM tag_cosines WHERE rank = 1)
    GROUP BY tag ORDER BY uses DESC, tag LIMIT 100;

    SELECT ARRAY(SELECT tag FROM popular ORDER BY uses DESC, tag LIMIT 10) AS examples,
           (SELECT tag FROM popular ORDER BY uses, tag LIMIT 1) AS newcomer \gset
    SELECT tag AS model FROM popular
    ORDER BY tag = :'newcomer', tagsim.similarity('tag_cosines', tag, :'newcomer'::text), tag LIMIT 1 \gset
\endif

\set ECHO queries
SELECT tag, string_agg(similar_tag, ', ' ORDER BY rank) AS most_similar
FROM tag_cosines WHERE tag = ANY (:'examples') AND rank <= 8 GROUP BY tag;
\set ECHO none

\echo 'Counts make popular tags look alike. For a tag page, weigh them by PPMI:'
SELECT tag AS popular FROM tagsim.tags('tag_cosines') WHERE tag = ANY (:'examples') LIMIT 1 \gset
\set ECHO queries
SELECT tagsim.create_space('weighted', 'annotations', 'photo_id', 'tag', weighting => 'ppmi', maintenance => 'none':user_argument);
SELECT rank, c.similar_tag AS by_count, w.similar_tag AS by_ppmi
FROM tag_cosines c JOIN weighted w USING (tag, rank) WHERE tag = :'popular' AND rank <= 8 ORDER BY rank;
SELECT tagsim.drop_space('weighted');
SELECT * FROM tagsim.similar_tags('tag_cosines', :'newcomer', 5);
\set ECHO none

\echo 'Now people start to use' :'newcomer' 'the way they use' :'model'
\set ECHO queries
INSERT INTO annotations
SELECT 'new ' || photo_id, CASE tag WHEN :'model' THEN :'newcomer' ELSE tag END:and_user
FROM annotations WHERE photo_id IN (SELECT photo_id FROM annotations WHERE tag = :'model' LIMIT 5000);
\set ECHO none

\echo
\echo 'Waiting for the background worker...'
DO $$
DECLARE
    deadline constant timestamptz := clock_timestamp() + interval '2 minutes';
BEGIN
    WHILE (SELECT state <> 'current' FROM tagsim.spaces) LOOP
        IF clock_timestamp() > deadline THEN
            RAISE 'the worker did not apply the new photos: %', (SELECT concat_ws(', ', state, last_error) FROM tagsim.spaces);
        END IF;
        COMMIT;
        PERFORM pg_sleep(0.1);
    END LOOP;
END $$;

\set ECHO queries
SELECT * FROM tagsim.similar_tags('tag_cosines', :'newcomer', 5);
