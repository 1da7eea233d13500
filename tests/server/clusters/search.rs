use postgres::types::Type;

use super::{demo, retyped, write_rules};
use crate::harness::{Session, Spec, empty_site, photo, site};

/// Demands the items and scores of `searched`, best first, and that a limit only cuts the list.
fn assert_search(db: &Session, tags: &str, sense: &str, words: &str, reference_sense: &str) {
    let search = |n| format!("tagsim.search('cosines', '{tags}', {n}, {sense})");
    let wrong = format!(
        "{} a FULL JOIN searched('{words}', {reference_sense}) b USING (item)
         WHERE (abs(a.score - b.score) < 1e-6) IS NOT TRUE",
        search("NULL")
    );
    assert_eq!(db.rows(&format!("SELECT * FROM {wrong} LIMIT 5")), [""; 0], "{tags}");
    let ranked = db.rows(&format!("SELECT * FROM {} ORDER BY score DESC, item::integer LIMIT 7", search("NULL")));
    assert_eq!(ranked.len(), 7);
    assert_eq!(db.rows(&format!("SELECT * FROM {}", search("7"))), ranked);
}

#[test]
fn search_ranks_items_in_any_spelling_by_their_fit_to_the_word() {
    let db = demo().db;
    // An item that is skipped, one with a rare tag, one with many tags, and a tag without a context.
    db.run(
        &[
            photo(9001, "apple sun sky sea sand car city food zoo rose man bee tiger"),
            photo(9002, "apple rare"),
            photo(9003, "apple sun sky sea sand car city food zoo rose man bee"),
        ]
        .join(";"),
    );
    db.run("INSERT INTO annotations SELECT i, 'loner' FROM generate_series(9010, 9020) i; SELECT tagsim.drop_space('cosines')");
    write_rules(&Spec { min_count: 5, max_tags_per_item: 12, ..Spec::MANUAL }.create(&db));
    for (tags, sense, words, reference_sense) in [
        ("{apple}", "NULL", "{apple*}", "NULL"),
        ("{APPLE}", "'pear'", "{apple*}", "'pear'"),
        ("{waterfalls}", "NULL", "{waterfall waterfalls*}", "NULL"),
        ("{waterfoll}", "NULL", "{waterfall waterfalls waterfal}", "NULL"),
        ("{sunsets,beach,rare,unknown,NULL}", "NULL", "{sunset sunsets*,beach*,rare*,unknown*}", "NULL"),
        ("{orange,sun}", "'sunset'", "{orange*,sun*}", "'sunset'"),
        ("{waterfal}", "variants => false", "{waterfal*}", "NULL"),
        ("{loner}", "NULL", "{loner*}", "NULL"),
    ] {
        assert_search(&db, tags, sense, words, reference_sense);
    }
}

#[test]
fn a_sense_picks_the_items_of_that_sense() {
    let db = demo().db;
    let having = |sense, tags| {
        db.count(&format!(
            "tagsim.search('cosines', '{{apple}}', 50, '{sense}') s
             WHERE EXISTS (SELECT FROM annotations a WHERE a.item = s.item::integer AND tag = ANY ('{tags}'))"
        ))
    };
    let (fruit, computers) =
        ("{fruit,pear,orchard,harvest,autumn,plum,cider,market}", "{computer,laptop,macbook,iphone}");
    assert!(having("pear", fruit) >= 45 && having("laptop", computers) >= 45);
    assert_eq!([having("pear", computers), having("laptop", fruit)], [0, 0]);
}

#[test]
fn items_with_all_the_tags_come_first() {
    let db = demo().db;
    let both = "ARRAY(SELECT tag FROM annotations a WHERE a.item = s.item::integer) @> '{beach,sun}'";
    db.run(&photo(9000, "beach laptop"));
    assert_eq!(db.text("SELECT item FROM tagsim.search('cosines', '{beach,laptop}', 1)"), "9000");
    assert_eq!(db.count(&format!("tagsim.search('cosines', '{{beach,sun}}', 20) s WHERE {both}")), 20);
}

#[test]
fn the_typed_tag_is_found_however_rare_or_new_and_comes_before_its_variants() {
    for maintenance in ["manual", "none"] {
        let db = site();
        let photos = ["far t0 t1", "far t0 t1", "får", "Får t9", "wedding t0"];
        (100..).zip(photos).for_each(|(item, tags)| db.run(&photo(item, tags)));
        Spec { min_count: 2, maintenance, ..Spec::MANUAL }.create(&db);
        db.run(&photo(105, "weddings"));
        let found =
            |tags| db.rows(&format!("SELECT item, score >= 0.5 FROM tagsim.search('cosines', '{tags}')")).join(" ");
        assert_eq!(["{får}", "{weddings}"].map(found), ["102|t 103|t 100|f 101|f", "105|t 104|f"]);
    }
}

#[test]
fn a_search_can_need_all_words_exclude_some_and_skip_a_page() {
    let db = Spec::MANUAL.create(&site()).db;
    let (search, having) = (
        |arguments| format!("SELECT item::integer FROM tagsim.search('cosines', {arguments})"),
        |test| format!("SELECT item FROM annotations GROUP BY item HAVING {test}"),
    );
    db.assert_same(&search("'{T0,t1}', NULL, match => 'all'"), &having("array_agg(tag) @> '{t0,t1}'"));
    db.assert_same(
        &search("'{t0}', NULL, exclude => '{T1,nothing}'"),
        &having("bool_or(tag = 't0') AND bool_and(tag <> 't1')"),
    );
    assert_eq!(db.rows(&search("'{t0,unknown}', match => 'all'")), [""; 0]);
    assert_eq!(db.rows(&search("'{t0,t1}', 4, skip => 3")), db.rows(&search("'{t0,t1}', 7"))[3..]);
    db.assert_refused(&search("'{t0}', skip => -1"), &["22023"], "skip");
    db.assert_refused(&search("'{t0}', match => 'some'"), &["22023"], "match");
    db.assert_refused(&search("ARRAY(SELECT generate_series(0, 1000)::text)"), &["22023"], "1001 words");
}

