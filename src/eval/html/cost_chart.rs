//! Lays out the chart of accuracy against cost.

use serde::Serialize;

use super::plot::{BOTTOM, LEFT, PercentAxis, RIGHT, TOP, Tick, round_to_tenth};
use crate::eval::format::{dollars, percent};
use crate::eval::stats::Estimate;

/// Markers that are closer than this would hide each other's numbers.
const MARKER_SPACING: f64 = 21.0;
/// A marker that would have to move further than this from its point is left to overlap.
const MAX_MARKER_SHIFT: u32 = 170;
/// The factor by which the cost axis reaches past the lowest and the highest cost.
const COST_MARGIN: f64 = 1.3;
/// A cost axis that spans a larger factor than this has ticks only at the powers of ten.
const WIDE_COST_SPAN: f64 = 300.0;
/// Past this factor a phone, where the labels are larger, shows every other tick.
const NARROW_COST_SPAN: f64 = 20.0;
/// How far to the left of the cheapest paid setting a free one is drawn, as a factor.
const FREE_GAP: f64 = 3.0;

#[derive(Clone, Copy)]
pub enum CostUnit {
    Dollars,
    Calls,
}

/// One setting to draw.
pub struct Setting<'a> {
    pub name: &'a str,
    pub cost: f64,
    pub accuracy: Estimate,
    pub is_chosen: bool,
}

#[derive(Serialize)]
pub struct CostChart {
    x_label: &'static str,
    x_ticks: Vec<Tick>,
    y_ticks: Vec<Tick>,
    /// One for each setting.
    points: Vec<Point>,
    /// The settings that no cheaper one matches, cheapest first.
    frontier: Vec<Point>,
}

#[derive(Clone, Serialize)]
struct Point {
    name: String,
    accuracy: String,
    is_chosen: bool,
    x: f64,
    y: f64,
    /// The `y` of each end of the accuracy's interval.
    low: f64,
    high: f64,
    /// Where the setting's number goes. That is on the point, unless another marker is there.
    marker_y: f64,
}

impl CostChart {
    pub fn new(settings: &[Setting], unit: CostUnit) -> Self {
        let costs: Vec<f64> = settings.iter().map(|setting| setting.cost).collect();
        let cost_axis = CostAxis::new(&costs);
        let ends = settings
            .iter()
            .flat_map(|setting| [setting.accuracy.low, setting.accuracy.high]);
        let accuracy_axis = PercentAxis::vertical(ends);
        let mut points = Vec::new();
        for setting in settings {
            let x = cost_axis.x(setting.cost.max(cost_axis.lowest_cost));
            let y = accuracy_axis.at(setting.accuracy.mean);
            points.push(Point {
                name: setting.name.into(),
                accuracy: percent(setting.accuracy.mean),
                is_chosen: setting.is_chosen,
                x,
                y,
                low: accuracy_axis.at(setting.accuracy.low),
                high: accuracy_axis.at(setting.accuracy.high),
                marker_y: place_marker(x, y, &points),
            });
        }
        Self {
            x_label: match unit {
                CostUnit::Dollars => "Mean cost per question (logarithmic)",
                CostUnit::Calls => "Mean calls per question (logarithmic)",
            },
            x_ticks: cost_axis.ticks(unit),
            y_ticks: accuracy_axis.ticks(),
            frontier: frontier(&points),
            points,
        }
    }
}

/// The horizontal axis, which is logarithmic.
struct CostAxis {
    /// Where the cheapest setting is drawn. A logarithm cannot place a cost of zero, so that has a
    /// place of its own at the left.
    lowest_cost: f64,
    has_zero: bool,
    start: f64,
    end: f64,
}

impl CostAxis {
    fn new(costs: &[f64]) -> Self {
        let positive_costs = costs.iter().copied().filter(|cost| *cost > 0.0);
        let mut lowest_cost = positive_costs.reduce(f64::min).unwrap_or(1.0);
        let highest_cost = costs.iter().copied().fold(lowest_cost, f64::max);
        let has_zero = costs.contains(&0.0);
        if has_zero {
            lowest_cost /= FREE_GAP;
        }
        Self {
            lowest_cost,
            has_zero,
            start: lowest_cost / COST_MARGIN,
            end: highest_cost * COST_MARGIN,
        }
    }

    fn x(&self, cost: f64) -> f64 {
        let span = (self.end / self.start).ln();
        round_to_tenth(LEFT + (RIGHT - LEFT) * (cost / self.start).ln() / span)
    }

    fn ticks(&self, unit: CostUnit) -> Vec<Tick> {
        let span = self.end / self.start;
        let is_wide = span > WIDE_COST_SPAN;
        let multiples: &[f64] = if is_wide { &[1.0] } else { &[1.0, 2.0, 5.0] };
        let mut ticks = Vec::new();
        let mut first = self.start;
        if self.has_zero {
            ticks.push(Tick::new(self.x(self.lowest_cost), "0".into()));
            first *= FREE_GAP;
        }
        for power in -9..6 {
            for multiple in multiples {
                let cost = multiple * 10_f64.powi(power);
                if !(first..=self.end).contains(&cost) {
                    continue;
                }
                let label = match unit {
                    CostUnit::Dollars => dollars(cost),
                    CostUnit::Calls => cost.to_string(),
                };
                ticks.push(Tick {
                    is_minor: ticks.len() % 2 == 1 && span > NARROW_COST_SPAN,
                    ..Tick::new(self.x(cost), label)
                });
            }
        }
        ticks
    }
}

/// The nearest place above or below its point in which a marker is clear of the others.
fn place_marker(x: f64, y: f64, placed: &[Point]) -> f64 {
    let is_clear = |marker_y: &f64| {
        let distance = |other: &Point| (other.x - x).hypot(other.marker_y - marker_y);
        (TOP..=BOTTOM).contains(marker_y) && placed.iter().all(|it| distance(it) >= MARKER_SPACING)
    };
    let shifts = (0..MAX_MARKER_SHIFT).map(f64::from);
    let mut places = shifts.flat_map(|shift| [y - shift, y + shift]);
    round_to_tenth(places.find(is_clear).unwrap_or(y))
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
