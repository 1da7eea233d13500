import time

from django.contrib.contenttypes.models import ContentType
from django.core.management import call_command
from django.db import connection, transaction
from django.test import TestCase, TransactionTestCase
from taggit.models import Tag

from gallery.models import Label, Photo, Post


def rows(sql, *parameters):
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetchall() if cursor.description else None


def wait_for(condition):
    deadline = time.monotonic() + 30
    while rows(condition) != [(True,)]:
        assert time.monotonic() < deadline, (condition, rows("SELECT space, state, last_error FROM tagsim.spaces"))
        time.sleep(0.02)


def wait_for_worker():
    wait_for("SELECT bool_and(state = 'current') FROM tagsim.spaces")


def refresh():
    return rows("SELECT strategy FROM tagsim.refresh('tag_cosines')")[0][0]


def migrate(target):
    call_command("migrate", "gallery", target, verbosity=0)


def scope(model):
    return str(ContentType.objects.get_for_model(model).id)


def similar(model, tag):
    return rows("SELECT * FROM tagsim.similar_tags('tag_cosines', %s, scope => %s)", tag, scope(model))


def add_samples():
    """Photos and posts share their ids, and the tag sunset."""
    Photo.objects.create(id=1).tags.add("sunset", "beach")
    Photo.objects.create(id=2).tags.add("dusk", "beach")
    Post.objects.create(id=1).tags.add("sunset", "legacy")
    Post.objects.create(id=2).tags.add("retire", "legacy")
    for photo, word in [(1, "cat"), (1, "pet"), (2, "dog"), (2, "pet")]:
        Label.objects.create(photo_id=photo, word=word)


class InOneTransaction(TestCase):
    """The worker sees nothing of these tests, so they refresh."""

    @classmethod
    def setUpTestData(cls):
        add_samples()
        refresh()

    def test_models_that_share_an_id_stay_apart(self):
        self.assertEqual(similar(Photo, "sunset"), [("dusk", 1)])
        self.assertEqual(similar(Post, "sunset"), [("retire", 1)])
        self.assertEqual(similar(Post, "dusk"), [])

    def test_parameters_need_no_casts(self):
        photos = scope(Photo)
        items = rows("SELECT * FROM tagsim.similar_items('tag_cosines', %s, scope => %s)", 1, photos)
        self.assertEqual(items, [(2, 0.5)])
        tags = rows("SELECT * FROM tagsim.suggest_tags('tag_cosines', %s, scope => %s)", ["sunset"], photos)
        self.assertEqual(tags, [("beach", 1)])

    def test_an_id_gives_ids(self):
        ids = dict(Tag.objects.values_list("name", "id"))
        self.assertEqual(similar(Photo, ids["sunset"]), [(ids["dusk"], 1)])

    def test_a_renamed_tag_shows_with_no_work(self):
        Tag.objects.filter(name="dusk").update(name="twilight")
        self.assertEqual(similar(Photo, "sunset"), [("twilight", 1)])
        self.assertEqual(refresh(), "none")

    def test_a_deleted_photo_leaves_the_post_of_its_id(self):
        Photo.objects.get(id=2).delete()
        refresh()
        self.assertEqual(similar(Photo, "sunset"), [])
        self.assertEqual(similar(Post, "sunset"), [("retire", 1)])


class WithTheWorker(TransactionTestCase):
    def setUp(self):
        add_samples()
        wait_for_worker()

    def test_a_new_tag_arrives_with_no_rebuild(self):
        rebuilds = "SELECT last_rebuild FROM tagsim.spaces ORDER BY space"
        before = rows(rebuilds)
        Photo.objects.get(id=2).tags.set(["evening", "beach"])
        wait_for_worker()
        self.assertEqual(similar(Photo, "sunset"), [("evening", 1)])
        self.assertEqual(rows(rebuilds), before)

    def test_flush_empties_the_spaces(self):
        self.assertEqual(rows("SELECT count(*) FROM tag_cosines"), [(4,)])
        call_command("flush", interactive=False, verbosity=0)
        wait_for_worker()
        self.assertEqual(rows("SELECT count(*) FROM tag_cosines"), [(0,)])


class Migrations(TransactionTestCase):
    def setUp(self):
        self.addCleanup(migrate, "0004")

    def assert_reporter_reads(self):
        photos = scope(Photo)
        with transaction.atomic():
            rows("SET LOCAL ROLE reporter")
            tags = rows("SELECT * FROM tagsim.similar_tags('tag_cosines', 'sunset', scope => %s)", photos)
            self.assertEqual(tags, [("dusk", 1)])
            self.assertEqual(rows("SELECT similar_tag FROM label_cosines WHERE tag = 'cat'"), [("dog",)])

    def test_new_types_keep_the_answers_options_and_grants(self):
        migrate("0001")
        add_samples()
        migrate("0002")
        rows("GRANT SELECT ON tag_cosines, label_cosines, taggit_tag TO reporter")
        for target in ["0003", "0004", "0002", "0004"]:
            migrate(target)
            self.assert_reporter_reads()
            wait_for_worker()
            self.assert_reporter_reads()
        self.assertEqual(rows("SELECT min_count FROM tagsim.spaces"), [(1,), (1,)])

        big, long = 2**40, "x" * 300
        Photo.objects.create(id=big)
        rows("INSERT INTO taggit_tag VALUES (%s, %s, 'long')", big, long[:200])
        rows(
            "INSERT INTO taggit_taggeditem (content_type_id, object_id, tag_id) "
            "SELECT %s, %s, id FROM taggit_tag WHERE slug IN ('beach', 'long')",
            scope(Photo),
            big,
        )
        Label.objects.bulk_create(Label(photo_id=big, word=word) for word in ["pet", long])
        wait_for_worker()
        self.assertEqual(similar(Photo, "sunset"), [("dusk", 1), (long[:200], 1)])
        words = rows("SELECT similar_tag FROM label_cosines WHERE tag = 'cat' ORDER BY rank")
        self.assertEqual(words, [("dog",), (long,)])
        self.assertEqual(rows("SELECT problem FROM tagsim.spaces, tagsim.verify(space)"), [])

    def test_the_reverse_leaves_nothing(self):
        add_samples()
        migrate("0001")
        self.assertEqual(rows("SELECT space FROM tagsim.spaces"), [])
        self.assertEqual(rows("SELECT tgname FROM pg_trigger WHERE NOT tgisinternal"), [])
