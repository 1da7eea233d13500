-- Invented photos. Each has a theme and draws from its tags, the early ones more often.
-- "apple" and "jaguar" have two senses, and some tags have several spellings, written a/b/c.

-- Unlike random(), this gives the same sample on every PostgreSQL version.
CREATE FUNCTION pg_temp.chance(photo integer, choice text) RETURNS float8
RETURN ('x' || left(md5(photo || choice), 6))::bit(24)::integer / 2 ^ 24;

WITH themes (photos, tags) AS (VALUES
    (400, 'sunset/sunsets sky clouds sun dusk evening orange horizon silhouette twilight sundown'),
    (350, 'beach sea sand ocean waves coast summer surf shore island sun'),
    (300, 'waterfall/waterfalls/waterfal river water rocks stream cascade moss creek gorge forest'),
    (300, 'mountain/mountains snow hiking alps peak glacier summit trail valley clouds'),
    (350, 'city street architecture building/buildings night urban skyline bridge downtown skyscraper'),
    (250, 'fruit apple pear orchard harvest autumn plum cherry market cider orange'),
    (250, 'computer apple laptop macbook iphone keyboard desk ipad screen gadget'),
    (250, 'food dinner restaurant cooking pasta salad cheese bread wine lunch'),
    (250, 'flower/flowers garden macro spring rose tulip blossom petals bee cherry'),
    (200, 'wildlife zoo tiger lion leopard cheetah predator safari jaguar panther'),
    (250, 'car/cars porsche ferrari racing engine wheels vintage roadster chrome coupe'),
    (250, 'portrait face smile woman man eyes people studio family child'),
    (200, 'concert music live band guitar stage festival drums singer night')
), photos AS (
    SELECT (row_number() OVER (ORDER BY tags, copy))::integer AS photo, tags
    FROM themes, generate_series(1, photos) AS copy
)
INSERT INTO annotations
SELECT photo, spellings[1 + floor(cardinality(spellings) * pg_temp.chance(photo, 'spelling') ^ 2.5)]
FROM photos, string_to_table(tags, ' ') WITH ORDINALITY AS drawn (tag, place), string_to_array(tag, '/') AS spellings
WHERE pg_temp.chance(photo, tag) < 0.75 / sqrt(place)
UNION ALL
SELECT photo, tag
FROM photos, unnest('{travel,canon,nikon,holiday}'::text[]) AS tag
WHERE pg_temp.chance(photo, tag) < 0.04;
