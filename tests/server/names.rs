//! Odd names, values, encodings and settings, and renames.

use crate::harness::{Cluster, READING, Session, Spec, annotate, call, empty_site, photo, site};

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Gives this name to a role, a schema, a source, its tag column and a space, and takes the space through its life.
fn check_name(db: &Session, name: &str) {
    let catalog = db.catalog();
    let (odd, table) = (quoted(name), format!("{0}.{0}", quoted(name)));
    db.run(&format!(
        r#"CREATE ROLE {odd}; CREATE SCHEMA {odd} AUTHORIZATION {odd}; GRANT CREATE ON SCHEMA public TO {odd};
           SET ROLE {odd};
           CREATE TABLE {table} ("from" integer, {odd} text);
           CREATE VIEW public.annotations (item, tag) AS TABLE {table};
           {};
           SELECT tagsim.create_space($n$public.{odd}$n$, $n${table}$n$, 'from', $n${name}$n$, 5, min_count => 1);
           CREATE VIEW public.cosines AS TABLE public.{odd};
           RESET ROLE"#,
        annotate(0..30)
    ));
    let (space, regclass) = (Spec::WORKER.created(db), format!("$n$public.{odd}$n$"));
    db.run(&annotate(30..40));
    db.wait_for("SELECT state = 'current' FROM tagsim.spaces");
    db.assert_same("TABLE cosines", &space.expected("TABLE lists"));
    assert_eq!(db.text("SELECT tag_column FROM tagsim.spaces"), name);
    db.run(&format!(r#"SELECT tagsim.alter_space({regclass}, '{{"top_k": 2}}'), tagsim.rebuild({regclass})"#));
    assert_eq!(db.count(&format!("tagsim.verify({regclass})")), 0);
    db.run(&format!("DROP VIEW cosines; SELECT tagsim.drop_space({regclass}); DROP OWNED BY {odd}"));
    assert_eq!(db.catalog(), catalog);
}

#[test]
fn any_name_serves() {
    let db = Cluster::start(&[]).create_database("names");
    for name in ["Photo Tags", "select", r#"a"b'c\d;--$$ %s {id}."#, &"x".repeat(63), &"写".repeat(21)] {
        println!("{name}");
        check_name(&db, name);
    }
}

#[test]
fn any_text_is_a_tag() {
    let db = site();
    let space = Spec { top_k: None, ..Spec::WORKER }.create(&db);
    db.run(
        r#"CREATE TABLE odd AS
           SELECT unnest(ARRAY['it''s', '"a,b"', E'a\tb\nc', E'\\', '{}', 'NULL', ' ', '🌅', string_agg(md5(n::text), '')]) tag
           FROM generate_series(1, 320) n"#,
    );
    space.follow(
        "INSERT INTO annotations SELECT item, tag FROM odd, generate_series(1, 9) item WHERE length(tag) % item < 2",
    );
    assert_eq!(db.count("odd, tagsim.similar_tags('cosines', odd.tag, 1)"), 9);
}

#[test]
fn databases_in_other_encodings_work() {
    let cluster = Cluster::start(&[]);
    for (encoding, word) in [("LATIN1", "été"), ("EUC_JP", "写真"), ("SQL_ASCII", "naïve")] {
        println!("{encoding}");
        let db =
            cluster.create_database_with(&encoding.to_lowercase(), &format!("ENCODING {encoding} TEMPLATE template0"));
        check_name(&db, word);
        db.create_annotations();
        db.run(&annotate(0..30));
        let space = Spec::WORKER.create(&db);
        space.follow(&format!("UPDATE annotations SET tag = '{word}' || tag WHERE tag > 't1'"));
        db.assert_same(
            &format!("SELECT * FROM tagsim.similar_tags('cosines', '{word}t2', 5)"),
            &space.expected(&format!("SELECT similar_tag, similarity FROM lists WHERE tag = '{word}t2'")),
        );
        READING.iter().for_each(|function| db.run(&call(function, "cosines")));
    }
}

#[test]
fn old_fashioned_settings_change_nothing() {
    let db = empty_site(&["standard_conforming_strings = off", "array_nulls = off", "quote_all_identifiers = on"]);
    let catalog = db.catalog();
    db.run(&annotate(0..30));
    Spec::WORKER.create(&db).follow(&format!("ALTER TABLE annotations ADD note text; {}", annotate(30..40)));
    db.run("DROP VIEW cosines CASCADE");
    assert_eq!(db.catalog(), catalog);
    assert!(!db.cluster.log().contains("WARNING"));
}

#[test]
fn renames_and_other_columns_need_no_rebuild() {
    let db = site();
    let mut space = Spec::WORKER.create(&db);
    let built = space.status("last_rebuild");
    let steps = [
        ("ALTER TABLE annotations RENAME TO notes", "cosines", "notes", "item", "tag"),
        (
            "ALTER TABLE notes RENAME item TO photo; ALTER TABLE notes RENAME tag TO item",
            "cosines",
            "notes",
            "photo",
            "item",
        ),
        ("CREATE SCHEMA a; ALTER TABLE notes SET SCHEMA a", "cosines", "a.notes", "photo", "item"),
        ("ALTER VIEW cosines RENAME TO alike; ALTER VIEW alike SET SCHEMA a", "a.alike", "a.notes", "photo", "item"),
        ("ALTER SCHEMA a RENAME TO b", "b.alike", "b.notes", "photo", "item"),
        ("ALTER TABLE b.notes ADD tag text DEFAULT 'x', ADD n integer", "b.alike", "b.notes", "photo", "item"),
        ("ALTER TABLE b.notes DROP n", "b.alike", "b.notes", "photo", "item"),
    ];
    for (number, (command, name, source, item, tag)) in (100..).zip(steps) {
        db.run(command);
        space.spec = Spec { name, source, item, tag, ..space.spec };
        space.follow(&photo(number, "t1 t2 t20").replace("annotations", source));
        assert_eq!(space.status("source, item_column, tag_column"), format!("{source}|{item}|{tag}"));
        assert_eq!(space.status("last_rebuild"), built, "{command}");
    }
}
