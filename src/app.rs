//! Wires the settings into the parts that every front shares.

use std::sync::Arc;

use crate::config::Settings;
use crate::kernel::{Admission, Registry, StoredRuns};
use crate::llm::Llm;
use crate::plugins::{self, Router};
use crate::run::Result;
use crate::sandbox::Sandbox;
use crate::services::Services;
use crate::verify::VerifierFactory;

/// Making one does no I/O: models, the store and the sandbox start on first use.
pub struct App {
    pub registry: Registry,
    pub admission: Arc<Admission>,
    pub services: Services,
    pub router: Arc<Router>,
}

impl App {
    pub fn new(settings: &Settings) -> Result<Self> {
        Self::with(settings, Llm::new(settings.llm.clone())?)
    }

    /// Every plugin calls `llm`, in place of the models in the settings.
    pub fn with(settings: &Settings, llm: Llm) -> Result<Self> {
        let verifiers = VerifierFactory {
            llm: llm.clone(),
            sandbox: settings.sandbox.clone().map(Sandbox::new).map(Arc::new),
            webhooks: Arc::new(settings.webhooks.clone()),
        };
        let services = Services {
            llm,
            verifiers,
            store: settings.store.clone(),
            max_samples: settings.ceilings.n as usize,
            straggler_wait: settings.straggler_wait,
        };

        let mut registry = Registry::new(settings.ceilings);
        let router = plugins::register(&mut registry, &services, settings.plugins.clone());
        // Only a profile or a process can be at fault, and those come from the settings file.
        let router = router.map_err(|error| match &settings.file {
            Some(file) => error.at(file.display()),
            None => error,
        })?;
        Ok(Self {
            registry,
            admission: Arc::new(Admission::new(
                settings.max_runs,
                settings.budget,
                settings.buffer_bytes,
                StoredRuns::new(settings.store.clone(), settings.stored_runs),
            )),
            services,
            router,
        })
    }

    pub fn llm(&self) -> &Llm {
        &self.services.llm
    }
}
