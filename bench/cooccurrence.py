"""The matrix of shared items in SciPy, for the peer and the check."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

MAX_TAGS_PER_ITEM = 2500


def count(pairs: pa.Table, min_count: int) -> tuple[pa.Array, sparse.csr_matrix]:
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
    return tag.dictionary.take(vocabulary), shared
