//! Checks a name that the caller wrote against the names that exist.

use crate::run::{Error, Result, excerpt};

/// The error lists the `known` names. `what` is the kind of thing named, such as "step".
pub fn check_known<'a>(
    what: &str,
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Result<()> {
    let known: Vec<&str> = known.into_iter().collect();
    if known.contains(&name) {
        return Ok(());
    }
    let list = if known.is_empty() {
        "none".into()
    } else {
        known.join(", ")
    };
    Err(Error::invalid(format!(
        "there is no {what} `{}`; there are {}",
        excerpt(name, 80),
        excerpt(&list, 600)
    )))
}
