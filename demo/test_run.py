"""Runs the demo as `make demo` does. Needs the server of scripts/with-cluster.sh."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path


class Demo(unittest.TestCase):
    def run_demo(self, data: str = "", **variables: str) -> str:
        self.assertIn("TAGSIM_THROWAWAY", os.environ, "run this through make test-demo")
        database = self.id().rpartition(".")[2]
        subprocess.run(["createdb", database], check=True)
        unset = dict.fromkeys(["ITEM", "TAG", "USERS", "SPLIT", "PSQL"], "")
        environment = os.environ | unset | variables | {"PGDATABASE": database, "DATA": data}
        demo = subprocess.run(Path(__file__).with_name("run.sh"), env=environment, capture_output=True, text=True)
        self.assertEqual(demo.returncode, 0, demo.stderr)
        return demo.stdout

    def run_demo_on(self, pairs: str, **variables: str) -> str:
        with tempfile.NamedTemporaryFile("w", suffix=" (copy).csv") as file:
            print(pairs, file=file, flush=True)
            return self.run_demo(file.name, **variables)

    def test_the_worker_moves_jaguar_from_cats_to_cars(self) -> None:
        _, before, after = self.run_demo().split("tagsim.similar_tags")
        self.assertRegex(before, r"\n (lion|tiger|leopard|cheetah|panther) ")
        self.assertRegex(after, r"\n porsche ")

    def test_a_file_gives_lists_of_its_own_tags(self) -> None:
        pairs = "".join(f"{item},pet\n{item},{'cat' if item % 2 else 'dog'}\n" for item in range(10))
        self.assertRegex(self.run_demo_on(pairs), r"cat +\| dog")

    def test_cells_are_split(self) -> None:
        rows = "".join(f"{item},pet {'cat' if item % 2 else 'dog'}\n" for item in range(10))
        self.assertRegex(self.run_demo_on("image_name,tags\n" + rows, SPLIT="space"), r"cat +\| dog")

    def test_users_reach_the_space_and_the_new_rows(self) -> None:
        rows = "".join(f"u{item},{item},pet|{'cat' if item % 2 else 'dog'}\n" for item in range(10))
        output = self.run_demo_on("who,photo,tags\n" + rows, USERS="who", SPLIT="|")
        self.assertIn("user_column => 'user_id'", output)
        self.assertIn("END, user_id", output)
        self.assertRegex(output, r"cat +\| dog")

    def test_one_person_is_too_few_for_lists(self) -> None:
        rows = "".join(f"{item},pet|{'cat' if item % 2 else 'dog'},ann\n" for item in range(10))
        self.assertIn("at least 5 people", self.run_demo_on(rows, ITEM="1", TAG="2", USERS="3", SPLIT="|"))

    def test_a_file_too_small_for_lists_is_explained(self) -> None:
        self.assertIn("No tags are similar", self.run_demo_on("1,cat"))
