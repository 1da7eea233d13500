"""The fastest way that we know to the same indexed table without tagsim: Arrow, SciPy and a top-k sparse product."""

import json
import os
import subprocess
import sys
import time
from dataclasses import asdict
from functools import partial

import numpy as np
import pyarrow as pa
from scipy import sparse

from bench import arrow_copy, cooccurrence, database
from bench.measure import PeakMemory, Run
from bench.space import Space

LIBRARIES = ("similaripy", "sparse_dot_topn")
# Some machines set these to hold OpenBLAS to an older processor.
HANDICAPS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def environment() -> dict[str, str]:
    return {name: setting for name, setting in os.environ.items() if name not in HANDICAPS}


def measure(space: Space, library: str, threads: int) -> Run:
    """In a process of its own, whose memory is the peer's alone. Starting Python is not timed."""
    command = [sys.executable, "-m", "bench.peer", json.dumps(asdict(space)), library, str(threads)]
    child = subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE)
    with child, PeakMemory(child.pid) as memory:
        output, _ = child.communicate()
    if child.returncode:
        sys.exit(f"The peer failed with {library} (status {child.returncode}).")
    phases = json.loads(output)
    return Run(sum(phases.values()), phases, memory.megabytes)


def build(conn: database.Connection, space: Space, library: str, threads: int) -> dict[str, float]:
    """Writes the table peer_cosines. Returns the seconds of each phase."""
    assert space.top_k, "both libraries need a limit"
    limit = space.top_k + 1  # Each tag also finds itself.
    # Each process imports only its own library, before the clock starts.
    if library == "similaripy":
        from similaripy import dot_product

        product = partial(dot_product, k=limit, num_threads=threads, verbose=False, format_output="csr")
    else:
        from sparse_dot_topn import sp_matmul_topn

        product = partial(sp_matmul_topn, top_n=limit, n_threads=threads)
    pa.set_cpu_count(threads)

    clock = [time.perf_counter()]
    pairs = arrow_copy.read(conn, space.pairs)
    clock.append(time.perf_counter())
    tags, vectors = cooccurrence.count(pairs, space.min_count, space.weighting)
    del pairs
    scale_to_unit_length(vectors)
    clock.append(time.perf_counter())
    best = product(vectors, vectors.T.tocsr(), threshold=space.min_similarity) if vectors.nnz else vectors
    clock.append(time.perf_counter())
    store(conn, space, ranked(best, tags, space.top_k))
    clock.append(time.perf_counter())
    return dict(zip(("reading", "counting", "scoring", "writing"), np.diff(clock).tolist(), strict=True))


def scale_to_unit_length(vectors: sparse.csr_matrix) -> None:
    vectors.data = vectors.data.astype(np.float32)
    squares = sparse.csr_matrix((np.square(vectors.data), vectors.indices, vectors.indptr), vectors.shape)
    lengths = np.sqrt(squares @ np.ones(vectors.shape[1])).astype(np.float32)
    vectors.data /= lengths.repeat(np.diff(vectors.indptr))


def ranked(best: sparse.csr_matrix, tags: pa.Array, top_k: int) -> pa.Table:
    found = best.tocoo()
    others = np.flatnonzero((found.row != found.col) & (found.data > 0))
    # Scores lie in (0, 1], so one key sorts by tag and then by falling score.
    others = others[np.argsort(2.0 * found.row[others] - found.data[others].astype(np.float64), kind="stable")]
    tag = found.row[others]
    list_sizes = np.bincount(tag)
    rank = np.arange(1, len(tag) + 1) - (list_sizes.cumsum() - list_sizes)[tag]
    columns = [tags.take(tag), tags.take(found.col[others]), found.data[others], rank]
    return pa.table(columns, names=["tag", "similar_tag", "similarity", "rank"]).filter(rank <= top_k)


def store(conn: database.Connection, space: Space, lists: pa.Table) -> None:
    tag_type = arrow_copy.column_types(conn, space.pairs)["tag"]
    with conn.transaction():
        conn.execute(f"CREATE TABLE peer_cosines (tag {tag_type}, similar_tag {tag_type}, similarity real, rank int)")
        arrow_copy.write(conn, "peer_cosines", lists)
        conn.execute("CREATE INDEX ON peer_cosines (tag)")


if __name__ == "__main__":
    with database.connect() as connection:
        print(json.dumps(build(connection, Space(**json.loads(sys.argv[1])), sys.argv[2], int(sys.argv[3]))))
        connection.execute("DROP TABLE peer_cosines")
