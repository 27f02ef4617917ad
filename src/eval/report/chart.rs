//! Lays out the chart of accuracy against cost. As in SVG, `y` grows downwards.

use serde::Serialize;

use super::format::dollars;
use super::summary::{CostUnit, Costs, Summary};

// The plot's edges inside the page's picture of 640 by 380.
const LEFT: f64 = 56.0;
const RIGHT: f64 = 628.0;
const TOP: f64 = 14.0;
const BOTTOM: f64 = 330.0;
/// Markers that are closer than this would hide each other's numbers.
const MARKER_SPACING: f64 = 21.0;
/// How many positions are tried for a marker before it is left to overlap.
const MARKER_POSITIONS: u32 = 8;
/// The factor by which the cost axis reaches past the lowest and the highest cost.
const COST_MARGIN: f64 = 1.3;
/// A cost axis that spans a larger factor than this has ticks only at the powers of ten.
const WIDE_COST_SPAN: f64 = 300.0;
const MAX_ACCURACY_STEPS: f64 = 7.0;

#[derive(Serialize)]
pub struct Chart {
    edges: [f64; 4],
    cost_label: &'static str,
    cost_ticks: Vec<Tick>,
    accuracy_ticks: Vec<Tick>,
    /// One for each strategy.
    points: Vec<Point>,
    /// The strategies that no cheaper one matches, cheapest first.
    frontier: Vec<Point>,
}

#[derive(Serialize)]
struct Tick {
    at: f64,
    label: String,
}

#[derive(Clone, Copy, Serialize)]
struct Point {
    x: f64,
    y: f64,
    /// The `y` of each end of the accuracy's interval.
    low: f64,
    high: f64,
    /// Where the strategy's number goes. That is on the point, unless another marker is there.
    marker_y: f64,
}

impl Chart {
    pub fn new(strategies: &[Summary]) -> Self {
        let costs = Costs::new(strategies);
        let cost_axis = CostAxis::new(&costs.amounts);
        let accuracy_axis = AccuracyAxis::new(strategies);
        let mut points = Vec::new();
        for (summary, cost) in strategies.iter().zip(costs.amounts) {
            let x = cost_axis.x(cost.max(cost_axis.lowest_cost));
            let y = accuracy_axis.y(100.0 * summary.accuracy);
            points.push(Point {
                x,
                y,
                low: accuracy_axis.y(100.0 * summary.accuracy_low),
                high: accuracy_axis.y(100.0 * summary.accuracy_high),
                marker_y: place_marker(x, y, &points),
            });
        }
        Self {
            edges: [LEFT, RIGHT, TOP, BOTTOM],
            cost_label: match costs.unit {
                CostUnit::Dollars => "Mean cost per question",
                CostUnit::Calls => "Mean calls per question",
            },
            cost_ticks: cost_axis.ticks(costs.unit),
            accuracy_ticks: accuracy_axis.ticks(),
            frontier: frontier(&points),
            points,
        }
    }
}

/// The horizontal axis, which is logarithmic.
struct CostAxis {
    /// The lowest cost above zero. A strategy that only failed has no cost, which a logarithm
    /// cannot place, so it is drawn here.
    lowest_cost: f64,
    start: f64,
    end: f64,
}

impl CostAxis {
    fn new(costs: &[f64]) -> Self {
        let positive_costs = costs.iter().copied().filter(|cost| *cost > 0.0);
        let lowest_cost = positive_costs.reduce(f64::min).unwrap_or(1.0);
        let highest_cost = costs.iter().copied().fold(lowest_cost, f64::max);
        Self {
            lowest_cost,
            start: lowest_cost / COST_MARGIN,
            end: highest_cost * COST_MARGIN,
        }
    }

    fn x(&self, cost: f64) -> f64 {
        let span = (self.end / self.start).ln();
        round_to_tenth(LEFT + (RIGHT - LEFT) * (cost / self.start).ln() / span)
    }

    fn ticks(&self, unit: CostUnit) -> Vec<Tick> {
        let is_wide = self.end / self.start > WIDE_COST_SPAN;
        let multiples: &[f64] = if is_wide { &[1.0] } else { &[1.0, 2.0, 5.0] };
        let mut ticks = Vec::new();
        for power in -9..6 {
            for multiple in multiples {
                let cost = multiple * 10_f64.powi(power);
                if !(self.start..=self.end).contains(&cost) {
                    continue;
                }
                let label = match unit {
                    CostUnit::Dollars => dollars(cost),
                    CostUnit::Calls => cost.to_string(),
                };
                ticks.push(Tick {
                    at: self.x(cost),
                    label,
                });
            }
        }
        ticks
    }
}

/// The vertical axis, in percent. It starts and ends on a multiple of its step.
struct AccuracyAxis {
    step: f64,
    /// The lowest and the highest tick, counted in steps from zero.
    first_tick: u32,
    last_tick: u32,
}

impl AccuracyAxis {
    fn new(strategies: &[Summary]) -> Self {
        let mut lowest: f64 = 100.0;
        let mut highest: f64 = 0.0;
        for summary in strategies {
            lowest = lowest.min(100.0 * summary.accuracy_low);
            highest = highest.max(100.0 * summary.accuracy_high);
        }
        let step = [1.0, 2.0, 5.0, 10.0]
            .into_iter()
            .find(|step| (highest - lowest) / step <= MAX_ACCURACY_STEPS)
            .unwrap_or(20.0);
        Self {
            step,
            first_tick: (lowest / step).floor() as u32,
            last_tick: (highest / step).ceil() as u32,
        }
    }

    fn y(&self, percent: f64) -> f64 {
        let steps_up = percent / self.step - f64::from(self.first_tick);
        let step_count = f64::from(self.last_tick - self.first_tick);
        round_to_tenth(BOTTOM - (BOTTOM - TOP) * steps_up / step_count)
    }

    fn ticks(&self) -> Vec<Tick> {
        let mut ticks = Vec::new();
        for tick in self.first_tick..=self.last_tick {
            let percent = f64::from(tick) * self.step;
            ticks.push(Tick {
                at: self.y(percent),
                label: format!("{percent}%"),
            });
        }
        ticks
    }
}

/// Moves a marker from its point towards the middle of the plot, until it is clear of the others.
fn place_marker(x: f64, y: f64, placed: &[Point]) -> f64 {
    let is_in_top_half = y < (TOP + BOTTOM) / 2.0;
    let shift = if is_in_top_half {
        MARKER_SPACING
    } else {
        -MARKER_SPACING
    };
    for shifts in 0..MARKER_POSITIONS {
        let marker_y = y + shift * f64::from(shifts);
        let is_clear = placed
            .iter()
            .all(|other| (other.x - x).hypot(other.marker_y - marker_y) >= MARKER_SPACING);
        if is_clear {
            return marker_y;
        }
    }
    y
}

fn frontier(points: &[Point]) -> Vec<Point> {
    let mut by_cost = points.to_vec();
    by_cost.sort_by(|a, b| a.x.total_cmp(&b.x).then(a.y.total_cmp(&b.y)));
    let mut frontier: Vec<Point> = Vec::new();
    for point in by_cost {
        let is_more_accurate = frontier.last().is_none_or(|cheaper| point.y < cheaper.y);
        if is_more_accurate {
            frontier.push(point);
        }
    }
    frontier
}

fn round_to_tenth(position: f64) -> f64 {
    (position * 10.0).round() / 10.0
}
