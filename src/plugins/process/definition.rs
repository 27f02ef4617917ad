//! A process as it is written in a request or in the config file, before any check.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Definition {
    pub(super) steps: Vec<StepDefinition>,
    pub(super) result: Option<String>,
    pub(super) max_steps: Option<usize>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StepDefinition {
    /// The name under which edges and templates know this step.
    #[schema(min_length = 1, max_length = 64)]
    pub(super) id: String,
    /// The function, as `plugin/function`, or a template that gives one.
    pub(super) call: String,
    /// Its arguments. A string that is exactly `{{ expression }}` gives that value; any other is a
    /// template.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub(super) args: Map<String, Value>,
    /// An expression that gives an object of arguments. Those in `args` win over them.
    pub(super) args_from: Option<String>,
    /// Whether a failure of the function is only a warning, and the step's output null.
    #[serde(default)]
    pub(super) optional: bool,
    /// The first edge that holds is taken. With none, the process ends.
    #[serde(default)]
    pub(super) next: Vec<EdgeDefinition>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EdgeDefinition {
    /// An expression over `input` and `steps`. Without one the edge always holds.
    pub(super) when: Option<String>,
    /// The id of the step to run next.
    pub(super) to: String,
}
