//! The report as one HTML page, with no script and nothing to fetch. Every value is escaped.

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, context};

use super::chart::Chart;
use super::{Report, table};
use crate::run::{Error, Result};

impl Report {
    pub fn page(&self) -> Result<String> {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.add_filter("percent", table::percent);
        let values = context! {
            report => Serde(self),
            subject => self.subject(),
            figures => Serde(self.figures()),
            legend => self.legend(),
            agreement => Serde(self.agreement()),
            chart => Serde(Chart::of(&self.strategies)),
        };
        // The name's ending is what turns escaping on.
        environment
            .render_named_str("page.html", include_str!("page.html"), values)
            .map_err(Error::internal)
    }
}
