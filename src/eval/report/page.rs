//! Presents the report as one HTML page, with no script and nothing to fetch.
//!
//! Every value is escaped.

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, context};

use super::chart::Chart;
use super::findings::Report;
use super::sections::sections;
use super::{format, tables};
use crate::run::{Error, Result};

impl Report {
    pub fn page(&self) -> Result<String> {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.add_filter("percent", format::percent);
        let values = context! {
            report => Serde(self),
            subject => tables::subject(self),
            figures => Serde(tables::figures(self)),
            legend => tables::legend(self),
            agreement => Serde(tables::agreement(self)),
            sections => Serde(sections(self)),
            chart => Serde(Chart::new(&self.strategies)),
        };
        // The `.html` in the template's name is what turns escaping on.
        environment
            .render_named_str("page.html", include_str!("page.html"), values)
            .map_err(Error::internal)
    }
}
