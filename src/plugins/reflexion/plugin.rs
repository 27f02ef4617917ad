//! What the plugin's two strategies share.

use crate::kernel::Plugin;

pub const PLUGIN: Plugin = Plugin {
    name: "reflexion",
    description: "Tries again, and better, after feedback.",
};

pub fn default_k() -> usize {
    3
}
