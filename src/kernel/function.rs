//! What a plugin's author writes.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use utoipa::ToSchema;

use crate::run::{Ctx, Result};

/// Doc comments on the fields of `Input` and `Output` are published, and read by people and by
/// models.
pub trait Function: Send + Sync + 'static {
    const INFO: Info;
    type Input: DeserializeOwned + ToSchema + Send;
    type Output: Serialize + ToSchema + Send;

    fn call(
        &self,
        cx: &Ctx,
        input: Self::Input,
    ) -> impl Future<Output = Result<Self::Output>> + Send;

    /// Adds to the derived schemas what is known only at start-up, such as the strategies' names.
    fn extend_schemas(&self, _schemas: &mut Schemas) {}
}

/// The JSON Schemas of a function's input and output.
pub struct Schemas {
    pub input: Value,
    pub output: Value,
}

/// A named group of functions.
#[derive(Clone, Copy, Debug)]
pub struct Plugin {
    pub name: &'static str,
    pub description: &'static str,
}

#[derive(Clone, Copy, Debug)]
pub struct Info {
    pub plugin: Plugin,
    pub name: &'static str,
    pub description: &'static str,
    /// Arguments that work as they stand, as JSON. The agent's default tools show only these.
    pub example: &'static str,
    /// Other `plugin/function` names.
    pub aliases: &'static [&'static str],
    /// Other names for arguments, each before the name that it stands for.
    pub argument_aliases: &'static [(&'static str, &'static str)],
    /// Whether a call may store or delete something.
    pub writes: bool,
    /// Present when the function can be chosen by a strategy's name.
    pub strategy: Option<StrategyInfo>,
}

/// What the fronts and eval know of a function that takes a task and returns an outcome.
#[derive(Clone, Copy, Debug)]
pub struct StrategyInfo {
    /// Its name in `strategy`, in an eval spec and in a model's name, such as `bon`.
    pub name: &'static str,
    /// Whether its winner can be a tool call.
    pub supports_tools: bool,
}

impl Info {
    pub const fn new(
        plugin: Plugin,
        name: &'static str,
        description: &'static str,
        example: &'static str,
    ) -> Self {
        Self {
            plugin,
            name,
            description,
            example,
            aliases: &[],
            argument_aliases: &[],
            writes: false,
            strategy: None,
        }
    }
}
