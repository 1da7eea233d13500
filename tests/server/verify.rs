//! Other tests take no rows from `verify` as proof, so it has to report damage to any part that an answer rests on.
//!
//! All damage is by UPDATE or DELETE, because an INSERT into storage counts as a restore.

use crate::harness::{Fleet, Session, Space, Spec, annotate, empty_site, photo, site, tag_numbers};

/// Each table of a space, with the column that tells its rows apart and the other columns.
const PARTS: [(&str, &str, &str); 6] = [
    ("tags", "id", "tag, similar_tags, similarities, spare"),
    ("names", "chunk", "tags"),
    ("stats", "chunk", "packed"),
    ("counts", "up_to", "packed"),
    ("items", "up_to", "items, packed"),
    ("state", "format", "state"),
];

/// Has several rows in each table, a skipped item, a tag outside the vocabulary and two tags with empty lists.
fn sample() -> Space {
    let db = empty_site(&[]);
    db.run(&format!("INSERT INTO annotations SELECT 2 * item, 't' || n FROM ({}) s", tag_numbers(0..800, 4, 160)));
    db.run(&[photo(1, "t0 t1 t2 t3 t4 t5 t6"), photo(3, "t1 rare")].join(";"));
    db.run("INSERT INTO annotations VALUES (5, 'alone'), (7, 'alone'), (9, 'apart'), (11, 'apart')");
    Spec { min_count: 2, max_tags_per_item: 6, ..Spec::MANUAL }.create(&db)
}

/// Gathers what `verify` lets through, so that one run shows all of it.
#[derive(Default)]
struct Misses(Vec<String>);

impl Misses {
    /// Asks `verify` about a damaged space, and then demands that a rebuild mends it.
    fn check(&mut self, space: &Space, damage: &str) {
        println!("{damage}");
        // A new connection remembers nothing from before the damage.
        let space = space.on(&space.db.another());
        match space.db.attempt("SELECT FROM tagsim.verify('cosines')") {
            Ok(rows) if rows.is_empty() => self.0.push(format!("{damage}: no row")),
            Ok(_) => (),
            Err(error) => self.0.push(format!("{damage}: {}", error.as_db_error().expect("the connection lasts"))),
        }
        space.rebuild();
        space.assert_equals_fresh_build();
    }

    #[track_caller]
    fn assert_none(self) {
        assert!(self.0.is_empty(), "verify did not report:\n{}", self.0.join("\n"));
    }
}

/// Runs a statement, in which `$` stands for one of the space's tables, and demands that it changes that table.
#[track_caller]
fn edit(space: &Space, part: &str, statement: &str) {
    let table = space.storage(part);
    let digest = format!("SELECT md5(string_agg(t::text, ' ' ORDER BY t::text)) FROM {table} t");
    let before = space.db.text(&digest);
    space.db.run(&statement.replace('$', &table));
    assert_ne!(space.db.text(&digest), before, "{statement}\nchanged nothing");
}

/// Tries each damage, as a description and a statement, on one table of the sample.
#[track_caller]
fn assert_reported(part: &str, damages: &[(&str, &str)]) {
    let (space, mut misses) = (sample(), Misses::default());
    space.assert_verified();
    for (damage, statement) in damages {
        edit(&space, part, statement);
        misses.check(&space, damage);
    }
    misses.assert_none();
}

/// Sets columns in the row of one tag with a full list.
fn set_list(columns: &str) -> String {
    format!("UPDATE $ SET {columns} WHERE tag = 't3'")
}

/// Flips the lowest bit of a byte of `packed`, in the row with the lowest key.
fn flip(key: &str, place: &str) -> String {
    format!(
        "UPDATE $ SET packed = set_byte(packed, {place}, get_byte(packed, {place}) # 1)
         WHERE {key} = (SELECT min({key}) FROM $)"
    )
}

