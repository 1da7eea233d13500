//! The readers of counts: tags that are used on the same items.

use foldhash::HashMap;
use tagsim_core::{Association, TagId};

use super::reader::{Answer, Reader, limit};
use crate::compute::Compute;
use crate::pg::{Call, Cell, sql_functions};
use crate::space::choice;

sql_functions!(related_tags, suggest_tags);

fn related_tags(call: &Call) -> Cell<'static> {
    let (n, measure): (_, Association) = (limit(call, 2), choice("measure", &call.required_string(3, "measure")));
    let reader = Reader::open(call);
    let (mut answer, mut vocabulary) = (Answer::new(call, reader.tags.tag_type), reader.vocabulary());
    let found = reader.tag_id(call.argument(1)).and_then(|tag| Some((tag, vocabulary.get(tag)?.items)));
    let Some((tag, items)) = found else { return answer.finish() };

    let (mut candidates, min_count) = (Vec::new(), vocabulary.min_count);
    reader.counts().scan(tag, tag, |_, other, shared| {
        candidates.push((measure.score(shared, items, shared.max(min_count)), (other, shared)));
    });
    let scored = contenders(candidates, n, |_, (other, shared)| {
        Some(measure.score(shared, items, vocabulary.get(other)?.items))
    });
    let scored = scored.into_iter().map(|(score, (other, shared))| (other, score, shared));
    for (other, score, shared) in reader.best_with(scored.collect(), n) {
        answer.push(reader.tags.tag_type.borrow(&other), [Cell::of(score), Cell::of(i64::from(shared))]);
    }
    answer.finish()
}

fn suggest_tags(call: &Call) -> Cell<'static> {
    let (n, reader, compute) = (limit(call, 2), Reader::open(call), Compute::new());
    let (mut vocabulary, mut counts) = (reader.vocabulary(), reader.counts());
    let given = reader.tag_ids(call.argument(1));
    let given: Vec<_> = given.into_iter().filter_map(|tag| Some((tag, vocabulary.get(tag)?.items))).collect();

    let mut sums = HashMap::<TagId, f64>::default();
    for &(tag, items) in &given {
        compute.step(64);
        counts
            .scan(tag, tag, |_, other, shared| *sums.entry(other).or_default() += f64::from(shared) / f64::from(items));
    }
    for (tag, _) in &given {
        sums.remove(tag);
    }
    let means = sums.into_iter().map(|(other, sum)| ((sum / given.len() as f64) as f32, other));
    let scored = contenders(means.collect(), n, |mean, other| vocabulary.get(other).map(|_| mean));
    let best = reader.best(scored.into_iter().map(|(mean, other)| (other, mean)).collect(), n);
    Answer::new(call, reader.tags.tag_type).scored(best)
}

/// Scores the candidates that may be among the `n` best, going by an upper bound on each one's score.
///
/// A score takes the other tag's stats, which lie all over their table. Most candidates of a popular tag need none.
fn contenders<T: Copy>(
    mut bounded: Vec<(f32, T)>,
    n: usize,
    mut score: impl FnMut(f32, T) -> Option<f32>,
) -> Vec<(f32, T)> {
    let falling = |a: &(f32, T), b: &(f32, T)| b.0.total_cmp(&a.0);
    let (mut scored, mut round) = (Vec::new(), n);
    while round > 0 && !bounded.is_empty() {
        if round < bounded.len() {
            bounded.select_nth_unstable_by(round, falling);
        }
        let highest = bounded.drain(..round.min(bounded.len()));
        scored.extend(highest.filter_map(|(bound, candidate)| Some((score(bound, candidate)?, candidate))));
        if scored.len() >= n {
            let least = scored.select_nth_unstable_by(n - 1, falling).1.0;
            bounded.retain(|&(bound, _)| bound >= least);
        }
        round = round.saturating_mul(4);
    }
    scored
}
