//! Where things go on the chart of accuracy against cost. Cost is on a logarithmic axis.

use serde::Serialize;

use super::summary::Summary;
use super::{costs, table};

/// The plot's edges inside the page's 640 by 380 picture.
const LEFT: f64 = 56.0;
const RIGHT: f64 = 628.0;
const TOP: f64 = 14.0;
const BOTTOM: f64 = 330.0;
/// Markers closer than this would hide each other's numbers.
const MARKER: f64 = 21.0;

#[derive(Serialize)]
pub struct Chart {
    edges: [f64; 4],
    cost_label: &'static str,
    cost_ticks: Vec<Tick>,
    accuracy_ticks: Vec<Tick>,
    points: Vec<Point>,
    /// The strategies that no cheaper one matches, cheapest first.
    frontier: Vec<(f64, f64)>,
}

#[derive(Serialize)]
struct Tick {
    at: f64,
    label: String,
}

#[derive(Serialize)]
struct Point {
    x: f64,
    y: f64,
    low: f64,
    high: f64,
    /// Where its number goes: on the point, unless another is there.
    marker_y: f64,
}

impl Chart {
    pub fn of(strategies: &[Summary]) -> Self {
        let (costs, is_in_dollars) = costs(strategies);
        // A strategy that only failed has no cost, which a logarithm cannot place.
        let least = costs
            .iter()
            .copied()
            .filter(|cost| *cost > 0.0)
            .reduce(f64::min)
            .unwrap_or(1.0);
        let (from, to) = (
            least / 1.3,
            costs.iter().copied().fold(least, f64::max) * 1.3,
        );
        let x = |cost: f64| tenths(LEFT + (RIGHT - LEFT) * (cost / from).ln() / (to / from).ln());
        let steps: &[f64] = if to / from > 300.0 {
            &[1.0]
        } else {
            &[1.0, 2.0, 5.0]
        };
        let cost_ticks = (-9..6)
            .flat_map(|power| steps.iter().map(move |step| step * 10_f64.powi(power)))
            .filter(|cost| (from..=to).contains(cost))
            .map(|cost| Tick {
                at: x(cost),
                label: if is_in_dollars {
                    table::dollars(cost)
                } else {
                    cost.to_string()
                },
            });

        let lowest = 100.0
            * strategies
                .iter()
                .map(|summary| summary.accuracy_low)
                .fold(1.0, f64::min);
        let highest = 100.0
            * strategies
                .iter()
                .map(|summary| summary.accuracy_high)
                .fold(0.0, f64::max);
        let step = [1.0, 2.0, 5.0, 10.0]
            .into_iter()
            .find(|step| (highest - lowest) / step <= 7.0)
            .unwrap_or(20.0);
        let (floor, ceiling) = (
            (lowest / step).floor() as u32,
            (highest / step).ceil() as u32,
        );
        let y = |percent: f64| {
            tenths(
                BOTTOM
                    - (BOTTOM - TOP) * (percent / step - floor as f64) / (ceiling - floor) as f64,
            )
        };
        let accuracy_ticks = (floor..=ceiling)
            .map(|tick| tick as f64 * step)
            .map(|at| Tick {
                at: y(at),
                label: format!("{at}%"),
            });

        let mut points: Vec<Point> = Vec::new();
        for (summary, cost) in strategies.iter().zip(&costs) {
            let [y, low, high] = [
                summary.accuracy,
                summary.accuracy_low,
                summary.accuracy_high,
            ]
            .map(|share| y(100.0 * share));
            let x = x(cost.max(least));
            let is_free = |at: &f64| {
                points
                    .iter()
                    .all(|other| (other.x - x).hypot(other.marker_y - at) >= MARKER)
            };
            let away = if y < (TOP + BOTTOM) / 2.0 {
                MARKER
            } else {
                -MARKER
            };
            let marker_y = (0..8)
                .map(|steps| y + away * steps as f64)
                .find(is_free)
                .unwrap_or(y);
            points.push(Point {
                x,
                y,
                low,
                high,
                marker_y,
            });
        }
        let mut frontier: Vec<(f64, f64)> = points.iter().map(|point| (point.x, point.y)).collect();
        frontier.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        frontier.dedup_by(|next, kept| next.1 >= kept.1);
        Self {
            edges: [LEFT, RIGHT, TOP, BOTTOM],
            cost_label: if is_in_dollars {
                "Mean cost per question"
            } else {
                "Mean calls per question"
            },
            cost_ticks: cost_ticks.collect(),
            accuracy_ticks: accuracy_ticks.collect(),
            points,
            frontier,
        }
    }
}

fn tenths(position: f64) -> f64 {
    (position * 10.0).round() / 10.0
}
