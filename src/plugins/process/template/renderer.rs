//! Renders the templates of one run off the async threads, and holds the variables that they read.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use minijinja::Value as JinjaValue;
use minijinja::value::Serde;
use serde_json::{Map, Value};

use super::json::Template;
use super::limits::{RUN_STATE, RunState};
use crate::offload::off_thread;
use crate::run::{Ctx, Result};

/// The time for all of a run's templates together. Fuel is not enough, because it misses some slow
/// instructions, such as an index into a long text.
const TEMPLATE_TIME: Duration = Duration::from_secs(5);

pub struct Renderer<'a> {
    cx: &'a Ctx,
    input: JinjaValue,
    steps: BTreeMap<String, JinjaValue>,
    time_left: Duration,
}

impl<'a> Renderer<'a> {
    pub fn new(cx: &'a Ctx, input: Map<String, Value>) -> Self {
        Self {
            cx,
            input: Serde(input).into(),
            steps: BTreeMap::new(),
            time_left: TEMPLATE_TIME,
        }
    }

    pub fn set_step_output(&mut self, id: &str, output: &Value) {
        self.steps.insert(id.into(), Serde(output).into());
    }

    pub async fn render(&mut self, template: &Arc<Template>) -> Result<Value> {
        if let Template::Literal(value) = template.as_ref() {
            return Ok(value.clone());
        }
        let template = template.clone();
        let cx = self.cx.clone();
        let time_left = self.time_left;
        let mut variables = BTreeMap::from([
            ("input", self.input.clone()),
            ("steps", JinjaValue::from(self.steps.clone())),
        ]);
        let rendering = off_thread(move || {
            // The clock starts here, so that the wait for a core does not count.
            let deadline = Instant::now() + time_left;
            let run = RunState { cx, deadline };
            variables.insert(RUN_STATE, JinjaValue::from_object(run));
            let result = template.render(&variables.into());
            (result, deadline.saturating_duration_since(Instant::now()))
        });
        let (result, time_left) = rendering.await?;
        self.time_left = time_left;
        result
    }

    /// Whether `condition` gives a value that a template's `if` would take as true.
    pub async fn is_true(&mut self, condition: &Arc<Template>) -> Result<bool> {
        let value = self.render(condition).await?;
        Ok(JinjaValue::from(Serde(value)).is_true())
    }
}