/// Sets a field of the state to an expression, in which `old` is the number that it held.
fn set_state(path: &str, value: &str) -> String {
    let value = value.replace("old", &format!("(state::jsonb #>> '{{{path}}}')::numeric"));
    format!("UPDATE $ SET state = jsonb_set(state::jsonb, '{{{path}}}', to_jsonb({value}))")
}

#[test]
fn a_wrong_list_is_reported() {
    let swap = |array| format!("{array}[1] = {array}[2], {array}[2] = {array}[1]");
    assert_reported(
        "tags",
        &[
            ("a score that is off in its last digits", &set_list("similarities[2] = similarities[2] - 1e-7")),
            ("a score that is no number", &set_list("similarities[2] = 'NaN'")),
            ("a wrong neighbour", &set_list("similar_tags[2] = 'alone'")),
            ("an unknown neighbour", &set_list("similar_tags[2] = 'nobody'")),
            ("swapped neighbours", &set_list(&swap("similar_tags"))),
            ("swapped entries", &set_list(&format!("{}, {}", swap("similar_tags"), swap("similarities")))),
            ("a shortened list", &set_list("similar_tags = similar_tags[:4], similarities = similarities[:4]")),
            ("a lost list", &set_list("similar_tags = NULL, similarities = NULL, spare = NULL")),
            ("a neighbour without a score", &set_list("similar_tags = similar_tags || 'alone'::text")),
            ("a score without a neighbour", &set_list("similarities = similarities || 0.1::real")),
            ("a null among the neighbours", &set_list("similar_tags = NULL::text || similar_tags")),
            ("a null among the scores", &set_list("similarities = NULL::real || similarities")),
            (
                "a list for a tag that has none",
                "UPDATE $ SET similar_tags = '{t1}', similarities = '{0.5}' WHERE tag = 'alone'",
            ),
        ],
    );
}

/// `spare` holds the format, the number of entries, and each one's id and score. Its last five bytes are the bound.
#[test]
fn wrong_spare_entries_and_bounds_are_reported() {
    let flip = |place| set_list(&format!("spare = set_byte(spare, {place}, get_byte(spare, {place}) # 1)"));
    let bound = |bytes| set_list(&format!(r"spare = substr(spare, 1, length(spare) - 5) || '\x{bytes}'::bytea"));
    assert_reported(
        "tags",
        &[
            ("a wrong spare neighbour", &flip("2")),
            ("a wrong spare score", &flip("length(spare) - 9")),
            (
                "spare entries lost above the bound",
                &set_list(r"spare = '\x0100'::bytea || substr(spare, length(spare) - 4)"),
            ),
            ("a bound of 0", &bound("0100000000")),
            ("a bound of 1, above the list's own entries", &bound("010000803f")),
            ("no bound", &bound("00")),
            ("no spare bytes", &set_list("spare = NULL")),
            ("spare bytes that are cut short", &set_list("spare = substr(spare, 1, 4)")),
            ("spare bytes of an unknown format", &set_list("spare = set_byte(spare, 0, 99)")),
        ],
    );
}

#[test]
fn a_wrong_vocabulary_is_reported() {
    assert_reported(
        "tags",
        &[
            ("an unknown value", &set_list("tag = 'nobody'")),
            ("another tag's value", &set_list("tag = 't4'")),
            (
                "swapped values",
                "UPDATE $ SET tag = CASE tag WHEN 't3' THEN 't4' ELSE 't3' END WHERE tag IN ('t3', 't4')",
            ),
            ("a wrong value without a list", "UPDATE $ SET tag = 'rare' WHERE tag = 'alone'"),
            ("an id past the last", &set_list("id = 1000000")),
            ("a negative id", &set_list("id = -1")),
            ("a missing row", "DELETE FROM $ WHERE tag = 't3'"),
            ("a missing row without a list", "DELETE FROM $ WHERE tag = 'alone'"),
            ("no rows", "DELETE FROM $"),
        ],
    );
}

