//! `weighting => 'ppmi'`, outside the random histories.

use crate::harness::{Fleet, Spec, annotate, site};
use crate::readers::assert_similar_tags;

const PPMI: Spec = Spec { weighting: Some("ppmi"), min_count: 6, ..Spec::MANUAL };

#[test]
fn readers_of_vectors_use_the_weights_and_readers_of_counts_do_not() {
    let space = PPMI.create(&site());
    Spec { name: "counted", weighting: None, ..PPMI }.create(&space.db);
    for write in ["", &annotate(100..300), "DELETE FROM annotations WHERE tag = 't0' OR item > 120"] {
        space.follow(write);
        space.db.run("SELECT tagsim.refresh('counted')");
        assert_similar_tags(&space, ", NULL", i32::MAX);
        let scores = "SELECT tag, similar_tag, tagsim.similarity('cosines', tag, similar_tag), rank FROM cosines";
        space.db.assert_same(scores, "TABLE cosines");
        let related = |space| format!("SELECT * FROM tagsim.related_tags('{space}', 't1', NULL)");
        space.db.assert_same(&related("cosines"), &related("counted"));
    }
}

#[test]
fn the_weighting_is_an_option() {
    let mut space = Spec { weighting: None, ..PPMI }.create(&site());
    assert_eq!(space.status("weighting"), "count");
    for weighting in ["ppmi", "count"] {
        space.db.run(&format!(r#"SELECT tagsim.alter_space('cosines', '{{"weighting": "{weighting}"}}')"#));
        space.spec.weighting = Some(weighting);
        assert_eq!(space.status("weighting"), weighting);
        space.assert_exact();
    }
    let misspelt = Spec { name: "other", weighting: Some("pmi"), ..PPMI }.sql();
    assert!(space.db.assert_refused(&misspelt, &["22023"], "weighting").contains("'ppmi'"));
}

#[test]
fn a_coordinator_weighs_the_sums_of_its_shards() {
    let fleet = Fleet::start();
    let space = fleet.create(Spec { maintenance: "worker", ..PPMI });
    space.assert_catches_up();
    fleet.annotate(1, 200..260);
    space.refresh("auto", "strategy");
    space.assert_catches_up();
}
