"""The matrix of shared items in SciPy, for the peer and the check."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

MAX_TAGS_PER_ITEM = 2500


def count(pairs: pa.Table, min_count: int, weighting: str = "count") -> tuple[pa.Array, sparse.csr_matrix]:
    """The vocabulary, and its matrix with a zero diagonal."""
    item, tag = (pc.dictionary_encode(column.combine_chunks()) for column in pairs.columns)
    # Boolean entries make a repeated pair count once.
    tagged = sparse.csr_matrix((np.ones(len(pairs), bool), (item.indices.to_numpy(), tag.indices.to_numpy())))
    if (oversized := np.diff(tagged.indptr) > MAX_TAGS_PER_ITEM).any():
        tagged = tagged[~oversized]
    vocabulary = np.flatnonzero(np.bincount(tagged.indices) >= min_count)
    tagged = tagged[:, vocabulary]
    tagged.data = tagged.data.astype(np.int32)
    shared = tagged.T.tocsr() @ tagged
    shared.setdiag(0)
    shared.eliminate_zeros()
    return tag.dictionary.take(vocabulary), weigh(shared) if weighting == "ppmi" else shared


def level(number: int) -> int:
    return (max(int(number), 1) ** 4).bit_length() - 1


def weigh(shared: sparse.csr_matrix) -> sparse.csr_matrix:
    sums = np.asarray(shared.sum(axis=1, dtype=np.int64)).ravel()
    of_rows = np.array([level(row) for row in sums], np.int16)
    of_counts = np.array([level(count) for count in range(shared.data.max(initial=0) + 1)], np.int16)
    of_tags = of_rows.repeat(np.diff(shared.indptr)) + of_rows[shared.indices]
    shared.data = np.maximum(of_counts[shared.data] + level(sums.sum()) - of_tags, 0)
    shared.eliminate_zeros()
    return shared
