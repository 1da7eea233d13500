"""Files as people save them give the pairs of a clean file, or a message that names the cause."""

import gzip
import io
import tempfile
import unittest
from contextlib import redirect_stderr
from pathlib import Path

from scripts.read_pairs import Pair, UnreadableFile, read_pairs

CLEAN = "1,café\n2,new york\n"


def read(content: str | bytes, name: str = "pairs.csv") -> list[Pair]:
    with tempfile.TemporaryDirectory() as directory, redirect_stderr(io.StringIO()):
        path = Path(directory, name)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_pairs(path))


class ReadPairs(unittest.TestCase):
    def test_other_ways_to_save_give_the_same_pairs(self) -> None:
        for content in [
            "\ufeff" + CLEAN,
            CLEAN.replace("\n", "\r\n"),
            CLEAN.replace(",", "\t"),
            CLEAN.replace(",", ";"),
            "My photos,\nphoto,keyword\n" + CLEAN,
            "Tag,Photo\ncafé,1\nnew york,2",
            '\n"1", "cafe\u0301" \n \n2, new york ,\n3,\n4,\\N\n,\n',
        ]:
            with self.subTest(content):
                self.assertEqual(read(content), [("1", "café"), ("2", "new york")])

    def test_gzip_is_unpacked(self) -> None:
        self.assertEqual(read(gzip.compress(CLEAN.encode()), "pairs.csv.GZ"), read(CLEAN))

    def test_a_first_line_of_words_is_data(self) -> None:
        self.assertEqual(read("ann\trock, pop\nbob\tjazz"), [("ann", "rock, pop"), ("bob", "jazz")])

    def test_a_refusal_names_the_cause(self) -> None:
        causes: dict[str | bytes, str] = {
            CLEAN.encode("utf-16"): "not UTF-8",
            CLEAN.encode("cp1252"): "not UTF-8",
            "1,sea".encode("utf-16-le"): "UTF-16",
            "My photos\n" + CLEAN: "line 1.*found 1",
            CLEAN + "3,sea,sand": "line 3.*found 3",
            '1,"sea\n2,sand"\n': "line 1.*quoting",
            "item,tag\n": "no line has both",
        }
        for content, cause in causes.items():
            with self.subTest(content), self.assertRaisesRegex(UnreadableFile, cause):
                read(content)
