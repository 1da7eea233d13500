//! The items that fit some tags best, in any spelling and in one sense.

use foldhash::HashMap;
use tagsim_core::{Association, Centroid, ClusterRules, Row, RowBuilder, TagId, Vector, entries};

use super::item_access::Items;
use super::reader::{Answer, Reader, Vocabulary, limit};
use super::variants::families_of;
use crate::compute::Compute;
use crate::pg::{Call, Cell, OrRaise, Problem, sql_functions};
use crate::storage::CountReader;

sql_functions!(search);

/// An item with more tags than this counts for less. Long lists that are pasted onto many items would otherwise win,
/// because the pasting makes their tags alike.
const FOCUSED_TAGS: f64 = 10.0;

fn search(call: &Call) -> Cell<'static> {
    let (n, reader, compute) = (limit(call, 2), Reader::open(call), Compute::new());
    let items = Items::open(&reader);
    let answer = Answer::new(call, items.item_type);
    let mut vectors =
        Vectors { vocabulary: reader.vocabulary(), counts: reader.counts(), reader: &reader, compute: &compute };
    let mut given = reader.tag_ids(call.argument(1));
    given.retain(|&tag| vectors.vocabulary.get(tag).is_some());
    let sense = reader.tag_id(call.argument(3)).filter(|&tag| vectors.vocabulary.get(tag).is_some());
    if given.is_empty() || (sense.is_none() && !call.argument(3).is_null()) {
        return answer.finish();
    }

    given.extend(sense);
    let expands = call.required::<bool>(4, "variants") && reader.tags.tag_type.is_text();
    let mut families =
        if expands { families_of(&reader, &given, &compute) } else { given.iter().map(|&tag| vec![tag]).collect() };
    let sense = sense.and_then(|_| families.pop()).map(|sense| vectors.topic(sense[0]));
    families.sort_unstable();
    families.dedup();
    let term = |spellings: Vec<TagId>| {
        let label = spellings[0];
        let cluster = sense.clone().unwrap_or_else(|| vectors.topic(label));
        let mut centroid = vectors.centroid();
        let others = cluster.into_iter().filter(|&tag| tag != label);
        others.chain([label]).for_each(|tag| centroid.add(vectors.read(tag).vector()));
        Term { spellings, centroid, fits: HashMap::default() }
    };
    let wanted = families.concat();
    let mut terms: Vec<Term> = families.into_iter().map(term).collect();

    // Each word that an item has counts for more than any fit.
    let words = terms.len();
    let score = |tags: &[TagId]| {
        let met = terms.iter_mut().filter(|term| term.spellings.iter().any(|tag| tags.contains(tag)));
        let (met, fits) = met.fold((0.0, 0.0), |(met, fits), term| (met + 1.0, fits + term.fit(tags, &mut vectors)));
        let focus = (FOCUSED_TAGS / tags.len() as f64).sqrt().min(1.0);
        Some(((met - 1.0 + focus * fits / met) / words as f64) as f32)
    };
    let ceiling = |met: usize| (met as f64 / words as f64) as f32;
    answer.scored(items.best(&wanted, n, if words > 1 { Some(&ceiling) } else { None }, score))
}

/// One word of the query.
struct Term {
    spellings: Vec<TagId>,
    /// That of the word's cluster.
    centroid: Centroid,
    /// The mean cosine to the cluster, of each tag that has come up.
    fits: HashMap<TagId, f32>,
}

impl Term {
    /// The mean cosine between an item's tags and the cluster.
    fn fit(&mut self, tags: &[TagId], vectors: &mut Vectors) -> f64 {
        let fit = |&tag: &TagId| *self.fits.entry(tag).or_insert_with(|| vectors.mean_cosine(tag, &self.centroid));
        tags.iter().map(fit).map(f64::from).sum::<f64>() / tags.len() as f64
    }
}

/// Reads single vectors from storage.
struct Vectors<'a> {
    reader: &'a Reader,
    vocabulary: Vocabulary<'a>,
    counts: CountReader<'a>,
    compute: &'a Compute,
}

struct Stored {
    row: Row,
    norm: u64,
    items: u32,
}

impl Stored {
    fn vector(&self) -> Vector<'_> {
        Vector { row: &self.row, norm: self.norm }
    }
}

impl Vectors<'_> {
    fn centroid(&self) -> Centroid {
        let tag_ids = self.reader.state().tag_ids as usize;
        self.compute.reserve(tag_ids * Centroid::BYTES_PER_TAG);
        Centroid::new(tag_ids)
    }

    fn read(&mut self, tag: TagId) -> Stored {
        let (stats, tag_ids) = (self.vocabulary.get(tag).unwrap_or_default(), self.reader.state().tag_ids);
        let mut row = RowBuilder::default();
        self.counts.scan(tag, tag, |_, other, count| {
            if other >= tag_ids {
                Problem::damaged("a count belongs to an unknown tag").raise();
            }
            self.vocabulary.get(other).into_iter().for_each(|_| row.push(other, count));
        });
        self.compute.step(64);
        Stored { row: row.finish().or_raise(), norm: stats.norm, items: stats.items }
    }

    /// The cluster that grows from this tag, before any merging.
    fn topic(&mut self, tag: TagId) -> Vec<TagId> {
        let (rules, seed) = (ClusterRules::DEFAULT, self.read(tag));
        let score = |(other, shared)| {
            Some((other, Association::Cosine.score(shared, seed.items, self.vocabulary.get(other)?.items)))
        };
        let related = self.reader.best(entries(&seed.row).filter_map(score).collect(), rules.candidates);
        let mut id = self.reader.tags.ids();
        let candidates: Vec<_> =
            related.iter().filter_map(|(value, _)| id(value)).map(|tag| (tag, self.read(tag))).collect();
        let candidates = candidates.iter().map(|(tag, stored)| (*tag, stored.vector()));
        self.centroid().grow((tag, seed.vector()), candidates, rules.join_similarity)
    }

    /// Streams the tag's row past the centroid, which is zero outside the vocabulary.
    fn mean_cosine(&mut self, tag: TagId, centroid: &Centroid) -> f32 {
        let mut dot = 0.0;
        self.compute.step(64);
        self.counts.scan(tag, tag, |_, other, count| dot += centroid.product(other, count));
        centroid.mean_cosine_from(dot, self.vocabulary.get(tag).map_or(0, |stats| stats.norm))
    }
}
