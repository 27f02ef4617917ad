//! Registered functions as a model's tools.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::tool_definition::{brief_definition, definition};
use crate::kernel::{Entry, Registry};
use crate::llm::{Tool, ToolCall};
use crate::run::event::{AgentStep, Step};
use crate::run::{Ctx, Error, Event, Result, excerpt};
use crate::strategy::SampleRequest;

const MAX_RESULT_CHARS: usize = 8000;

pub struct Toolbox {
    tools: Vec<Arc<Entry>>,
    /// Whether the caller chose the tools, and so how much of the model's context they take.
    are_named: bool,
    /// The caller's settings, as arguments for each tool that takes them.
    inherited: Map<String, Value>,
}

impl Toolbox {
    /// The functions that are `named`, or else all that store and delete nothing.
    pub fn new(
        registry: &Registry,
        named: Option<&[String]>,
        caller: &SampleRequest,
    ) -> Result<Self> {
        let mut tools = registry.entries().to_vec();
        match named {
            Some(names) => {
                let wanted = names.iter().map(|name| Ok(&registry.find(name)?.id));
                let wanted: Result<Vec<_>> = wanted.collect();
                let wanted = wanted.map_err(|error| Error::invalid(error).at("tools"))?;
                tools.retain(|tool| wanted.contains(&&tool.id));
            }
            None => tools.retain(|tool| !tool.info.writes),
        }
        Ok(Self {
            tools,
            are_named: named.is_some(),
            inherited: inherited_arguments(caller)?,
        })
    }

    pub fn definitions(&self) -> Vec<Tool> {
        let define = if self.are_named {
            definition
        } else {
            brief_definition
        };
        self.tools.iter().map(|tool| define(tool)).collect()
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
    pub async fn call(&self, cx: &Ctx, call: &ToolCall) -> AgentStep {
        let arguments = match call.arguments.trim() {
            "" => Ok(json!({})),
            _ => serde_json::from_str(&call.arguments),
        };
        let tool = self.find(&call.name);
        let result = match (tool, &arguments) {
            (None, _) => Err(self.no_such_tool()),
            (_, Err(error)) => Err(Error::invalid(format!(
                "the arguments are not valid JSON: {error}"
            ))),
            (Some(tool), Ok(arguments)) => {
                tool.call(cx, self.on_callers_terms(tool, arguments.clone()))
                    .await
            }
        };
        let step = AgentStep {
            function: tool.map_or(&*call.name, |tool| &tool.id).into(),
            arguments: arguments.unwrap_or_else(|_| json!(call.arguments)),
            error: result.as_ref().err().map(Error::to_string),
            output: result.ok(),
        };
        cx.emit(|| Event::Step(Step::Agent(Box::new(step.clone()))));
        step
    }

    fn no_such_tool(&self) -> Error {
        let known: Vec<&str> = self
            .tools
            .iter()
            .map(|tool| tool.tool_name.as_str())
            .collect();
        Error::invalid(format!(
            "there is no such tool; there are {}",
            known.join(", ")
        ))
    }

    /// The model does not choose who is paid, or how a provider may treat the caller's prompt.
    fn on_callers_terms(&self, tool: &Entry, arguments: Value) -> Value {
        let Value::Object(mut arguments) = arguments else {
            return arguments;
        };
        // Nor is it told of an error for naming a model to a tool that takes none.
        arguments.retain(|name, _| name != "model" && !tool.arguments.is_callers_choice(name));
        let callers_model = self.inherited.get("model").unwrap_or(&Value::Null);
        for (name, argument) in &mut arguments {
            tool.arguments
                .set_nested_models(name, argument, callers_model);
        }
        for (name, value) in &self.inherited {
            if tool.arguments.takes(name) {
                arguments.entry(name).or_insert_with(|| value.clone());
            }
        }
        arguments.into()
    }
}

fn inherited_arguments(caller: &SampleRequest) -> Result<Map<String, Value>> {
    let fields = caller.params()?.extra.for_side_call().fields;
    let inherited = SampleRequest {
        model: caller.model.clone(),
        temperature: caller.temperature,
        max_tokens: caller.max_tokens,
        seed: caller.seed,
        extra_body: (!fields.is_empty()).then_some(fields),
        ..SampleRequest::default()
    };
    let mut arguments: Map<String, Value> =
        serde_json::from_value(json!(inherited)).map_err(Error::internal)?;
    arguments.retain(|_, value| !value.is_null());
    Ok(arguments)
}

/// What the model is told of a call. A strategy's losing candidates and its winner's reasoning would
/// only fill its context.
pub fn result_for_model(step: &AgentStep) -> String {
    let mut result = step
        .output
        .clone()
        .unwrap_or_else(|| json!({"error": step.error}));
    if let Some(fields) = result.as_object_mut() {
        fields.retain(|name, value| name != "candidates" && name != "message" && !value.is_null());
    }
    excerpt(&result.to_string(), MAX_RESULT_CHARS).into_owned()
}
