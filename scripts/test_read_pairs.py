"""Files as people save them give the pairs of a clean file, or a message that names the cause."""

import gzip
import io
import os
import subprocess
import tempfile
import unittest
from contextlib import redirect_stderr
from pathlib import Path

from scripts.read_pairs import Pair, UnreadableFile, read_pairs

CLEAN = "1,café\n2,new york\n"
PAIRS = [("1", "café"), ("2", "new york")]
SPLIT_PAIRS = [("1", "sea"), ("1", "sun"), ("2", "sea")]


def read(content: str | bytes, name: str = "pairs.csv", **choices: str) -> list[Pair]:
    with tempfile.TemporaryDirectory() as directory, redirect_stderr(io.StringIO()):
        path = Path(directory, name)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_pairs(path, **choices))


class ReadPairs(unittest.TestCase):
    def test_other_ways_to_save_give_the_same_pairs(self) -> None:
        for content in [
            "\ufeff" + CLEAN,
            CLEAN.replace("\n", "\r\n"),
            CLEAN.replace(",", "\t"),
            CLEAN.replace(",", ";"),
            "My photos,\nphoto,keyword\n" + CLEAN,
            "My photos\n" + CLEAN,
            '"Best" photos\n# saved in 2020, by me\nphoto,tag\n' + CLEAN,
            "# photo,tag\n" + CLEAN,
            "item,tag\n1,café\nitem,tag\n# more\n2,new york",
            'userId,movieId,tag,timestamp\n7,1,café,99\n8,2,"new york",99',
            "userID\tartistID\ttagID\tday\n7\t1\tcafé\t1\n7\t2\tnew york\t1",
            'id,note,tag\n1,"a, b\nc",café\n2,,new york',
            "Tag,Photo\ncafé,1\nnew york,2",
            '\n"1", "cafe\u0301" \n \n2, new york ,\n3,\n4,\\N\n,\n',
        ]:
            with self.subTest(content):
                self.assertEqual(read(content), PAIRS)

    def test_gzip_is_unpacked(self) -> None:
        self.assertEqual(read(gzip.compress(CLEAN.encode()), "pairs.csv.GZ"), read(CLEAN))

    def test_a_first_line_of_words_is_data(self) -> None:
        self.assertEqual(read("ann\trock, pop\nbob\tjazz"), [("ann", "rock, pop"), ("bob", "jazz")])
        self.assertEqual(read("cover,sea\n2,sea"), [("cover", "sea"), ("2", "sea")])

    def test_a_refusal_names_the_cause(self) -> None:
        causes: dict[str | bytes, str] = {
            CLEAN.encode("cp1252"): "not UTF-8",
            "PK\3\4\0\0": "not text",
            "1,sea,ann\n2,sun,bob": "(?s)2  'sea', 'sun'.*ITEM=1 TAG=2$",
            "id,photo_id,tag\n1,2,sea": "(?s)cannot tell.*2  photo_id",
            "title,channel_id,tag\nx,2,sea": "cannot tell",
            "a b c\nd\ne f g\nh i j k": "ITEM=line SPLIT=space$",
            CLEAN + '3,"sea': "line 3.*quoting",
            CLEAN + "3,sea,sand": "line 3.*found 3",
            '1,"sea\n2,sand"\n': "line 1.*quoting",
            "item,tag\n": "no line has both",
        }
        for content, cause in causes.items():
            with self.subTest(content), self.assertRaisesRegex(UnreadableFile, cause):
                read(content)

    def test_utf_16_is_read(self) -> None:
        self.assertEqual(read(CLEAN.replace(",", "\t").encode("utf-16")), PAIRS)

    def test_quotes_and_hashes_in_a_dump_are_kept(self) -> None:
        self.assertEqual(read('#1\t"al" y\n#1\t"7\n#1\tc#'), [("#1", '"al" y'), ("#1", '"7'), ("#1", "c#")])

    def test_columns_are_picked_by_name_or_number(self) -> None:
        self.assertEqual(read("a,b,c\nsea,ann,x", item="C", tag="1", users="b"), [("x", "sea", "ann")])
        self.assertEqual(read("7::1::sea::99", item="2", tag="3", users="1"), [("1", "sea", "7")])
        for tag, cause in {"3": "not a column", "label": "not a column", "1": "different columns"}.items():
            with self.subTest(tag), self.assertRaisesRegex(UnreadableFile, cause):
                read(CLEAN, item="1", tag=tag)

    def test_cells_of_several_tags_need_split(self) -> None:
        for split, (both, one) in {
            "space": ("sea sun", "sea"),
            "|": ("sea|sun", "sea"),
            ";": ("sea; sun", "sea"),
            "><": ("<sea><sun>", "<sea>"),
            ",": ("\"['sea', 'sun']\"", "['sea']"),
        }.items():
            with self.subTest(split):
                content = f"image_name,tags\n1,{both}\n2,{one}\n"
                self.assertEqual(read(content, split=split), SPLIT_PAIRS)
                self.assertEqual(len(read(content, split="none")), 2)
                with self.assertRaisesRegex(UnreadableFile, f"(?s)SPLIT='?[{split}]+'?\n.*SPLIT=none"):
                    read(content)

    def test_phrases_in_a_file_sorted_by_tag_stay_whole(self) -> None:
        pairs = [(str(item), tag) for tag in ("hard rock", "rock", "soft rock") for item in range(3000)]
        self.assertEqual(read("\n".join(map(",".join, pairs))), pairs)

    def test_a_line_can_be_an_item(self) -> None:
        self.assertEqual(read("sea  sun\nsea\n# end", item="line", split="space"), SPLIT_PAIRS)
        self.assertEqual(read('sea,"sun"\nsea,', item="line", split=","), SPLIT_PAIRS)
        self.assertEqual(read("text,tags\nhi,a b", item="line", split="space"), [("2", "a"), ("2", "b")])

    def test_the_suggested_command_survives_the_shell_and_make(self) -> None:
        name, column = "it's $HOME $(x #1.csv", 'price "$5"'
        with self.assertRaises(UnreadableFile) as refusal:
            read(f"{column},b,tags\n1,2,sea|sun", name, split="|")
        arguments = str(refusal.exception).rpartition("make demo")[2]
        printed = subprocess.check_output(
            f"make -s --eval 'show: ; @printenv DATA ITEM TAG SPLIT' show {arguments}",
            shell=True,
            cwd=Path(__file__).parents[1],
            env={"PATH": os.environ["PATH"]},
            text=True,
        )
        self.assertEqual(printed.rpartition("/")[2].splitlines(), [name, column, "tags", "|"])
