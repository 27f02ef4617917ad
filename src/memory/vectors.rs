//! One namespace's vectors, side by side in memory, for an exact scan.
//!
//! A copy of what SQLite holds, never the truth: it may lack new lessons and keep forgotten ones.

use std::collections::BinaryHeap;

#[derive(Default)]
pub struct Vectors {
    serials: Vec<i64>,
    values: Vec<f32>,
    newest: i64,
}

/// Ordered by score, and by serial number among equals.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Match {
    billionths: i64,
    pub serial: i64,
}

impl Match {
    pub fn score(&self) -> f64 {
        self.billionths as f64 / 1e9
    }
}

impl Vectors {
    /// The last serial number that was pushed, or 0.
    pub fn newest(&self) -> i64 {
        self.newest
    }

    pub fn push(&mut self, serial: i64, encoded: &[u8]) {
        self.values.extend(
            encoded
                .as_chunks()
                .0
                .iter()
                .map(|&bytes| f32::from_le_bytes(bytes)),
        );
        self.serials.push(serial);
        self.newest = serial;
    }

    pub fn remove(&mut self, serial: i64) {
        let Some(row) = self.serials.iter().position(|&held| held == serial) else {
            return;
        };
        let dimension = self.values.len() / self.serials.len();
        let last = self.values.len() - dimension;
        self.values.copy_within(last.., row * dimension);
        self.values.truncate(last);
        self.serials.swap_remove(row);
    }

    /// Every vector, the nearest on top. Only those that are popped get sorted.
    pub fn rank(&self, query: &[f32]) -> BinaryHeap<Match> {
        let rows = self.values.chunks_exact(query.len()).zip(&self.serials);
        rows.map(|(row, &serial)| Match {
            billionths: (f64::from(dot(row, query)) * 1e9) as i64,
            serial,
        })
        .collect()
    }
}

pub fn encode(vector: &[f32]) -> Vec<u8> {
    vector
        .iter()
        .flat_map(|value| value.to_le_bytes())
        .collect()
}

/// Separate sums let the compiler use vector instructions; it may not reorder a single one.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    const LANES: usize = 16;
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}
