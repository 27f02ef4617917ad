//! Presents what `tune` found as one HTML page.

use minijinja::context;
use minijinja::value::Serde;

use super::findings::TuneReport;
use super::wording;
use crate::eval::format::{Table, percent};
use crate::eval::html::{self, CostChart, CostUnit, LineChart, Pair, Setting};
use crate::eval::stats::Estimate;
use crate::run::Result;

impl TuneReport {
    pub fn page(&self) -> Result<String> {
        let values = context! {
            report => Serde(self),
            subject => wording::subject(self),
            review => wording::review(self),
            figures => Serde(wording::figures(self)),
            legend => wording::LEGEND,
            cost_chart => Serde(self.cost_chart()),
            calibration_chart => Serde(self.calibration_chart()),
            calibration_table => Serde(self.calibration_table()),
            error_chart => Serde(self.error_chart()),
        };
        html::render(include_str!("page.html"), values)
    }

    fn cost_chart(&self) -> CostChart {
        let rows = wording::settings(self);
        let mut settings = Vec::new();
        for (name, figures) in &rows {
            settings.push(Setting {
                name,
                cost: figures.mean_cost_usd,
                accuracy: Estimate {
                    mean: figures.accuracy,
                    low: figures.accuracy_low,
                    high: figures.accuracy_high,
                },
                is_chosen: settings.is_empty(),
            });
        }
        CostChart::new(&settings, CostUnit::Dollars)
    }

    fn calibration_chart(&self) -> LineChart {
        let bins = self.calibration.iter();
        let points: Vec<Pair> = bins.map(|bin| [bin.chance, bin.accuracy]).collect();
        LineChart::new("Promised chance", &[], &[[0.0, 0.0], [1.0, 1.0]], &points)
    }

    fn calibration_table(&self) -> Table {
        let mut table = vec![
            ["Promised", "Observed", "Questions"]
                .map(String::from)
                .to_vec(),
        ];
        for bin in &self.calibration {
            table.push(vec![
                percent(bin.chance),
                percent(bin.accuracy),
                bin.questions.to_string(),
            ]);
        }
        table
    }

    fn error_chart(&self) -> LineChart {
        let curve = self.errors_by_share.iter();
        let mut curve: Vec<Pair> = curve.map(|it| [it.share_answered, it.error]).collect();
        // The surest answers are alike, so any part of them is wrong as often.
        curve.insert(0, [0.0, curve[0][1]]);
        let review = &self.review;
        let level = review.max_error.unwrap_or(0.0);
        let as_set = review
            .error_of_rest
            .map(|error| [1.0 - review.share_reviewed, error]);
        let guide = [[0.0, level], [1.0, level]];
        LineChart::new(
            "Share answered without review",
            &curve,
            &guide,
            as_set.as_slice(),
        )
    }
}
