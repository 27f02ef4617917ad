//! The whole application around a scripted model, for tests that start their runs as a front
//! would.

mod new_plugin;
mod new_strategy;
mod second_opinion;
mod served;
mod summary;

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::app::App;
use crate::config::{Flags, Settings, Variables};
use crate::kernel::{Failure, Progress};
use crate::llm::Llm;
pub use crate::llm::scripted::{Line, Scripted};
use crate::run::{Caller, Interest};

pub struct Rig {
    pub app: App,
    pub model: Arc<Scripted>,
    _home: TempDir,
}

impl Rig {
    pub fn new(model: Arc<Scripted>) -> Self {
        Self::configured(model, "")
    }

    /// `toml` is the content of the settings file.
    pub fn configured(model: Arc<Scripted>, toml: &str) -> Self {
        let home = TempDir::new().unwrap();
        let settings = settings_in(&home, toml);
        let llm = Llm::with_backend(model.clone(), "scripted").unwrap();
        Self {
            app: App::with(&settings, llm).unwrap(),
            model,
            _home: home,
        }
    }

    /// The envelope.
    pub async fn invoke(&self, function: &str, input: Value) -> Result<Value, Failure> {
        let run =
            self.app
                .admission
                .admit(Caller::Operator, self.app.registry.find(function)?, input)?;
        Ok(json!(run.finish().await?))
    }

    /// The output of a call that must succeed.
    pub async fn output(&self, function: &str, input: Value) -> Value {
        self.invoke(function, input).await.unwrap()["output"].take()
    }

    /// The code and detail of a call that must fail.
    pub async fn error(&self, function: &str, input: Value) -> (&'static str, String) {
        let error = self.invoke(function, input).await.unwrap_err().error;
        (error.kind.code(), error.detail)
    }

    /// Every event's name and data, down to `done` or `failed`.
    pub async fn events(&self, function: &str, input: Value) -> Vec<(&'static str, Value)> {
        let run = self
            .app
            .admission
            .admit(
                Caller::Operator,
                self.app.registry.find(function).unwrap(),
                input,
            )
            .unwrap();
        let (mut stream, mut events) = (run.stream(Interest::Deltas).await.unwrap(), Vec::new());
        while let Some(progress) = stream.next().await {
            events.push(match progress {
                Progress::Event(stamped) => (stamped.event.name(), stamped.data()),
                Progress::End(Ok(envelope)) => ("done", json!(envelope)),
                Progress::End(Err(failure)) => (
                    "failed",
                    json!({"detail": failure.error.detail, "usage": failure.usage}),
                ),
            });
        }
        events
    }

    pub fn calls(&self) -> usize {
        self.model.asked().len()
    }
}

/// Settings that keep everything inside `home`.
pub fn settings_in(home: &TempDir, toml: &str) -> Settings {
    std::fs::write(home.path().join("thinktwice.toml"), toml).unwrap();
    let environment = [
        ("HOME", home.path().to_str().unwrap().into()),
        ("PATH", std::env::var("PATH").unwrap_or_default()),
    ];
    let environment: HashMap<String, String> =
        environment.map(|(name, value)| (name.into(), value)).into();
    Settings::read(
        &Flags::default(),
        &Variables::new(environment, home.path()).unwrap(),
    )
    .unwrap()
}

/// Property tests draw the same cases on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}

/// A runtime whose clock moves only when nothing else can, for property tests.
pub fn paused() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .start_paused(true)
        .build()
        .unwrap()
}
