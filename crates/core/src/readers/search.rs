//! Ranks items by how well they fit the words of a query, after Vandic, van Dam and Frasincar (2012).
//!
//! 1. Each word gets a cluster of tags. It grows from the word's label, or from the tag that names the sense.
//! 2. An item's fit to a word is the mean cosine between the item's tags and that cluster.
//! 3. An item that has `m` of the `q` words scores `(m - 1 + its mean fit to those m) / q`. A fit is at most 1, so one
//!    more word counts for more than any fit.

use foldhash::HashMap;

use super::items::{ItemScorer, ItemSource, best_items};
use super::{Matrix, UNKNOWN_TAG, Vocabulary, read_counts, read_vector, scan_vector};
use crate::pack::TagStats;
use crate::{Association, Centroid, ClusterRules, Result, Row, RowBuilder, TagId, Vector, entries};

/// An item with more tags than this counts for less. Long lists that are pasted onto many items would otherwise win,
/// because the pasting makes their tags alike.
const FOCUSED_TAGS: f64 = 10.0;

/// Returns the `n` best of the items that have any of the words, best first. A tie goes to the lower item.
///
/// Each word is a list of the tags that spell it, with its label first. These tags and `sense` must be in the
/// vocabulary. The words' order and repeats do not matter.
pub fn search<S: ItemSource>(
    source: &S,
    vocabulary: &mut impl Vocabulary,
    matrix: &mut impl Matrix,
    mut words: Vec<Vec<TagId>>,
    sense: Option<TagId>,
    n: usize,
) -> Result<Vec<(S::Key, f32)>> {
    words.sort_unstable();
    words.dedup();
    let wanted = words.concat();
    let sense = sense.map(|sense| grow_cluster(matrix, sense)).transpose()?;
    let words = words.into_iter().map(|spellings| Word::new(matrix, spellings, sense.as_deref()));
    let words = words.collect::<Result<_>>()?;
    Ok(best_items(source, vocabulary, &wanted, Query { matrix, words }, n))
}

struct Query<'a, M> {
    matrix: &'a mut M,
    words: Vec<Word>,
}

impl<M: Matrix> ItemScorer for Query<'_, M> {
    /// With a single word, any item that is found may have the highest score.
    fn ceiling(&self, wanted_tags: usize) -> Option<f32> {
        (self.words.len() > 1).then(|| (wanted_tags as f64 / self.words.len() as f64) as f32)
    }

    #[inline]
    fn score(&mut self, tags: &[TagId]) -> f32 {
        let (mut words_met, mut fits) = (0.0, 0.0);
        for word in &mut self.words {
            if word.spellings.iter().any(|tag| tags.contains(tag)) {
                words_met += 1.0;
                fits += word.fit(tags, self.matrix);
            }
        }
        let focus = (FOCUSED_TAGS / tags.len() as f64).sqrt().min(1.0);
        ((words_met - 1.0 + focus * fits / words_met) / self.words.len() as f64) as f32
    }
}

struct Word {
    spellings: Vec<TagId>,
    /// The centroid of the word's cluster.
    centroid: Centroid,
    /// Remembers each tag's mean cosine to the cluster, since many items have the same tags.
    cosines: HashMap<TagId, f32>,
}

impl Word {
    /// `sense` is a cluster to use in place of the one that grows from the word's label.
    fn new(matrix: &mut impl Matrix, spellings: Vec<TagId>, sense: Option<&[TagId]>) -> Result<Self> {
        let label = spellings[0];
        let cluster = match sense {
            Some(cluster) => cluster.to_vec(),
            None => grow_cluster(matrix, label)?,
        };
        let mut centroid = empty_centroid(matrix);
        for tag in cluster.into_iter().filter(|&tag| tag != label).chain([label]) {
            centroid.add(LoadedTag::read(matrix, tag)?.vector());
        }
        Ok(Self { spellings, centroid, cosines: HashMap::default() })
    }

    /// The mean cosine between an item's tags and the cluster.
    fn fit(&mut self, tags: &[TagId], matrix: &mut impl Matrix) -> f64 {
        let cosine =
            |&tag: &TagId| *self.cosines.entry(tag).or_insert_with(|| mean_cosine(matrix, tag, &self.centroid));
        tags.iter().map(cosine).map(f64::from).sum::<f64>() / tags.len() as f64
    }
}

/// A tag's statistics, and the part of its vector that lies in the vocabulary.
struct LoadedTag {
    row: Row,
    stats: TagStats,
}

impl LoadedTag {
    fn read(matrix: &mut impl Matrix, tag: TagId) -> Result<Self> {
        let stats = matrix.stats(tag).unwrap_or_default();
        let whole = read_vector(matrix, tag)?;
        let mut row = RowBuilder::with_capacity(whole.nnz());
        for (other, count) in entries(&whole) {
            if other as usize >= matrix.tag_ids() {
                return Err(UNKNOWN_TAG);
            }
            if matrix.holds(other) {
                row.push(other, count);
            }
        }
        matrix.allow_interrupt();
        Ok(Self { row: row.finish()?, stats })
    }

    fn vector(&self) -> Vector<'_> {
        Vector { row: &self.row, squared_length: self.stats.squared_length }
    }
}

fn empty_centroid(matrix: &impl Matrix) -> Centroid {
    matrix.reserve(matrix.tag_ids() * Centroid::BYTES_PER_TAG);
    Centroid::new(matrix.tag_ids())
}

/// Grows a cluster from one tag, by trying its most related tags in turn. It is not merged with any other.
fn grow_cluster(matrix: &mut impl Matrix, tag: TagId) -> Result<Vec<TagId>> {
    let (rules, seed) = (ClusterRules::DEFAULT, LoadedTag::read(matrix, tag)?);
    let counts = read_counts(matrix, tag);
    let score = |(other, shared)| {
        Some((other, Association::Cosine.score(shared, seed.stats.items, matrix.stats(other)?.items)))
    };
    let related = counts.into_iter().filter_map(score).collect();
    let mut candidates = Vec::new();
    for other in matrix.best_tags(related, rules.candidates) {
        candidates.push((other, LoadedTag::read(matrix, other)?));
    }
    let candidates = candidates.iter().map(|(other, loaded)| (*other, loaded.vector()));
    Ok(empty_centroid(matrix).grow((tag, seed.vector()), candidates, rules.join_similarity))
}

/// The row needs no filtering here, because the centroid is zero outside the vocabulary.
fn mean_cosine(matrix: &mut impl Matrix, tag: TagId, centroid: &Centroid) -> f32 {
    let mut dot = 0.0;
    matrix.allow_interrupt();
    scan_vector(matrix, tag, |other, weight| dot += centroid.product(other, weight));
    centroid.mean_cosine_from(dot, matrix.stats(tag).map_or(0, |stats| stats.squared_length))
}
