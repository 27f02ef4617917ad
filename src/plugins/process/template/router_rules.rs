//! The router's rules as template functions, so that a process can do what `router/solve` does.

use minijinja::value::Serde;
use minijinja::{Error, State, Value};
use serde::de::DeserializeOwned;

use super::limits::{invalid_operation, measure, with_run};
use crate::plugins::router::rules;
use crate::strategy::{Outcome, OutcomeWithLesson};

pub fn with_lessons(arguments: &Value, recalled: &Value) -> Result<Value, Error> {
    let mut arguments: serde_json::Map<_, _> = deserialize(arguments)?;
    if !recalled.is_none() {
        let recalled: Vec<_> = deserialize(&recalled.get_attr("lessons")?)?;
        let lessons = arguments.entry("lessons").or_insert(serde_json::json!([]));
        if let Some(lessons) = lessons.as_array_mut() {
            rules::add_lessons(lessons, recalled);
        }
    }
    Ok(Serde(arguments).into())
}

pub fn on_model(arguments: &Value, model: &str) -> Result<Value, Error> {
    let mut arguments = deserialize(arguments)?;
    rules::move_to_model(&mut arguments, model);
    Ok(Serde(arguments).into())
}

pub fn is_doubtful(outcome: &Value) -> Result<bool, Error> {
    Ok(rules::is_doubtful(&deserialize::<Outcome>(outcome)?))
}

pub fn escalated(first: &Value, stronger: &Value) -> Result<Value, Error> {
    Ok(match deserialize(stronger)? {
        Some(stronger) => Serde(rules::escalated(deserialize(first)?, stronger)).into(),
        None => first.clone(),
    })
}

pub fn lesson_to_keep(outcome: &Value) -> Result<Value, Error> {
    Ok(rules::lesson_to_keep(&deserialize(outcome)?).into())
}

pub fn concluded(state: &State, outcome: &Value) -> Result<Value, Error> {
    let outcome: OutcomeWithLesson = deserialize(outcome)?;
    with_run(state, |run| {
        Serde(rules::concluded(&run.cx, outcome)).into()
    })
}

fn deserialize<T: DeserializeOwned>(value: &Value) -> Result<T, Error> {
    // Measuring refuses a value that is too large to copy.
    measure(value)?;
    let json = serde_json::to_value(value).map_err(invalid_operation)?;
    serde_json::from_value(json).map_err(invalid_operation)
}