#[test]
fn wrong_names_are_reported() {
    let rename = |from, to| format!("UPDATE $ SET tags = array_replace(tags, '{from}', {to})");
    assert_reported(
        "names",
        &[
            ("a wrong name", &rename("t3", "'nobody'")),
            ("a wrong name outside the vocabulary", &rename("rare", "'nobody'")),
            ("a name that is there twice", &rename("rare", "'t3'")),
            ("a lost name", &rename("rare", "NULL")),
            ("swapped names", "UPDATE $ SET tags[1] = tags[2], tags[2] = tags[1] WHERE chunk = 0"),
            ("a wrong chunk", "UPDATE $ SET chunk = 9 WHERE chunk = 1"),
            ("a negative chunk", "UPDATE $ SET chunk = -1 WHERE chunk = 1"),
            ("a missing row", "DELETE FROM $ WHERE chunk = 1"),
            ("no rows", "DELETE FROM $"),
        ],
    );
}

/// After the format, each tag has four bytes of count, eight of squared length and one for the hash filter.
#[test]
fn wrong_stats_are_reported() {
    assert_reported(
        "stats",
        &[
            ("a wrong number of items", &flip("chunk", "1")),
            ("a wrong squared length", &flip("chunk", "6")),
            ("a later tag's squared length", &flip("chunk", "15")),
            ("a row that lacks its last tags", "UPDATE $ SET packed = substr(packed, 1, 14) WHERE chunk = 0"),
            ("a row that ends within a tag", "UPDATE $ SET packed = substr(packed, 1, 20) WHERE chunk = 0"),
            ("an unknown format", "UPDATE $ SET packed = set_byte(packed, 0, 99) WHERE chunk = 0"),
            ("a wrong chunk", "UPDATE $ SET chunk = 9 WHERE chunk = 1"),
            ("a missing row", "DELETE FROM $ WHERE chunk = 1"),
            ("no rows", "DELETE FROM $"),
        ],
    );
}

/// After the format and a length of two bytes, each entry is twice the gap to its key, plus 1 if a count follows.
#[test]
fn wrong_counts_are_reported() {
    let [first, last] = ["min", "max"].map(|end| format!("WHERE up_to = (SELECT {end}(up_to) FROM $)"));
    // The first entry is that of a popular tag, and both its gap and its count take one byte.
    let recount = format!("UPDATE $ SET packed = set_byte(packed, 4, get_byte(packed, 4) + 1) {first}");
    let past_the_last_tag = r"packed = packed || '\x80808080808001'::bytea, up_to = up_to + (1::bigint << 41)";
    assert_reported(
        "counts",
        &[
            ("a wrong count", &recount),
            ("a lost pair", &format!("UPDATE $ SET packed = substr(packed, 1, length(packed) - 1) {last}")),
            ("an extra pair", &format!(r"UPDATE $ SET packed = packed || '\x02'::bytea, up_to = up_to + 1 {last}")),
            ("a pair past the last tag", &format!("UPDATE $ SET {past_the_last_tag} {last}")),
            ("a key below the row's last pair", &format!("UPDATE $ SET up_to = up_to - 1 {first}")),
            ("a key among the next row's pairs", &format!("UPDATE $ SET up_to = up_to + 20 {first}")),
            ("a negative key", &format!("UPDATE $ SET up_to = -up_to {first}")),
            ("an unknown format", &format!("UPDATE $ SET packed = set_byte(packed, 0, 99) {first}")),
            ("a missing first row", &format!("DELETE FROM $ {first}")),
            ("a missing last row", &format!("DELETE FROM $ {last}")),
            ("no rows", "DELETE FROM $"),
        ],
    );
}

