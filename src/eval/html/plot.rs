//! The frame that every chart is drawn in. As in SVG, `y` grows downwards.

use serde::Serialize;

// The plot's edges inside a picture of 640 by 400.
pub const LEFT: f64 = 66.0;
pub const RIGHT: f64 = 604.0;
pub const TOP: f64 = 16.0;
pub const BOTTOM: f64 = 330.0;
const MAX_STEPS: f64 = 7.0;

#[derive(Serialize)]
pub struct Tick {
    pub at: f64,
    pub label: String,
    /// Whether a narrow screen leaves it out.
    pub is_minor: bool,
}

impl Tick {
    pub fn new(at: f64, label: String) -> Self {
        Self {
            at,
            label,
            is_minor: false,
        }
    }
}

/// An axis for shares. It starts and ends on a multiple of its step.
pub struct PercentAxis {
    /// In percent.
    step: f64,
    /// The lowest and the highest tick, counted in steps from zero.
    first_tick: u32,
    last_tick: u32,
    /// Where those two are drawn.
    from: f64,
    to: f64,
}

impl PercentAxis {
    /// An axis with room for all these shares.
    pub fn vertical(shares: impl Iterator<Item = f64>) -> Self {
        Self::new(shares, BOTTOM, TOP)
    }

    pub fn horizontal(shares: impl Iterator<Item = f64>) -> Self {
        Self::new(shares, LEFT, RIGHT)
    }

    fn new(shares: impl Iterator<Item = f64>, from: f64, to: f64) -> Self {
        let (mut lowest, mut highest) = (100.0_f64, 0.0_f64);
        for share in shares {
            lowest = lowest.min(100.0 * share);
            highest = highest.max(100.0 * share);
        }
        let step = [1.0, 2.0, 5.0, 10.0]
            .into_iter()
            .find(|step| (highest - lowest) / step <= MAX_STEPS)
            .unwrap_or(20.0);
        let last_tick = ((highest / step).ceil() as u32).max(1);
        Self {
            step,
            first_tick: ((lowest / step).floor() as u32).min(last_tick - 1),
            last_tick,
            from,
            to,
        }
    }

    pub fn at(&self, share: f64) -> f64 {
        let steps = 100.0 * share / self.step - f64::from(self.first_tick);
        let step_count = f64::from(self.last_tick - self.first_tick);
        round_to_tenth(self.from + (self.to - self.from) * steps / step_count)
    }

    pub fn ticks(&self) -> Vec<Tick> {
        let percents = (self.first_tick..=self.last_tick).map(|tick| f64::from(tick) * self.step);
        percents
            .map(|percent| Tick::new(self.at(percent / 100.0), format!("{percent}%")))
            .collect()
    }
}

pub fn round_to_tenth(position: f64) -> f64 {
    (position * 10.0).round() / 10.0
}
