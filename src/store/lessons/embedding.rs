//! The vectors that the store is given, and the model that they come from.
//!
//! Vectors from different models cannot be compared, so a store holds those of only one.

use std::fmt;

use crate::store::error::{Incompatibility, StoreError};

/// pgvector's limit, applied to both databases.
const MAX_DIMENSION: usize = 16_000;

/// A text's vector, of any length, and the name of the model that made it.
pub struct Embedding {
    pub embedder: String,
    pub vector: Vec<f32>,
}

impl Embedding {
    /// The vector scaled to length 1, so that a dot product is a cosine. The zero vector stays as
    /// it is, and scores 0 against everything.
    pub(super) fn unit_vector(&self) -> Result<Vec<f32>, StoreError> {
        let squares = self.vector.iter().map(|&x| f64::from(x).powi(2));
        let length = squares.sum::<f64>().sqrt();
        if !length.is_finite() || !(1..=MAX_DIMENSION).contains(&self.vector.len()) {
            return Err(StoreError::InvalidVector {
                embedder: self.embedder.clone(),
                max_dimension: MAX_DIMENSION,
            });
        }
        let divisor = length.max(f64::MIN_POSITIVE);
        let scaled = self.vector.iter().map(|&x| (f64::from(x) / divisor) as f32);
        Ok(scaled.collect())
    }

    pub(super) fn embedder_info(&self) -> EmbedderInfo {
        EmbedderInfo {
            name: self.embedder.clone(),
            dimension: self.vector.len() as i64,
        }
    }
}

/// What a store records about the model whose vectors it holds.
#[derive(PartialEq)]
pub struct EmbedderInfo {
    pub name: String,
    pub dimension: i64,
}

impl EmbedderInfo {
    pub fn require_same(&self, offered: &Self) -> Result<(), Incompatibility> {
        if self == offered {
            return Ok(());
        }
        Err(Incompatibility::OtherEmbedder {
            held: self.to_string(),
            offered: offered.to_string(),
        })
    }
}

impl fmt::Display for EmbedderInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({} dimensions)", self.name, self.dimension)
    }
}
