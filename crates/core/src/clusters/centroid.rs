//! The mean cosine between a tag and a whole group, in one pass over the tag's vector.

use crate::{Row, TagId, entries};

/// Once more than one dimension in this many is listed as used, `clear` zeroes the whole sum instead.
const DIMENSIONS_PER_LISTED: usize = 8;

/// A tag's counts or weights, and its squared length.
#[derive(Clone, Copy)]
pub struct Vector<'a> {
    pub row: &'a Row,
    pub squared_length: u64,
}

/// The sum of the members' unit vectors.
pub struct Centroid {
    sum: Vec<f64>,
    members: usize,
    /// The dimensions that may be above zero, until there are too many to be worth listing.
    used: Option<Vec<TagId>>,
}

/// What scales a vector to length 1. An empty one stays as it is.
fn scale(squared_length: u64) -> f64 {
    1.0 / (squared_length.max(1) as f64).sqrt()
}

impl Centroid {
    pub const BYTES_PER_TAG: usize = 9;

    pub fn new(tag_ids: usize) -> Self {
        Self { sum: vec![0.0; tag_ids], members: 0, used: Some(Vec::new()) }
    }

    pub fn clear(&mut self) {
        match self.used.replace(Vec::new()) {
            Some(used) => used.into_iter().for_each(|tag| self.sum[tag as usize] = 0.0),
            None => self.sum.fill(0.0),
        }
        self.members = 0;
    }

    pub fn add(&mut self, Vector { row, squared_length }: Vector) {
        let (scale, sum) = (scale(squared_length), self.sum.as_mut_slice());
        entries(row).for_each(|(tag, count)| sum[tag as usize] += scale * f64::from(count));
        self.used.take_if(|used| used.len() + row.nnz() > sum.len() / DIMENSIONS_PER_LISTED);
        self.used.iter_mut().for_each(|used| used.extend_from_slice(row.indices()));
        self.members += 1;
    }

    /// What one entry of a vector adds to its dot product with the sum.
    #[inline]
    fn product(&self, dimension: TagId, count: u32) -> f64 {
        self.sum.get(dimension as usize).map_or(0.0, |sum| sum * f64::from(count))
    }

    /// Rounding hides the order in which the sums were made.
    pub fn mean_cosine(&self, Vector { row, squared_length }: Vector) -> f32 {
        // Four sums, so that no addition waits for the one before.
        let ((tags, last_tags), (counts, last_counts)) = (row.indices().as_chunks::<4>(), row.data().as_chunks::<4>());
        let mut dots = [0.0; 4];
        let mut add = |tags: &[TagId], counts: &[u32]| {
            dots.iter_mut().zip(tags).zip(counts).for_each(|((dot, &tag), &count)| *dot += self.product(tag, count));
        };
        tags.iter().zip(counts).for_each(|(tags, counts)| add(tags, counts));
        add(last_tags, last_counts);
        (dots.iter().sum::<f64>() * scale(squared_length) / self.members as f64) as f32
    }

    /// Starts anew from `seed`, and takes in turn each candidate whose mean cosine to the members is above `least`.
    pub fn grow<'a>(
        &mut self,
        seed: (TagId, Vector),
        candidates: impl Iterator<Item = (TagId, Vector<'a>)>,
        least: f64,
    ) -> Vec<TagId> {
        self.clear();
        self.add(seed.1);
        let mut members = vec![seed.0];
        for (tag, vector) in candidates {
            if f64::from(self.mean_cosine(vector)) > least {
                self.add(vector);
                members.push(tag);
            }
        }
        members
    }
}
