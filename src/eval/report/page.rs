//! Presents the report as one HTML page.

use minijinja::context;
use minijinja::value::Serde;

use super::findings::Report;
use super::sections::sections;
use super::summary::Costs;
use super::tables;
use crate::eval::html::{self, CostChart, Setting};
use crate::eval::stats::Estimate;
use crate::run::Result;

impl Report {
    pub fn page(&self) -> Result<String> {
        let values = context! {
            report => Serde(self),
            subject => tables::subject(self),
            figures => Serde(tables::figures(self)),
            legend => tables::legend(self),
            agreement => Serde(tables::agreement(self)),
            sections => Serde(sections(self)),
            chart => Serde(self.chart()),
        };
        html::render(include_str!("page.html"), values)
    }

    fn chart(&self) -> CostChart {
        let costs = Costs::new(&self.strategies);
        let mut settings = Vec::new();
        for (summary, cost) in self.strategies.iter().zip(costs.amounts) {
            settings.push(Setting {
                name: &summary.name,
                cost,
                accuracy: Estimate {
                    mean: summary.accuracy,
                    low: summary.accuracy_low,
                    high: summary.accuracy_high,
                },
                is_chosen: self.recommendation.strategy.as_ref() == Some(&summary.name),
            });
        }
        CostChart::new(&settings, costs.unit)
    }
}
