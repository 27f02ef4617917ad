//! One namespace's vectors, side by side in memory, for an exact scan.
//!
//! This is only a cache of what SQLite holds. It may lack new lessons and keep forgotten ones.

use std::collections::BinaryHeap;

#[derive(Default)]
pub struct Vectors {
    /// The serial number that SQLite gave to the lesson of each row.
    serials: Vec<i64>,
    /// The rows, one after another.
    values: Vec<f32>,
    newest: i64,
}

/// Ordered by score, and by serial number among equals.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Match {
    /// The score is kept as a whole number, because a heap needs a total order.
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
        let (values, _) = encoded.as_chunks();
        self.values
            .extend(values.iter().map(|&bytes| f32::from_le_bytes(bytes)));
        self.serials.push(serial);
        self.newest = serial;
    }

    /// Moves the last row into the place of the removed one.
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

/// The form in which SQLite stores a vector, and in which [`Vectors::push`] takes it.
pub fn encode(vector: &[f32]) -> Vec<u8> {
    vector
        .iter()
        .flat_map(|value| value.to_le_bytes())
        .collect()
}

/// Keeps several sums so that the compiler can use vector instructions. It could not with one sum,
/// because it may not reorder floating-point additions.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    const LANES: usize = 16;
    let (a, a_rest) = a.as_chunks::<LANES>();
    let (b, b_rest) = b.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}
