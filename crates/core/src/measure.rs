//! The similarity of two vectors, from their dot product and squared lengths.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    Cosine,
    Dice,
    Tanimoto,
}

impl Measure {
    /// Every score comes from here. Each step is one IEEE operation, so all processors give the same bits.
    #[inline]
    pub fn score(self, dot: u64, squared_length: u64, other_squared_length: u64) -> f32 {
        if dot == 0 {
            return 0.0;
        }
        let sum = u128::from(squared_length) + u128::from(other_squared_length);
        (match self {
            Self::Cosine => dot as f64 / (squared_length as f64 * other_squared_length as f64).sqrt(),
            Self::Dice => 2.0 * dot as f64 / sum as f64,
            Self::Tanimoto => dot as f64 / sum.saturating_sub(dot.into()) as f64,
        }) as f32
    }
}
