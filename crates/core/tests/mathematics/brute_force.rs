//! The definitions, written out on a dense matrix. It shares no code with the crate.

use std::cmp::Ordering;

use tagsim_core::{Counts, Entry, HashRules, Model, RowBuilder, Settings, TagId, Unwatched, Weighting};

/// An order of the tags' values that has nothing to do with their ids.
pub fn compare(a: TagId, b: TagId) -> Ordering {
    a.wrapping_mul(0x9e37_79b1).cmp(&b.wrapping_mul(0x9e37_79b1))
}

/// For numbers below `2^32`.
pub fn level(x: u64) -> u8 {
    u128::from(x.max(1)).pow(4).ilog2() as u8
}

#[derive(Clone, Debug)]
pub struct Dense {
    pub items: Vec<u32>,
    pub pairs: Vec<Vec<u32>>,
}

impl Dense {
    pub fn of_items<'a>(tags: usize, items: impl IntoIterator<Item = &'a Vec<TagId>>) -> Self {
        let mut dense = Self { items: vec![0; tags], pairs: vec![vec![0; tags]; tags] };
        for item in items {
            for &a in item {
                dense.items[a as usize] += 1;
                item.iter().filter(|&&b| b != a).for_each(|&b| dense.pairs[a as usize][b as usize] += 1);
            }
        }
        dense
    }

    /// All tags are in the vocabulary.
    pub fn of_pairs(pairs: Vec<Vec<u32>>) -> Self {
        Self { items: vec![u32::MAX; pairs.len()], pairs }
    }

    pub fn counts(&self) -> Counts {
        let row = |dense: &Vec<u32>| {
            let mut row = RowBuilder::default();
            (0..).zip(dense).filter(|(_, count)| **count > 0).for_each(|(other, &count)| row.push(other, count));
            row.finish().unwrap()
        };
        Counts { items: self.items.clone(), rows: self.pairs.iter().map(row).collect() }
    }

    pub fn vocabulary(&self, settings: &Settings) -> Vec<TagId> {
        let mut tags: Vec<TagId> = (0..self.items.len() as TagId).collect();
        tags.retain(|&tag| self.items[tag as usize] >= settings.min_count);
        tags.sort_by(|&a, &b| compare(a, b));
        tags
    }

    /// For each tag of the vocabulary, the sum of its counts there.
    pub fn sums(&self, min_count: u32) -> Vec<u64> {
        let is_in = |tag: usize| self.items[tag] >= min_count;
        let sum =
            |a| (0..self.items.len()).filter(|&b| is_in(a) && is_in(b)).map(|b| u64::from(self.pairs[a][b])).sum();
        (0..self.items.len()).map(sum).collect()
    }

    /// Only the entries within the vocabulary mean anything.
    pub fn vectors(&self, weighting: Weighting, min_count: u32) -> Vec<Vec<u32>> {
        let mut vectors = self.pairs.clone();
        if weighting == Weighting::Ppmi {
            let (sums, level) = (self.sums(min_count), |x| i64::from(level(x)));
            let total = level(sums.iter().sum());
            for (row, &own) in vectors.iter_mut().zip(&sums) {
                for (entry, &other) in row.iter_mut().zip(&sums).filter(|(count, _)| **count > 0) {
                    *entry = (level((*entry).into()) + total - level(own) - level(other)).max(0) as u32;
                }
            }
        }
        vectors
    }

    pub fn model(&self, settings: Settings) -> tagsim_core::Result<Model> {
        self.filtered_model(settings, None)
    }

    pub fn filtered_model(&self, settings: Settings, filter: Option<HashRules>) -> tagsim_core::Result<Model> {
        let mut model = Model::new(self.counts(), &self.vocabulary(&settings), settings, &Unwatched)?;
        filter.map_or(Ok(()), |rules| model.filter(rules, None, &Unwatched))?;
        model.score(&Unwatched)?;
        Ok(model)
    }

    /// Each tag's whole ranking, among the pairs that are `allowed`.
    pub fn rankings(&self, settings: &Settings, allowed: impl Fn(TagId, TagId) -> bool) -> Vec<Vec<Entry>> {
        let vocabulary = self.vocabulary(settings);
        let vectors = self.vectors(settings.weighting, settings.min_count);
        let count = |a: TagId, b: TagId| u128::from(vectors[a as usize][b as usize]);
        let dot = |a, b| vocabulary.iter().map(|&d| count(a, d) * count(b, d)).sum::<u128>() as f64;
        let squared_lengths: Vec<f64> = (0..self.items.len() as TagId).map(|tag| dot(tag, tag)).collect();
        let mut rankings = vec![Vec::new(); self.items.len()];
        for &a in &vocabulary {
            let entry = |&b: &TagId| Entry {
                tag: b,
                score: (dot(a, b) / (squared_lengths[a as usize] * squared_lengths[b as usize]).sqrt()) as f32,
            };
            let mut ranking: Vec<Entry> = vocabulary.iter().filter(|&&b| b != a && allowed(a, b)).map(entry).collect();
            ranking.retain(|entry| entry.score > 0.0 && f64::from(entry.score) >= settings.lists.min_similarity);
            // The sort is stable, and the vocabulary is in the order of values.
            ranking.sort_by(|a, b| b.score.total_cmp(&a.score));
            rankings[a as usize] = ranking;
        }
        rankings
    }
}

/// Each list must be a prefix of the ranking that reaches `top_k`, and must not claim to be whole when it is not.
pub fn assert_lists(model: &Model, rankings: &[Vec<Entry>]) {
    for (tag, ranking) in (0..).zip(rankings) {
        let list = model.list(tag);
        let length = list.entries.len().max(model.settings.lists.shown()).min(ranking.len());
        assert_eq!(list.entries, ranking[..length], "the list of tag {tag}");
        let is_bounded = |next: &Entry| list.bound.is_some_and(|bound| next.score <= bound);
        assert!(ranking.get(length).is_none_or(is_bounded), "a tag outside the list of {tag} passes its bound");
    }
}
