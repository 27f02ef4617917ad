//! What a run's templates can read, and the threads that they run on.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::Arc;
use std::time::{Duration, Instant};

use minijinja::Value as Data;
use minijinja::value::Serde;
use serde_json::{Map, Value};
use tokio::sync::Semaphore;

use super::engine::{HOST, Host};
use super::template::Template;
use crate::run::{Ctx, Error, Result};

/// For all of a run's templates together. Fuel misses some slow instructions, such as an index into a long text.
const TEMPLATE_TIME: Duration = Duration::from_secs(5);

/// One job for each core, so that the memory of all templates together is bounded too.
pub struct Workers(Arc<Semaphore>);

impl Workers {
    pub fn new() -> Self {
        Self(Arc::new(Semaphore::new(
            std::thread::available_parallelism().map_or(1, NonZero::get),
        )))
    }

    pub async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let permit = self
            .0
            .clone()
            .acquire_owned()
            .await
            .map_err(Error::internal)?;
        // The job keeps the permit, since it outlives a run that is cancelled.
        let job = tokio::task::spawn_blocking(move || (job(), permit).0);
        job.await.map_err(Error::internal)?
    }
}

pub struct Scope<'a> {
    cx: &'a Ctx,
    workers: &'a Workers,
    input: Data,
    steps: BTreeMap<String, Data>,
    time_left: Duration,
}

impl<'a> Scope<'a> {
    pub fn new(cx: &'a Ctx, workers: &'a Workers, input: Map<String, Value>) -> Self {
        Self {
            cx,
            workers,
            input: Serde(input).into(),
            steps: BTreeMap::new(),
            time_left: TEMPLATE_TIME,
        }
    }

    pub fn set_step(&mut self, id: &str, output: &Value) {
        self.steps.insert(id.into(), Serde(output).into());
    }

    pub async fn render(&mut self, template: &Arc<Template>) -> Result<Value> {
        if let Template::Literal(value) = &**template {
            return Ok(value.clone());
        }
        let (template, cx, time_left) = (template.clone(), self.cx.clone(), self.time_left);
        let (input, steps) = (self.input.clone(), Data::from(self.steps.clone()));
        let rendering = self.workers.run(move || {
            let until = Instant::now() + time_left;
            let host = Data::from_object(Host { cx, until });
            let value = template
                .render(&BTreeMap::from([("input", input), ("steps", steps), (HOST, host)]).into());
            Ok((value, until.saturating_duration_since(Instant::now())))
        });
        let (value, time_left) = rendering.await?;
        self.time_left = time_left;
        value
    }
}
