"""What people call their columns."""

import re

TAG = re.compile(r"((hash)?tag|label|keyword|genre|subject|topic|categor(y|ie))s?( ?(id|name|value|list|string)s?)?")
USER = re.compile(r"(user|tagger|owner|annotator)s?( ?(id|name))?|uid")
ITEM = re.compile(
    r"(.* )?id|(item|photo|image|file|movie|artist|track|book|post|question|article|doc|document|product|resource|url)"
    r"s?( ?(id|name))?"
)
TIME = re.compile(r"(.* )?(time ?stamp|time|date|day|month|year|at)")


def is_named(kind: re.Pattern[str], name: str) -> bool:
    """Takes movieId, movie_id and Movie ID alike."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name)
    return bool(kind.fullmatch(words.strip().lower()))
