//! Registered functions as a model's tools.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use crate::kernel::{Entry, Registry};
use crate::run::{Ctx, Error, Result, excerpt};

/// Arguments that are the caller's to set, or that would only lengthen every prompt.
const UNLISTED: [&str; 9] = [
    "model",
    "critic_model",
    "host_model",
    "guesser_model",
    "escalate_to",
    "profile",
    "messages",
    "lessons",
    "extra_body",
];
const MAX_RESULT_CHARS: usize = 8000;

pub struct Toolbox {
    tools: Vec<Arc<Entry>>,
    /// The caller's settings, for each tool that takes them.
    inherited: Map<String, Value>,
}

/// One call that the model made.
#[derive(Debug, Serialize, ToSchema)]
pub struct Traced {
    /// As `plugin/function`, or as the model wrote it when there is no such tool.
    pub function: String,
    /// As the model wrote them: a string when they were not JSON.
    pub arguments: Value,
    /// What the function returned, unless it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Value>,
    /// Why it failed. The model is told, and may try again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Toolbox {
    /// The functions named, or else all that store and delete nothing.
    pub fn new(
        registry: &Registry,
        names: Option<&[String]>,
        inherited: Map<String, Value>,
    ) -> Result<Self> {
        let find = |name: &String| {
            registry
                .find(name)
                .cloned()
                .map_err(|error| Error::invalid(error.detail).at("tools"))
        };
        let named: Option<Vec<Arc<Entry>>> = names
            .map(|names| names.iter().map(find).collect())
            .transpose()?;
        let is_offered = |entry: &&Arc<Entry>| match &named {
            Some(named) => named.iter().any(|wanted| wanted.id == entry.id),
            None => !entry.info.writes,
        };
        Ok(Self {
            tools: registry
                .entries()
                .iter()
                .filter(is_offered)
                .cloned()
                .collect(),
            inherited,
        })
    }

    /// In OpenAI's format.
    pub fn definitions(&self) -> Vec<Value> {
        let define = |tool: &Arc<Entry>| {
            let mut parameters = tool.arguments.schema().clone();
            if let Some(properties) = parameters["properties"].as_object_mut() {
                properties.retain(|name, _| !UNLISTED.contains(&name.as_str()));
            }
            // Without `messages`, a strategy needs its `prompt`.
            if tool.arguments.takes("messages") {
                parameters["required"] = json!(["prompt"]);
            }
            let function = json!({"name": tool.tool_name, "description": tool.info.description, "parameters": parameters});
            json!({"type": "function", "function": function})
        };
        self.tools.iter().map(define).collect()
    }

    pub fn entries(&self) -> &[Arc<Entry>] {
        &self.tools
    }

    pub fn find(&self, name: &str) -> Option<&Arc<Entry>> {
        self.tools
            .iter()
            .find(|tool| tool.tool_name == name || *tool.id == *name)
    }

    /// Never fails: a bad call is a result for the model to read.
    pub async fn call(&self, cx: &Ctx, name: &str, arguments: &str) -> Traced {
        let parsed = if arguments.trim().is_empty() {
            Ok(json!({}))
        } else {
            serde_json::from_str(arguments)
        };
        let tool = self.find(name);
        let result = match (tool, &parsed) {
            (None, _) => {
                let known: Vec<&str> = self
                    .tools
                    .iter()
                    .map(|tool| tool.tool_name.as_str())
                    .collect();
                Err(Error::invalid(format!(
                    "there is no such tool; there are {}",
                    known.join(", ")
                )))
            }
            (_, Err(error)) => Err(Error::invalid(format!(
                "the arguments are not valid JSON: {error}"
            ))),
            (Some(tool), Ok(parsed)) => {
                tool.call(cx, self.with_inherited(tool, parsed.clone()))
                    .await
            }
        };
        let (output, error) = result.map_or_else(
            |error| (None, Some(error.detail)),
            |output| (Some(output), None),
        );
        let traced = Traced {
            function: tool.map_or(name, |tool| &tool.id).into(),
            arguments: parsed.unwrap_or_else(|_| arguments.into()),
            output,
            error,
        };
        cx.emit("step", || json!(traced));
        traced
    }

    fn with_inherited(&self, tool: &Entry, mut arguments: Value) -> Value {
        if let Some(fields) = arguments.as_object_mut() {
            // The model does not choose who is paid.
            fields.retain(|name, _| {
                !name.ends_with("model")
                    && !["escalate_to", "profile", "extra_body"].contains(&&**name)
            });
            let verifiers = fields
                .get_mut("verifiers")
                .and_then(Value::as_array_mut)
                .into_iter()
                .flatten();
            for judge in verifiers.filter(|verifier| verifier["type"] == "judge") {
                judge["model"] = self.inherited.get("model").cloned().unwrap_or_default();
            }
            for (name, value) in self
                .inherited
                .iter()
                .filter(|(name, _)| tool.arguments.takes(name))
            {
                fields.entry(name).or_insert_with(|| value.clone());
            }
        }
        arguments
    }
}

impl Traced {
    /// What the model is told. A strategy's losing candidates would only fill its context.
    pub fn for_model(&self) -> String {
        let mut result = self
            .output
            .clone()
            .unwrap_or_else(|| json!({"error": self.error}));
        if let Some(fields) = result.as_object_mut() {
            fields.retain(|name, value| name != "candidates" && !value.is_null());
        }
        excerpt(&result.to_string(), MAX_RESULT_CHARS).into_owned()
    }
}