/// After the format and a width, `packed` has each item's number of tags and the gaps between them, two bytes each.
#[test]
fn wrong_items_are_reported() {
    let first = "WHERE up_to = (SELECT min(up_to) FROM $)";
    let set = |columns| format!("UPDATE $ SET {columns} {first}");
    assert_reported(
        "items",
        &[
            ("a wrong key", &set("items = array_replace(items, 20, 21)")),
            ("a wrong key of a skipped item", &set("items = array_replace(items, 1, -1)")),
            ("a key that is there twice", &set("items = array_replace(items, 20, 22)")),
            ("swapped keys", &set("items[1] = items[3], items[3] = items[1]")),
            ("a lost key", &set("items = items[2:]")),
            ("a null among the keys", &set("items = NULL::integer || items")),
            ("a wrong tag", &flip("up_to", "length(packed) - 2")),
            ("an unknown tag", &set("packed = set_byte(packed, length(packed) - 1, 200)")),
            ("tags that are cut short", &set("packed = substr(packed, 1, length(packed) - 2)")),
            ("an unknown format", &set("packed = set_byte(packed, 0, 99)")),
            ("a bound below the row's last item", &set("up_to[1] = up_to[1] - 10")),
            ("a bound among the next row's items", &set("up_to[1] = up_to[1] + 10")),
            ("a last row that ends too soon", "UPDATE $ SET up_to = items[2:2] WHERE up_to[1] IS NULL"),
            ("a missing first row", &format!("DELETE FROM $ {first}")),
            ("a missing last row", "DELETE FROM $ WHERE up_to[1] IS NULL"),
            ("no rows", "DELETE FROM $"),
        ],
    );
}

#[test]
fn a_wrong_state_is_reported() {
    assert_reported(
        "state",
        &[
            ("a wrong number of items", &set_state("items", "old + 1")),
            ("a wrong number of skipped items", &set_state("skipped_items", "old - 1")),
            ("a wrong size of the vocabulary", &set_state("vocabulary", "old + 1")),
            ("too few tag ids", &set_state("tag_ids", "old - 1")),
            ("more tag ids than memory holds", &set_state("tag_ids", "4000000000")),
            ("another top_k", &set_state("built_with,top_k", "old + 1")),
            ("another min_count", &set_state("built_with,min_count", "old + 1")),
            ("text that is no state", "UPDATE $ SET state = 'nonsense'"),
            ("an unknown format", "UPDATE $ SET format = 99"),
            ("no row", "DELETE FROM $"),
        ],
    );
}

/// A batch brings two new tags, and is then taken back everywhere but in one table.
#[test]
fn stray_rows_and_entries_are_reported() {
    let (space, mut misses) = (sample(), Misses::default());
    let db = &space.db;
    for stray in ["", "tags", "names", "counts", "items"] {
        for (part, ..) in PARTS {
            db.run(&format!("CREATE TEMPORARY TABLE old_{part} AS TABLE {}", space.storage(part)));
        }
        db.run(&[photo(5000, "new newer"), photo(5001, "new newer")].join(";"));
        space.refresh("delta", "items");
        db.run(&format!("DELETE FROM annotations WHERE item >= 5000; DELETE FROM {}", space.storage("queue")));
        for (part, key, columns) in PARTS.into_iter().filter(|(part, ..)| *part != stray) {
            let old = format!("FROM old_{part} WHERE {key} = t.{key}");
            let undo = format!(
                "DELETE FROM $ t WHERE NOT EXISTS (SELECT {old}); UPDATE $ t SET ({columns}) = (SELECT {columns} {old})"
            );
            edit(&space, part, &undo);
        }
        db.run("DISCARD TEMPORARY");
        match stray {
            // Taking back all of it leaves no damage, so a report has no other cause than the stray table.
            "" => space.assert_verified(),
            _ => misses.check(&space, &format!("{stray} past the last")),
        }
    }
    misses.assert_none();
}

#[test]
fn a_lost_change_in_the_queue_is_reported() {
    let (space, mut misses) = (Spec::MANUAL.create(&site()), Misses::default());
    for (damage, write, statement) in [
        ("a wrong key", photo(5, "new").as_str(), "UPDATE $ SET item = 6"),
        ("a missing key", &photo(100, "t1 t2"), "DELETE FROM $"),
        ("a missing request for a rebuild", "TRUNCATE annotations", "DELETE FROM $"),
    ] {
        space.db.run(write);
        edit(&space, "queue", statement);
        misses.check(&space, damage);
    }
    misses.assert_none();
}

