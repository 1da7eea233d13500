"""How well the answers agree with people's judgements, which the caller supplies."""

import gzip
from pathlib import Path
from statistics import mean

import numpy as np
from scipy.stats import spearmanr

from bench import database
from bench.datasets import Dataset
from bench.markdown import Table
from bench.options import Options
from bench.space import Space

PAGE = 20
SIMILARITY = "SELECT tagsim.similarity('cosines', %s::text, %s::text)"
# The items that were judged are those with the concept as a tag.
RANKING = """
SELECT relevant::integer, (SELECT count(*) FROM annotations a WHERE a.item = j.item)
FROM tagsim.search('cosines', ARRAY[%(concept)s::text], NULL) WITH ORDINALITY s
JOIN judged j ON j.item::text = s.item AND concept = %(concept)s ORDER BY ordinality
"""


def run(options: Options) -> None:
    if options.word_pairs:
        report_word_pairs(options.data, options.word_pairs)
    if options.relevance:
        for data in options.data:
            report_search(data, options.relevance, options.users)


def rows(path: Path) -> list[list[str]]:
    with gzip.open(path, "rt") as lines:
        return [line.rstrip("\n").split("\t") for line in lines]


def load(conn: database.Connection, table: str, columns: str, path: Path) -> None:
    conn.execute(f"CREATE TABLE {table} ({columns})")
    with conn.cursor().copy(f"COPY {table} FROM STDIN") as copy:
        for row in rows(path):
            copy.write_row(row)


def report_word_pairs(sets: list[Dataset], path: Path) -> None:
    table = Table(
        "Similar tags",
        "The rank correlation with people's scores, over the pairs that the vocabulary holds. Tags are in lower case.",
        ["Data", "Pairs", "Counts", "PPMI"],
    )
    for data in sets:
        with database.scratch() as conn:
            data.load(conn)
            conn.execute("UPDATE annotations SET tag = lower(tag)")
            correlations = []
            for weighting in ("count", "ppmi"):
                Space(data.min_count, weighting=weighting).create(conn, "none")
                scored = [(database.value(conn, SIMILARITY, [a, b]), float(score)) for a, b, score in rows(path)]
                known = [pair for pair in scored if pair[0] is not None]
                correlations.append(f"{spearmanr(known).statistic:.2f}" if len(known) > 2 else "")
            table.row(data, len(known), *correlations)


def report_search(data: Dataset, relevance: Path, users: Path | None) -> None:
    table = Table(
        f"Search in {data}",
        "Means over the concepts, among the judged items that search finds.",
        ["Counting", "Items found", "Average precision", f"Precision at {PAGE}", "Of those, with one tag"],
    )
    with database.scratch() as conn:
        data.load(conn)
        load(conn, "judged", "concept text, item bigint, relevant boolean", relevance)
        conn.execute("CREATE INDEX ON annotations (item); ANALYZE")
        spaces = {"Items": Space(data.min_count)}
        if users:
            load(conn, "users", "item bigint, who bigint", users)
            conn.execute("CREATE TABLE posts AS SELECT * FROM annotations JOIN users USING (item)")
            spaces["Users"] = Space(data.min_count, source="posts", more="user_column => 'who'")
        concepts = [concept for (concept,) in conn.execute("SELECT DISTINCT concept FROM judged")]
        for name, space in spaces.items():
            space.create(conn, "none")
            found, *shares = (mean(column) for column in zip(*(judge(conn, it) for it in concepts), strict=True))
            table.row(name, f"{found:.0f}", *(f"{share:.3f}" for share in shares))


def judge(conn: database.Connection, concept: str) -> list[float]:
    relevant, tags = np.array(conn.execute(RANKING, {"concept": concept}).fetchall(), float).T
    precision = relevant.cumsum() / np.arange(1, len(relevant) + 1)
    return [len(relevant), precision[relevant > 0].mean(), relevant[:PAGE].mean(), (tags[:PAGE] == 1).mean()]
