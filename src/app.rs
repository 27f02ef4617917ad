//! Wires the settings into the parts that every front shares.

use std::sync::Arc;

use crate::config::Settings;
use crate::kernel::{Door, Registry};
use crate::llm::Llm;
use crate::memory::Store;
use crate::plugins::{self, Lessons};
use crate::run::{Error, Result};
use crate::sandbox::Sandbox;
use crate::verify::Verifiers;

/// Making one does no I/O: models, the store and the sandbox start on first use.
pub struct App {
    pub registry: Registry,
    pub door: Arc<Door>,
    pub verifiers: Verifiers,
    pub lessons: Lessons,
}

impl App {
    pub fn new(settings: &Settings) -> Result<Self> {
        Self::with(
            settings,
            Llm::new(settings.llm.clone())?,
            Registry::new(settings.ceilings),
        )
    }

    /// The built-in plugins are added to those already in `registry`, and all call `llm`.
    pub fn with(settings: &Settings, llm: Llm, mut registry: Registry) -> Result<Self> {
        let lessons = Lessons {
            store: Arc::new(Store::new(settings.store.clone())),
            llm: llm.clone(),
        };
        let sandbox = settings
            .sandbox
            .clone()
            .map(|sandbox| Arc::new(Sandbox::new(sandbox)))
            .map_err(|off| off.to_string());
        let verifiers = Verifiers {
            llm,
            sandbox,
            webhooks: Arc::new(settings.webhooks.clone()),
        };
        let in_file = |error: Error| match &settings.file {
            Some(file) => error.at(file.display()),
            None => error,
        };
        plugins::register(
            &mut registry,
            &verifiers,
            &lessons,
            settings.plugins.clone(),
        )
        .map_err(in_file)?;
        Ok(Self {
            registry,
            door: Arc::new(Door::new(settings.max_runs, settings.budget)),
            verifiers,
            lessons,
        })
    }

    pub fn llm(&self) -> &Llm {
        &self.verifiers.llm
    }
}
