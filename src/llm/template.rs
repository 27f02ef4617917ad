//! Fills the prompt files. A value is put in as it is and never rendered again.

use std::sync::LazyLock;

use minijinja::{Environment, UndefinedBehavior, Value};

use crate::run::{Error, Result};

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.add_filter("quoted", |text: &str, tag: &str| quoted(tag, text));
    environment
});

/// The template can use [`quoted`] as a filter: `{{ reply | quoted("reply") }}`.
pub fn render(template: &'static str, context: Value) -> Result<String> {
    Ok(ENVIRONMENT
        .render_str(template, context)
        .map_err(Error::internal)?
        .trim()
        .to_owned())
}

/// `text` between tags that it cannot close.
pub fn quoted(tag: &str, text: &str) -> String {
    format!(
        "<{tag}>\n{}\n</{tag}>",
        text.trim()
            .replace(&format!("</{tag}"), &format!("<\\/{tag}"))
    )
}
