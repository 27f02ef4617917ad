//! Lays out a chart of one share against another, beside a line to compare it with.

use serde::Serialize;

use super::plot::{PercentAxis, Tick};

/// An `x` and a `y`.
pub type Pair = [f64; 2];

#[derive(Serialize)]
pub struct LineChart {
    x_label: &'static str,
    x_ticks: Vec<Tick>,
    y_ticks: Vec<Tick>,
    line: Vec<Pair>,
    guide: Vec<Pair>,
    dots: Vec<Pair>,
}

impl LineChart {
    /// All the pairs are shares. `guide` is drawn dashed.
    pub fn new(x_label: &'static str, line: &[Pair], guide: &[Pair], dots: &[Pair]) -> Self {
        let all = || line.iter().chain(guide).chain(dots);
        let x_axis = PercentAxis::horizontal(all().map(|[x, _]| *x));
        let y_axis = PercentAxis::vertical(all().map(|[_, y]| *y));
        let place = |pairs: &[Pair]| {
            let placed = pairs.iter().map(|[x, y]| [x_axis.at(*x), y_axis.at(*y)]);
            placed.collect()
        };
        Self {
            x_label,
            x_ticks: x_axis.ticks(),
            y_ticks: y_axis.ticks(),
            line: place(line),
            guide: place(guide),
            dots: place(dots),
        }
    }
}
