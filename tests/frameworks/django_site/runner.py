from django.db import connection
from django.test.runner import DiscoverRunner
from gallery.tests import rows, wait_for


class Runner(DiscoverRunner):
    def teardown_databases(self, *args, **kwargs):
        """Makes sure that DROP DATABASE meets a worker."""
        rows("SELECT tagsim.alter_space('tag_cosines', '{\"top_k\": 5, \"build\": false}')")
        wait_for("SELECT worker_pid IS NOT NULL FROM tagsim.spaces WHERE space = 'tag_cosines'::regclass")
        connection.close()
        super().teardown_databases(*args, **kwargs)
