"""The functions and views that manage a space."""

from bench import database, datasets
from bench.markdown import Table
from bench.measure import timed
from bench.options import Options

# In this order, each on what the ones before it left.
STATEMENTS = {
    "create_space, build => false": "SELECT tagsim.create_space('cosines', 'annotations', 'item', 'tag', "
    "min_count => {min_count}, maintenance => 'manual', build => false)",
    "refresh, the first build": "SELECT tagsim.refresh('cosines')",
    "refresh, nothing queued": "SELECT tagsim.refresh('cosines')",
    "spaces": "SELECT * FROM tagsim.spaces",
    "progress": "SELECT * FROM tagsim.progress",
    "watch": "SELECT tagsim.watch('cosines', 'annotations', 'item')",
    "rebuild": "SELECT tagsim.rebuild('cosines')",
    "verify": "SELECT * FROM tagsim.verify('cosines')",
    "alter_space, maintenance": """SELECT tagsim.alter_space('cosines', '{{"maintenance": "none"}}')""",
    "alter_space, top_k": """SELECT tagsim.alter_space('cosines', '{{"top_k": 10}}')""",
    "drop_space": "SELECT tagsim.drop_space('cosines')",
}


def run(options: Options) -> None:
    columns = []
    for data in options.data:
        with database.scratch() as conn:
            data.load(conn)
            datasets.index_like_a_site(conn)
            database.settle(conn)
            columns.append([timed(conn, sql.format(min_count=data.min_count)) for sql in STATEMENTS.values()])
    table = Table("Managing a space", "One call each, in ms.", ["Call", *map(str, options.data)])
    for label, *seconds in zip(STATEMENTS, *columns, strict=True):
        table.row(label, *(f"{1000 * taken:,.1f}" for taken in seconds))
