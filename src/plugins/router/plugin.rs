//! What the plugin's functions share.

use crate::kernel::Plugin;

pub const PLUGIN: Plugin = Plugin {
    name: "router",
    description: "Picks a strategy, runs it and says why.",
};
pub const EXAMPLE: &str =
    r#"{"prompt": "A baker has 12 muffins and bakes 8 more. How many muffins does she have now?"}"#;
pub const ARGUMENT_ALIASES: &[(&str, &str)] = &[("strategie", "strategy")];
