"""A photo site that receives uploads: real photos of its data set, held back from the first build."""

from bench import database
from bench.datasets import Dataset, index_like_a_site


class Site:
    def __init__(self, conn: database.Connection, data: Dataset, hold_back: int) -> None:
        """Loads annotations without `hold_back` random photos, or without a tenth of all if that is fewer."""
        data.load(conn)
        conn.execute("SELECT setseed(0)")
        conn.execute(
            f"""CREATE TABLE uploads AS
                WITH items AS (SELECT DISTINCT item FROM annotations),
                chosen AS (
                    SELECT item FROM items ORDER BY random()
                    LIMIT least({hold_back}, (SELECT count(*) / 10 + 1 FROM items))
                ),
                moved AS (DELETE FROM annotations WHERE item IN (TABLE chosen) RETURNING item, tag)
                SELECT row_number() OVER (ORDER BY random()) - 1 AS number, array_agg(tag) AS tags
                FROM moved GROUP BY item"""
        )
        conn.execute("ALTER TABLE uploads ADD PRIMARY KEY (number)")
        index_like_a_site(conn)
        database.settle(conn)
        self.conn = conn
        self.held_back: int = database.value(conn, "SELECT count(*) FROM uploads")
        self.last_item: int = database.value(conn, "SELECT coalesce(max(item), 0) FROM annotations")

    def upload(self, photos: int = 1) -> None:
        """Commits new items. Once the photos held back are used up, they come round again."""
        self.conn.execute(
            """INSERT INTO annotations
               SELECT item, unnest((SELECT tags FROM uploads WHERE number = mod(item, %s)))
               FROM generate_series(%s::bigint, %s::bigint) AS item""",
            [self.held_back, self.last_item + 1, self.last_item + photos],
        )
        self.last_item += photos
