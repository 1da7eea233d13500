"""Synthetic photo tags: popular tags link everything, and topics make some tags alike."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

MEAN_TAGS_PER_PHOTO = 4
MOST_TAGS_PER_PHOTO = 75
TAGS_PER_TOPIC = 200
VOCABULARY_PER_TOPIC = 25
ON_TOPIC_SHARE = 0.65
PHOTOS_PER_BATCH = 500_000


def skewed_ranks(rng: np.random.Generator, count: int, ranks: int, head: int) -> NDArray[np.int64]:
    """Rank r has a probability of about 1 / (r + head), the Zipf-Mandelbrot law."""
    log_uniform = np.exp(rng.uniform(np.log(head), np.log(head + ranks), count))
    return np.clip(log_uniform.astype(np.int64) - head, 0, ranks - 1)


def annotations(photos: int, tags: int) -> Iterator[pa.Table]:
    """Batches of (item, tag), the same on every call. Items count from 1, and a pair may repeat."""
    rng = np.random.default_rng(1)
    names = pa.array(np.char.add("tag", rng.permutation(tags).astype(str)))
    topics = max(1, tags // VOCABULARY_PER_TOPIC)
    members = skewed_ranks(rng, topics * TAGS_PER_TOPIC, tags, head=300)

    for done in range(0, photos, PHOTOS_PER_BATCH):
        items = np.arange(done, min(done + PHOTOS_PER_BATCH, photos)) + 1
        sizes = rng.geometric(1 / MEAN_TAGS_PER_PHOTO, len(items)).clip(max=MOST_TAGS_PER_PHOTO)
        topic = skewed_ranks(rng, len(items), topics, head=20).repeat(sizes)
        rows = len(topic)
        drawn = members[topic * TAGS_PER_TOPIC + skewed_ranks(rng, rows, TAGS_PER_TOPIC, head=3)]
        strays = np.flatnonzero(rng.random(rows) >= ON_TOPIC_SHARE)
        drawn[strays] = skewed_ranks(rng, len(strays), tags, head=10)
        yield pa.table({"item": items.repeat(sizes), "tag": names.take(drawn)})
