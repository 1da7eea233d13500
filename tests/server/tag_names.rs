//! `names`: a space on ids whose readers take and return names.

use crate::harness::{Fleet, READING, Session, Space, Spec, call, empty_site, tag_numbers};

const NAMES: &str = r#"{"names": "tags", "names_key": "id", "names_column": "name"}"#;

/// `cosines` is on the ids and has names, and `spelt` is on a view that joins them. The ids have the order of the names.
fn named_site() -> (Session, Space) {
    let db = empty_site(&[]);
    db.run(&format!(
        "CREATE TABLE tags (id bigint PRIMARY KEY, name varchar(40) UNIQUE);
         INSERT INTO tags SELECT row_number() OVER (ORDER BY name COLLATE \"C\") - 1, name
         FROM (SELECT 't' || generate_series(1, 27) UNION ALL VALUES ('Sunset'), ('sunset'), ('sunsets')) n (name);
         CREATE TABLE taggings AS SELECT item, n AS tag FROM ({}) s;
         CREATE VIEW joined AS SELECT item, name AS tag FROM taggings JOIN tags ON id = tag;
         SELECT tagsim.create_space('cosines', 'taggings', 'item', 'tag', top_k => 5, min_count => 1,
           maintenance => 'manual', names => 'tags', names_key => 'id', names_column => 'name')",
        tag_numbers(0..100, 4, 30)
    ));
    let space = Spec { source: "taggings", ..Spec::MANUAL }.created(&db);
    Spec { name: "spelt", source: "joined", ..Spec::UNTRACKED }.create(&db);
    (db, space)
}

#[test]
fn the_text_forms_answer_as_a_space_on_the_names_and_the_others_keep_ids() {
    let (db, space) = named_site();
    assert_eq!(space.status("names, names_key, names_column, unwatched"), "tags|id|name|{}");
    for function in READING.iter().chain(&["search($, '{sunsets}', 100)", "suggest_tags($, ARRAY['t1', 'nothing'])"]) {
        db.assert_same(&call(function, "cosines"), &call(function, "spelt"));
    }
    assert_eq!(db.text("SELECT count(*) FROM tagsim.spelling_variants('cosines') WHERE label = 'Sunset'"), "3");
    let of_ids = "SELECT similar_tag::bigint, similarity FROM cosines WHERE tag = 3";
    db.assert_same("SELECT * FROM tagsim.similar_tags('cosines', 3, 5)", of_ids);
    assert!(db.holds("tagsim.neighbourhood_dot('cosines', 3) = tagsim.neighbourhood_dot('spelt', 't1')"));
    db.assert_same("TABLE cosines", &space.expected("TABLE lists"));
}

#[test]
fn new_and_changed_names_show_at_once_and_queue_nothing() {
    let (db, space) = named_site();
    let before = db.rows("SELECT * FROM tagsim.related_tags('cosines', 't1')");
    db.run("SELECT tagsim.drop_space('spelt'); DROP VIEW joined");
    db.run(
        r#"INSERT INTO tags VALUES (99, 'new'); UPDATE tags SET name = 'it''s "one"' WHERE name = 't1';
           ALTER TABLE tags RENAME name TO "the name"; ALTER TABLE tags RENAME TO "Tag's";
           ALTER TABLE "Tag's" ALTER "the name" TYPE text, ALTER id TYPE integer, ADD noise float8 DEFAULT random()"#,
    );
    assert_eq!(space.status("state, names_column"), "current|the name");
    assert_eq!(db.rows(r#"SELECT * FROM tagsim.related_tags('cosines', 'it''s "one"')"#), before);
    assert_eq!(db.count("tagsim.related_tags('cosines', 't1')"), 0);
}

#[test]
fn tags_whose_names_are_missing_or_hidden_are_left_out_and_others_take_their_places() {
    let (db, _) = named_site();
    db.run(
        "CREATE ROLE guest; GRANT SELECT ON cosines, spelt, taggings TO guest;
         UPDATE tags SET name = NULL WHERE name = 't10'; DELETE FROM tags WHERE name = 't11';
         ALTER TABLE tags ENABLE ROW LEVEL SECURITY; CREATE POLICY shown ON tags USING (name !~* 'sunset')",
    );
    // The owner's plan is kept, and must not serve the guest.
    assert_eq!(db.count("tagsim.similar_tags('cosines', 'sunset', 2)"), 2);
    db.run("SET ROLE guest");
    assert_eq!(db.error("SELECT tagsim.similar_tags('cosines', 'sunset', 2)").code().code(), "42501");
    assert_eq!(db.count("tagsim.similar_tags('cosines', 3, 2)"), 2);
    db.run("RESET ROLE; GRANT SELECT ON tags TO guest; SET ROLE guest");
    for function in ["similar_tags($, 't1', #)", "related_tags($, 't1', #)", "suggest_tags($, '{t1}', #)"] {
        for n in ["2", "8"] {
            let all = call(&function.replace('#', "NULL"), "spelt");
            let shown = db.rows(&format!("{all} WHERE tag !~* 'sunset|t10|t11' LIMIT {n}"));
            assert_eq!(db.rows(&call(&function.replace('#', n), "cosines")), shown);
        }
    }
    assert_eq!(
        db.count("tagsim.similar_tags('cosines', 'sunset')") + db.count("tagsim.search('cosines', '{sunset}')"),
        0
    );
    for function in READING {
        let answer = db.rows(&call(function, "cosines")).join(" ").to_lowercase();
        assert!(!answer.contains("sunset") && !answer.contains("t11"), "{function}");
    }
}

#[test]
fn a_name_that_many_tenants_have_finds_the_tag_of_the_scope() {
    let db = empty_site(&[]);
    db.run(
        "CREATE EXTENSION citext; CREATE TABLE tags (id serial PRIMARY KEY, tenant integer, name citext);
         INSERT INTO tags (tenant, name) SELECT t, unnest(ARRAY['Sky', 'sea' || t]) FROM generate_series(1, 300) t;
         CREATE TABLE taggings AS SELECT tenant, 1 AS item, id AS tag FROM tags;
         SELECT tagsim.create_space('cosines', 'taggings', 'item', 'tag', min_count => 1, scope_column => 'tenant',
           names => 'tags', names_key => 'id', names_column => 'name')",
    );
    assert!(db.take_notices().iter().any(|notice| notice.contains("CREATE INDEX ON public.tags (name)")));
    for tenants in [300, 5] {
        db.run(&format!("DELETE FROM tags WHERE tenant > {tenants}"));
        let related = format!("SELECT tag FROM tagsim.related_tags('cosines', 'sky', scope => '{tenants}')");
        assert_eq!(db.text(&related), format!("sea{tenants}"));
    }
}

#[test]
fn bad_names_are_refused_with_the_cause() {
    let (db, _) = named_site();
    let alter = |options: &str| format!("SELECT tagsim.alter_space('cosines', '{{{options}}}')");
    db.assert_refused(&alter(r#""names_key": null"#), &["22023"], "together");
    db.assert_refused(&alter(r#""names_key": "name""#), &["42804"], "but the tags have type integer");
    db.assert_refused(&alter(r#""names_column": "id""#), &["42804"], "not text");
    db.assert_refused(&alter(r#""names_column": "title""#), &["42703"], "title");
    db.assert_refused(&alter(r#""source": "joined""#), &["42804"], "but the tags have type character varying");
}

#[test]
fn names_come_and_go_without_a_rebuild_and_survive_a_dump() {
    let (db, space) = named_site();
    let (built, answer) = (space.status("last_rebuild"), "SELECT * FROM tagsim.similar_tags('cosines', 't1')");
    db.run(r#"SELECT tagsim.alter_space('cosines', '{"names": null}')"#);
    assert_eq!(db.count("tagsim.similar_tags('cosines', '3', 4)"), 4);
    db.run(&format!("SELECT tagsim.alter_space('cosines', '{NAMES}')"));
    assert_eq!(space.status("last_rebuild"), built);
    db.run("CREATE DATABASE copy");
    db.cluster.tool("pg_dump -Fc -f dump");
    db.cluster.tool("pg_restore --exit-on-error -d copy dump");
    db.cluster.tool("pg_restore --exit-on-error --clean -d copy dump");
    assert_eq!(db.cluster.connect("copy").rows(answer), db.rows(answer));
    db.run("SELECT tagsim.drop_space('cosines'), tagsim.drop_space('spelt'); DROP VIEW joined; DROP TABLE tags");
}

#[test]
fn names_must_stay_text_and_a_failed_change_of_type_leaves_no_trace() {
    let (db, space) = named_site();
    db.run("DROP VIEW joined CASCADE");
    db.assert_refused("ALTER TABLE tags ALTER name TYPE float8 USING id", &["42804"], "space public.cosines");
    db.run("ALTER TABLE tags ALTER id TYPE uuid USING md5(name)::uuid");
    db.assert_refused("SELECT tagsim.similar_tags('cosines', 't1')", &["42804"], "but the tags have type integer");
    assert_eq!(db.error("ALTER TABLE tags ALTER name TYPE varchar(1)").code().code(), "22001");
    db.run(r#"SELECT tagsim.alter_space('cosines', '{"names": null}'); ALTER TABLE tags DROP name"#);
    assert_eq!(space.status("names"), "NULL");
}

#[test]
fn a_copy_that_takes_the_place_of_the_names_is_followed_and_their_loss_is_told() {
    let (db, space) = named_site();
    let known = |name: &str| db.count(&format!("tagsim.similar_tags('cosines', '{name}', 1)")) == 1;
    db.run(
        "DROP VIEW joined CASCADE; CREATE TABLE copy AS SELECT id, upper(name) AS name, 'x' || name AS next FROM tags",
    );
    db.run("ALTER TABLE tags RENAME TO old; ALTER TABLE copy RENAME TO tags; DROP TABLE old");
    assert!(known("T1"));
    db.run("ALTER TABLE tags RENAME name TO old; ALTER TABLE tags RENAME next TO name; ALTER TABLE tags DROP old");
    db.run("ALTER TABLE tags RENAME TO labels");
    db.run("CREATE TABLE tags (LIKE labels)");
    assert!(known("xt1"));
    db.run("DROP TABLE labels CASCADE");
    assert!(db.take_notices().concat().contains("space public.cosines has lost the names"));
    assert_eq!(space.status("names"), "NULL");
}

#[test]
fn a_sharded_space_takes_its_names_from_the_coordinator() {
    let fleet = Fleet::start();
    let db = fleet.create(Spec::MANUAL).db;
    let upper = db.rows("SELECT upper(tag), similarity FROM tagsim.similar_tags('cosines', 't1')");
    db.run("CREATE TABLE tags AS SELECT DISTINCT tag AS id, upper(tag) AS name FROM cosines");
    db.run(&format!("SELECT tagsim.alter_space('cosines', '{NAMES}')"));
    assert_eq!(db.rows("SELECT * FROM tagsim.similar_tags('cosines', 'T1')"), upper);
}
