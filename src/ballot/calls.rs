//! Reads a reply's tool calls as an action, with their arguments as an object.

use std::sync::Arc;

use serde_json::Value;

use super::content::{Action, Ballot, Content};
use super::object::Object;
use super::pointer::is_of_modest_size;
use super::reader::{BallotReader, whole_field};
use crate::answer::Answer;
use crate::llm::ToolCall;

impl BallotReader {
    /// `calls` must not be empty.
    pub fn read_calls(&self, calls: &[ToolCall]) -> Ballot {
        let mut tools: Vec<String> = calls.iter().map(|call| call.name.clone()).collect();
        tools.sort();
        let mut by_value: Vec<Value> = calls.iter().map(ToolCall::by_value).collect();
        by_value.sort_by_cached_key(|call| Answer::from_json(call).canonical().to_owned());
        let by_value = Value::from(by_value);
        let whole = Answer::from_json(&by_value);
        let action = Action {
            tools,
            calls: whole.canonical().into(),
        };
        let content = match is_of_modest_size(&by_value) {
            true => self.read_arguments(calls),
            false => Content::Value(whole),
        };
        Ballot {
            action: Some(action.into()),
            content,
        }
    }

    fn read_arguments(&self, calls: &[ToolCall]) -> Content {
        if let ([call], Some(path)) = (calls, &self.path)
            && let Some(field) = call.parsed_arguments().pointer(path.as_str())
        {
            return match (self.read_field(field, path), field.as_str()) {
                // A call acts, even when its argument is "unknown".
                (Content::Refusal, Some(text)) if self.labels.is_none() => {
                    whole_field(text.trim().into())
                }
                (Content::Refusal, _) => Content::Nothing,
                (content, _) => content,
            };
        }
        let mut objects = Vec::new();
        for call in calls {
            let arguments = match call.parsed_arguments() {
                arguments @ Value::Object(_) => arguments,
                _ if call.arguments.trim().is_empty() => Value::Object(Default::default()),
                // No tool could be run with these.
                _ => return Content::Nothing,
            };
            objects.push((&call.name, Object::new(&arguments, "", &self.ignored)));
        }
        objects.sort_by_cached_key(|(tool, object)| (*tool, object.sort_key()));
        let objects: Vec<Object> = objects.into_iter().map(|(_, object)| object).collect();
        Content::Object(Arc::new(match <[Object; 1]>::try_from(objects) {
            Ok([only]) => only,
            Err(several) => Object::list_of(several),
        }))
    }
}