#[test]
fn a_typed_text_resolves_to_tags_in_and_out_of_the_vocabulary() {
    let space = demo();
    space.db.run(&[photo(9000, "Sun-Set sunsat"), photo(9001, "sunsat")].join(";"));
    space.catch_up();
    let resolved = |arguments| {
        space.db.rows(&format!(
            "SELECT tag, match, items = (SELECT count(DISTINCT item) FROM annotations a WHERE a.tag = r.tag)
             FROM tagsim.resolve_tag('cosines', {arguments}) r"
        ))
    };
    assert_eq!(resolved("'sunset'"), ["sunset|exact|t", "Sun-Set|spelling|t", "sunsets|plural|t", "sunsat|typo|t"]);
    assert_eq!(resolved("'SUN SET', 1"), ["sunset|spelling|t"]);
    assert_eq!(["NULL", "''", "'nothing'"].map(|typed| resolved(typed).len()), [0; 3]);
}

#[test]
fn a_rare_tag_resolves_only_for_a_caller_who_sees_the_whole_source() {
    let db = site();
    db.run(&photo(100, "secret"));
    Spec { min_count: 2, ..Spec::MANUAL }.create(&db);
    for (step, shown) in [
        ("CREATE ROLE visitor; GRANT SELECT ON cosines TO visitor", 0),
        ("GRANT SELECT ON annotations TO visitor", 1),
        ("ALTER TABLE annotations ENABLE ROW LEVEL SECURITY; CREATE POLICY old ON annotations USING (item < 100)", 0),
    ] {
        db.run(&format!("RESET ROLE; {step}; SET ROLE visitor"));
        assert_eq!(
            ["secrt", "T1"].map(|typed| db.count(&format!("tagsim.resolve_tag('cosines', '{typed}')"))),
            [shown, 1]
        );
    }
}

#[test]
fn rare_tags_neither_stop_a_correction_nor_hide_what_was_asked_for() {
    let db = empty_site(&[]);
    db.run("CREATE EXTENSION citext; ALTER TABLE annotations ALTER tag TYPE citext");
    (0..25).for_each(|item| db.run(&photo(item, "beach lighthouse")));
    (25..)
        .zip(["baech", "Lang:Rust", "news", "new", "baech lighthose"])
        .for_each(|(item, tags)| db.run(&photo(item, tags)));
    Spec { min_count: 5, ..Spec::MANUAL }.create(&db);
    let found = |arguments| db.rows(&format!("SELECT item FROM tagsim.search('cosines', {arguments})")).join(" ");
    assert_eq!(found("'{lang:rust}'"), "26");
    assert_eq!(found("'{news}', exclude => '{new}'"), "27");
    assert_eq!(found("'{baech}', exclude => '{lighthouse}'"), "25 29");
    db.run("DELETE FROM annotations WHERE item = 29; SELECT tagsim.refresh('cosines')");
    assert_eq!(found("'{baech}', 3"), "25 0 1");
}

#[test]
fn an_unknown_tag_or_sense_finds_nothing() {
    let db = Spec::MANUAL.create(&site()).db;
    for arguments in ["'{unknown}'", "'{}'", "NULL", "'{t1}', 0", "'{t1}', sense => 'unknown'"] {
        assert_eq!(db.count(&format!("tagsim.search('cosines', {arguments})")), 0, "{arguments}");
    }
}

#[test]
fn every_form_of_search_gives_one_answer() {
    let db = retyped(&site(), "cosines", "substr(tag, 2)::integer").db;
    let search = |arguments: &str| format!("SELECT s::text FROM tagsim.search('cosines', {arguments}) s");
    let expected = db.rows(&search("ARRAY[1, 2], 5, 3"));
    assert_eq!(expected.len(), 5);
    for arguments in ["'{1,2}', 5, '3'", "ARRAY['1', '2'], 5, '3'", "'{1,2}', sense => 3, n => 5"] {
        assert_eq!(db.rows(&search(arguments)), expected, "{arguments}");
    }
    let bound =
        db.client().query_typed(&search("$1, 5, $2"), &[(&vec![1_i16, 2], Type::INT2_ARRAY), (&3_i16, Type::INT2)]);
    assert_eq!(bound.unwrap().iter().map(|row| row.get(0)).collect::<Vec<String>>(), expected);

    retyped(&db, "cosines", "lpad(to_hex(substr(tag, 2)::integer), 32, '0')::uuid");
    let [one, two, three] = [1, 2, 3].map(|tag| format!("'{tag:032}'::uuid"));
    assert_eq!(db.rows(&search(&format!("ARRAY[{one}, {two}], 5, {three}"))), expected);
}

#[test]
fn search_sees_the_source_as_the_caller_does() {
    let db = demo().db;
    db.run(&photo(9000, "apple pear"));
    let found = "SELECT item::integer FROM tagsim.search('cosines', '{apple}', NULL)";
    db.assert_same(found, "SELECT item FROM annotations WHERE tag = 'apple'");
    db.run(
        "CREATE ROLE visitor; GRANT SELECT ON cosines, annotations TO visitor;
         ALTER TABLE annotations ENABLE ROW LEVEL SECURITY; CREATE POLICY even ON annotations USING (item % 2 = 0);
         SET ROLE visitor",
    );
    db.assert_same(found, "SELECT item FROM annotations WHERE tag = 'apple' AND item % 2 = 0");
}
