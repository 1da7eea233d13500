//! Tells the contexts of one tag apart, from pairs alone.
//!
//! Each other tag starts with the items that it shares with the tag as *unexplained*. The one that best marks many of
//! those names a sense. It explains as many items of each other tag as the two may have in common, and the next is picked.

use foldhash::HashMap;

use super::{Matrix, read_counts};
use crate::TagId;

/// A sense has at least so many items, and one in so many of the tag's.
const FEWEST_ITEMS: u32 = 2;
const ITEMS_PER_SENSE_ITEM: u32 = 100;
const MOST_TAGS: usize = 8;

#[derive(Debug, PartialEq)]
pub struct Sense {
    /// Those with both the tag and the name.
    pub items: u32,
    /// The tag that names it, and then the tags that are most typical of the sense.
    pub tags: Vec<TagId>,
}

struct Partner {
    items: u32,
    shared: u32,
    unexplained: u32,
}

/// The tag's other spellings are `ignored`.
pub fn senses(matrix: &mut impl Matrix, tag: TagId, ignored: &[TagId], n: usize) -> Vec<Sense> {
    let Some(own) = matrix.stats(tag) else { return Vec::new() };
    let counts = read_counts(matrix, tag)
        .into_iter()
        .filter(|(other, shared)| *shared >= FEWEST_ITEMS && !ignored.contains(other));
    let partner =
        |(other, shared)| Some((other, Partner { items: matrix.stats(other)?.items, shared, unexplained: shared }));
    let mut partners: HashMap<_, _> = counts.filter_map(partner).collect();
    let (fewest, mut senses) = (FEWEST_ITEMS.max(own.items / ITEMS_PER_SENSE_ITEM), Vec::new());
    while senses.len() < n {
        matrix.allow_interrupt();
        // A tag that is used everywhere would name no sense.
        let mark =
            |it: &Partner| f64::from(it.unexplained) * (f64::from(it.unexplained) / f64::from(it.items)).sqrt().sqrt();
        let open =
            partners.iter().filter(|(_, it)| it.unexplained >= fewest).map(|(&other, it)| (other, mark(it) as f32));
        let Some(&name) = matrix.best_tags(open.collect(), 1).first() else { break };
        let (items, mut typical) = (partners.remove(&name).expect("it is a partner").shared, Vec::new());
        matrix.scan_row(name, |other, with_name| {
            let Some(it) = partners.get_mut(&other).filter(|it| it.unexplained > 0) else { return };
            let explained = with_name.min(items).min(it.unexplained);
            it.unexplained = Some(it.unexplained - explained).filter(|&left| left > explained).unwrap_or(0);
            typical.push((other, (f64::from(explained) * f64::from(with_name) / f64::from(it.items)) as f32));
        });
        senses.push(Sense { items, tags: [vec![name], matrix.best_tags(typical, MOST_TAGS - 1)].concat() });
    }
    senses
}