fn triggers(db: &Session) -> Vec<String> {
    db.rows("SELECT tgname FROM pg_trigger WHERE tgrelid = 'annotations'::regclass ORDER BY 1")
}

#[test]
fn a_disabled_or_missing_trigger_is_reported() {
    let (space, mut misses) = (Spec::MANUAL.create(&site()), Misses::default());
    let (db, all) = (&space.db, triggers(&space.db));
    assert!(!all.is_empty());
    for trigger in &all {
        for command in [
            "ALTER TABLE annotations DISABLE TRIGGER $",
            "ALTER TABLE annotations ENABLE REPLICA TRIGGER $",
            "DROP TRIGGER $ ON annotations",
        ] {
            db.run(&command.replace('$', trigger));
            // The command has asked for a rebuild, which `verify` would report without looking at the trigger.
            db.run(&format!("DELETE FROM {}", space.storage("queue")));
            misses.check(&space, &command.replace('$', trigger));
            assert_eq!(triggers(db), all);
            space.follow(&format!("UPDATE annotations SET item = item + 1 WHERE tag = 't3'; {}", photo(7, "t3")));
        }
    }
    misses.assert_none();
}

/// The step is one that the coordinator has yet to fetch.
#[test]
fn a_wrong_step_of_a_feed_is_reported() {
    let mut fleet = Fleet::bare();
    fleet.add_server();
    fleet.annotate(0, 0..200);
    fleet.attach(0);
    let (space, feed, mut misses) = (fleet.create(Spec::MANUAL), fleet.feed(0), Misses::default());
    let set = |columns| format!("UPDATE $ SET {columns} WHERE position = (SELECT max(position) FROM $)");
    let damages = [
        ("a wrong position", &feed, "changes", set("position = position + 1")),
        ("a wrong token", &feed, "changes", set("token = token # 1")),
        ("a wrong next token", &feed, "changes", set("next_token = next_token # 1")),
        ("a wrong number of items", &feed, "changes", set("items = items + 1")),
        ("a wrong number of skipped items", &feed, "changes", set("skipped_items = skipped_items - 1")),
        ("a wrong tag", &feed, "changes", set("tags[1] = 't9'")),
        ("a wrong difference", &feed, "changes", set("packed = set_byte(packed, length(packed) - 1, 4)")),
        ("bytes that are cut short", &feed, "changes", set("packed = substr(packed, 1, 3)")),
        ("a missing step", &feed, "changes", "DELETE FROM $".into()),
        ("a wrong total of the feed", &feed, "state", set_state("items", "old + 1")),
        ("a wrong end of the log", &feed, "state", set_state("head,token", "7")),
        ("a wrong total of the coordinator", &space, "state", set_state("items", "old + 1")),
    ];
    for (item, (damage, holder, part, statement)) in (1000..).step_by(4).zip(damages) {
        feed.db.run(&photo(item, "t1 t2 t3"));
        feed.wait_until_drained();
        space.assert_verified();
        edit(holder, part, &statement);
        misses.check(&space, damage);
    }
    misses.assert_none();
}

#[test]
fn verify_finds_each_kind_of_missed_write_and_rebuild_mends_it() {
    let db = site();
    let space = Spec::UNTRACKED.create(&db);
    for write in [
        &photo(100, "t1 t2"),
        &photo(5, "new"),
        &photo(101, "t1"),
        "DELETE FROM annotations WHERE item = 7",
        "UPDATE annotations SET tag = 'renamed' WHERE tag = 't4'",
    ] {
        db.run(write);
        let before = space.fingerprint();
        assert!(!space.problems().is_empty(), "verify missed {write}");
        assert_eq!(space.fingerprint(), before);
        space.assert_catches_up();
    }
}

#[test]
fn verify_sets_queued_items_aside() {
    let db = site();
    let space = Spec::MANUAL.create(&db);
    db.run(&format!("{}; {}; DELETE FROM annotations WHERE item < 5", annotate(100..105), photo(9, "new")));
    space.assert_verified();
    assert_eq!(space.status("state"), "pending");
}
