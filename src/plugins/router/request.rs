//! What the router is asked: by a caller, and by the operator's profiles.
//!
//! A strategy's arguments stay as they were written until the strategy is known, so that one that
//! was given can be told from one that was left to its default.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use crate::kernel::Schemas;
use crate::strategy::{Strategies, Task};

/// The name that leaves the choice of a strategy to the router.
pub const AUTO: &str = "auto";

#[derive(Deserialize, ToSchema)]
pub struct RouterRequest {
    /// The task's arguments, and those of any strategy.
    #[serde(flatten)]
    #[schema(value_type = Task)]
    pub arguments: Map<String, Value>,
    /// `auto` takes Reflexion when there are verifiers, and otherwise best-of-N with early
    /// stopping. Given `stages` it takes a cascade, and given `models` best-of-N.
    #[schema(default = "auto")]
    pub strategy: Option<String>,
    /// A stronger model, used only when the result `needs_review`.
    /// @model
    #[schema(min_length = 1, max_length = 256)]
    pub escalate_to: Option<String>,
    /// Recall lessons from this namespace first, and store one there after a verified recovery.
    #[schema(min_length = 1, max_length = 128)]
    pub namespace: Option<String>,
    /// Settings from the server's config file. Arguments given here win over them.
    /// @caller_only
    pub profile: Option<String>,
}

/// Defaults that the operator has named, such as those that `eval` recommends.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Profile {
    pub(super) strategy: Option<String>,
    pub(super) escalate_to: Option<String>,
    /// Arguments of the strategy, checked against its schema at start-up.
    #[serde(flatten)]
    pub(super) arguments: Map<String, Value>,
}

impl Profile {
    pub fn strategy(&self) -> Option<&str> {
        self.strategy.as_deref()
    }
}

/// The arguments of best-of-N for which the router has defaults of its own, and their descriptions.
const REDEFINED: [(&str, &str); 2] = [
    (
        "n",
        "Samples for best-of-N: by default 4 for `bon`, at most 16 for `auto`, and one for each of \
         `models`.",
    ),
    (
        "early_stop",
        "Whether best-of-N stops once it is settled. By default it does under `auto`, and not \
         under `bon`.",
    ),
];

/// Adds every strategy's name and own arguments to the schemas of a router's function.
pub fn extend_schemas(strategies: &Strategies, schemas: &mut Schemas) {
    let mut names = vec![AUTO];
    names.extend(strategies.iter().map(|strategy| strategy.name));
    schemas.input["properties"]["strategy"]["enum"] = json!(names);
    schemas.output["properties"]["strategy"]["enum"] = json!(names);

    let published = &mut schemas.input["properties"];
    for strategy in strategies.iter() {
        let arguments = strategy.function.arguments.schema()["properties"].as_object();
        for (name, schema) in arguments.into_iter().flatten() {
            if !Task::has_argument(name) {
                add_argument(&mut published[name], strategy.name, schema);
            }
        }
    }
    for (name, description) in REDEFINED {
        if let Some(argument) = published[name].as_object_mut() {
            argument.insert("description".into(), description.into());
            argument.shift_remove("default");
        }
    }
}

/// Of an argument that several strategies take, only what they agree on is published. The strategy
/// that is chosen checks the rest.
fn add_argument(published: &mut Value, strategy: &str, schema: &Value) {
    let own = schema["description"].as_str().unwrap_or_default();
    let mut description = format!("For `{strategy}`: {own}");
    match published {
        Value::Object(shared) => {
            let others = shared["description"].as_str().unwrap_or_default();
            description = format!("{others} {description}");
            shared.retain(|keyword, value| schema.get(keyword) == Some(value));
        }
        _ => *published = schema.clone(),
    }
    published["description"] = description.into();
}
