//! Runs `docs/recipes.md`. Each section gets a database, and a `text` block holds the last rows of the block before it.

use crate::harness::{Cluster, Session};

const PAGE: &str = include_str!("../../docs/recipes.md");

#[test]
fn every_recipe_gives_the_rows_that_the_page_shows() {
    let cluster = Cluster::start(&["tagsim.refresh_interval = 20"]);
    let sections: Vec<_> = PAGE.split("\n## ").skip(1).collect();
    assert!(sections.len() >= 9);
    for (number, section) in sections.into_iter().enumerate() {
        let db = cluster.create_database(&format!("recipe{number}"));
        db.run("CREATE EXTENSION IF NOT EXISTS tagsim");
        run_recipe(&db, section);
    }
}

/// Release 0.1.0 had no scopes, and its page gave this recipe for tenants.
#[test]
fn a_prefix_on_the_tag_still_keeps_tenants_apart() {
    let cluster = Cluster::start(&[]);
    let db = cluster.create_database("prefixes");
    db.run("CREATE EXTENSION IF NOT EXISTS tagsim");
    db.run(
        "CREATE TABLE annotations (tenant_id integer, photo_id bigint, tag text);
         INSERT INTO annotations VALUES (1, 10, 'apple'), (1, 10, 'fruit'), (1, 11, 'pear'), (1, 11, 'fruit'),
           (2, 20, 'apple'), (2, 20, 'laptop'), (2, 21, 'dell'), (2, 21, 'laptop');
         CREATE VIEW tenant_annotations AS SELECT photo_id, tenant_id || ':' || tag AS tag FROM annotations",
    );
    db.run("SELECT tagsim.create_space('tag_cosines', 'tenant_annotations', 'photo_id', 'tag', min_count => 1)");
    for (tenant, expected) in [(1, "pear|1"), (2, "dell|1")] {
        let similar = format!("tagsim.similar_tags('tag_cosines', {tenant} || ':' || 'apple')");
        assert_eq!(db.rows(&format!("SELECT substring(tag FROM ':(.*)'), similarity FROM {similar}")), [expected]);
    }
}

fn run_recipe(db: &Session, section: &str) {
    let title = section.lines().next().unwrap();
    let (mut rows, mut checked) = (Vec::new(), false);
    for block in section.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sql", statements) => statements.split_terminator(";\n").for_each(|sql| rows = db.rows(sql)),
            ("python", call) => rows = db.rows(&as_psycopg_binds(call)),
            ("text", shown) => {
                let unaligned = |line: &str| line.split('|').map(str::trim).collect::<Vec<_>>().join("|");
                assert_eq!(rows, shown.lines().map(unaligned).collect::<Vec<_>>(), "{title}");
                checked = true;
            }
            (language, _) => panic!("{title} has a block of {language:?}, which no test runs"),
        }
        db.wait_for("NOT EXISTS (SELECT FROM tagsim.spaces WHERE state <> 'current')");
    }
    assert!(checked, "{title} shows no result");
    assert_eq!(db.count("tagsim.spaces, tagsim.verify(space)"), 0, "{title}");
    let rebuilds = db.count("tagsim.spaces WHERE unwatched <> '{}'") > 0;
    assert_eq!(rebuilds, section.contains("schedules a rebuild"), "{title} must say if a write leads to a rebuild");
}

/// A `cursor.execute` with one parameter. psycopg sends a small integer as smallint, and a list of strings untyped.
fn as_psycopg_binds(call: &str) -> String {
    let arguments = call.trim().strip_prefix("cursor.execute(").and_then(|call| call.strip_suffix("])")).unwrap();
    let (sql, parameter) = arguments.split_once("\", [").unwrap();
    let (declared, value) = match parameter.strip_prefix('[') {
        Some(list) => ("unknown", format!("'{{{}}}'", list.trim_end_matches(']'))),
        None => ("smallint", parameter.to_owned()),
    };
    let sql = sql.trim_matches('"').replace("%s", "$1");
    format!("PREPARE bound ({declared}) AS {sql}; EXECUTE bound ({value}); DEALLOCATE bound")
}
