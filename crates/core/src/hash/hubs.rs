//! Which tags are hubs.

/// A tag that passes any of these limits is a hub.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct HubRule {
    /// Its vector sums to more than this.
    pub sum: Option<f64>,
    /// Its vector is longer than this.
    pub norm: Option<f64>,
    /// It is in this share of the vocabulary with the greatest sums. Tags that tie across the line are all left out.
    pub quota: Option<f64>,
    /// The most hubs that the quota makes. Each costs a pass over the whole matrix.
    pub most: Option<usize>,
}

/// A vector's sum and its length, or the limits on them.
pub(crate) type Sizes = [f64; 2];

impl HubRule {
    /// The greatest sizes of a tag that is no hub. `sizes` has all vectors of the vocabulary, and maybe empty ones.
    pub(crate) fn limits(&self, sizes: &[Sizes], vocabulary: usize) -> Sizes {
        let by_quota = self.quota.map(|quota| {
            let hubs = ((quota * vocabulary as f64) as usize).min(self.most.unwrap_or(usize::MAX));
            let mut sums: Vec<f64> = sizes.iter().map(|&[sum, _]| sum).collect();
            if hubs < sums.len() { *sums.select_nth_unstable_by(hubs, |a, b| b.total_cmp(a)).1 } else { 0.0 }
        });
        let [sum, by_quota, length] = [self.sum, by_quota, self.norm].map(|limit| limit.unwrap_or(f64::INFINITY));
        [sum.min(by_quota), length]
    }
}
