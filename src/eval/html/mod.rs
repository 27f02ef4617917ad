//! What the pages of `eval` and `tune` are made of. A page has no script and nothing to fetch, and
//! every value in it is escaped.

mod cost_chart;
mod line_chart;
mod plot;

use minijinja::{Environment, UndefinedBehavior, Value};

pub use self::cost_chart::{CostChart, CostUnit, Setting};
pub use self::line_chart::{LineChart, Pair};
use crate::run::{Error, Result};

/// `template` extends `layout.html`, and may import the macros of `parts.html`.
pub fn render(template: &str, values: Value) -> Result<String> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.add_global(
        "edges",
        vec![plot::LEFT, plot::RIGHT, plot::TOP, plot::BOTTOM],
    );
    // The `.html` in a template's name is what turns escaping on.
    for (name, source) in [
        ("layout.html", include_str!("layout.html")),
        ("parts.html", include_str!("parts.html")),
        ("style.css", include_str!("style.css")),
    ] {
        environment
            .add_template(name, source)
            .map_err(Error::internal)?;
    }
    environment
        .render_named_str("page.html", template, values)
        .map_err(Error::internal)
}
