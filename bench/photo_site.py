"""A photo site that receives uploads: real photos of its data set, held back from the first build."""

from bench import database
from bench.datasets import Dataset, index_like_a_site


class Site:
    def __init__(self, conn: database.Connection, data: Dataset, hold_back: int) -> None:
        """Loads annotations without the last `hold_back` photos, or without a tenth of all if that is fewer."""
        data.load(conn)
        conn.execute(
            f"""CREATE TABLE uploads AS
                WITH items AS (SELECT DISTINCT item FROM annotations),
                chosen AS (
                    SELECT item FROM items ORDER BY item DESC
                    LIMIT least({hold_back}, (SELECT count(*) / 10 + 1 FROM items))
                ),
                moved AS (DELETE FROM annotations WHERE item IN (TABLE chosen) RETURNING item, tag)
                SELECT row_number() OVER (ORDER BY item) - 1 AS number, array_agg(tag) AS tags
                FROM moved GROUP BY item"""
        )
        conn.execute("ALTER TABLE uploads ADD PRIMARY KEY (number)")
        index_like_a_site(conn)
        database.settle(conn)
        self.conn = conn
        self.held_back: int = database.value(conn, "SELECT count(*) FROM uploads")
        self.uploaded = 0
        self.last_item: int = database.value(conn, "SELECT coalesce(max(item), 0) FROM annotations")

    def upload(self, photos: int = 1) -> None:
        """Commits new items, in the data's own order. Once the photos held back are used up, they come round again."""
        self.conn.execute(
            """INSERT INTO annotations
               SELECT %s::bigint + step, unnest((SELECT tags FROM uploads WHERE number = mod(%s + step - 1, %s)))
               FROM generate_series(1, %s::bigint) AS step""",
            [self.last_item, self.uploaded, self.held_back, photos],
        )
        self.last_item += photos
        self.uploaded += photos

    def take_back_uploads(self) -> None:
        self.last_item -= self.uploaded
        self.uploaded = 0
        self.conn.execute("DELETE FROM annotations WHERE item > %s", [self.last_item])
        self.conn.execute("REINDEX TABLE annotations")
        database.settle(self.conn)
