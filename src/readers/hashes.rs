//! Loads a whole scope, to show what the hash filter makes of it.

use tagsim_core::{Grid, HashRules, Hashed, Outcome};

use super::Reader;
use crate::compute::Compute;
use crate::maintain::read_model;
use crate::pg::Value;

/// Visits each tag of the vocabulary as a value of type `text`, with its hash under these rules, in the order of the tags' values.
pub fn cluster_hashes(reader: &Reader, rules: HashRules, mut visit: impl FnMut(&Value, Hashed)) {
    let compute = Compute::new();
    let loaded = read_model(&reader.space, reader.scope(), reader.options(), &compute);
    let model = &loaded.model;
    let hashes = compute.run(|monitor| model.hashes(rules, monitor));
    let texts = reader.texts(hashes.iter().map(|&(tag, _)| loaded.dictionary.value(tag)));
    texts.iter().zip(hashes).for_each(|(text, (_, hashed))| text.iter().for_each(|text| visit(text, hashed)));
}

/// Visits the outcome of each setting of the grid. `visit` also gets the number of tags in the vocabulary.
pub fn hash_tradeoff(reader: &Reader, grid: &Grid, compute: &Compute, mut visit: impl FnMut(Outcome, u64)) {
    let model = read_model(&reader.space, reader.scope(), reader.options(), compute).model;
    let outcomes = compute.run(|monitor| model.tradeoff(grid, monitor));
    let tags = model.vocabulary().len() as u64;
    drop(model);
    outcomes.into_iter().for_each(|outcome| visit(outcome, tags));
}
