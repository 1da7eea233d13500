"""Compares a space's lists with SciPy's, bit for bit and tie for tie."""

import sys

import numpy as np
import pyarrow.compute as pc

from bench import arrow_copy, cooccurrence
from bench.database import Connection
from bench.space import Space

SAMPLE = 100


def verify(conn: Connection) -> None:
    """Also while lists wait, and for the stored counts, which no list shows."""
    if problems := conn.execute("SELECT * FROM tagsim.verify('cosines') LIMIT 3").fetchall():
        sys.exit(f"verify found {problems}")


def check(conn: Connection, space: Space) -> str:
    """Exits at the first difference, or describes the matrix.

    It takes the longest vectors, which rounding hurts most, and random ones.
    """
    tags, vectors = cooccurrence.count(arrow_copy.read(conn, space.pairs), space.min_count, space.weighting)
    vectors = vectors.astype(np.int64)
    squares = np.asarray(vectors.multiply(vectors).sum(axis=1), np.float64).ravel()
    names, tie_order = tags.to_pylist(), pc.rank(tags).to_numpy()
    sample = {*np.argsort(-squares)[: SAMPLE // 10], *np.random.default_rng(0).permutation(len(names))[:SAMPLE]}

    for row in sample:
        dots = vectors @ vectors[row].toarray().ravel()
        dots[row] = 0
        scores = (dots / np.sqrt(np.maximum(squares * squares[row], 1))).astype(np.float32).astype(np.float64)
        eligible = np.flatnonzero((scores > 0) & (scores >= space.min_similarity))
        best = eligible[np.lexsort((tie_order[eligible], -scores[eligible]))][: space.top_k]
        expected = [(rank, str(names[other]), float(scores[other])) for rank, other in enumerate(best, 1)]
        found = conn.execute(
            "SELECT rank, similar_tag::text, similarity::float8 FROM cosines WHERE tag = %s ORDER BY rank", [names[row]]
        ).fetchall()
        if found != expected:
            sys.exit(
                f"The list of {names[row]!r} is wrong. As (rank, tag, similarity), it has "
                f"{sorted({*found} - {*expected})[:3]} and lacks {sorted({*expected} - {*found})[:3]}."
            )
    return f"{vectors.nnz:,} entries, with counts up to {vectors.max():,} and squared lengths up to {squares.max():.1e}"
