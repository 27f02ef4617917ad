//! The embedded chat model, as its callers see it.
//!
//! A bad request is refused before it queues for the model.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::engine::Engine;
use super::error::LocalError;
use super::generation::{Generated, Generation};
use super::hub::Hub;
use super::loader::{Loader, State};

/// How many requests may be waiting or running at once.
pub const MAX_REQUESTS: usize = 2048;

/// A chat model that is loaded on first use. Clones share it.
#[derive(Clone)]
pub struct ChatModel {
    hub: Hub,
    name: String,
    prefix_cache_bytes: usize,
    loader: Arc<Loader<Engine>>,
    permits: Arc<Semaphore>,
}

impl ChatModel {
    /// `name` is a hub id, a folder or a GGUF file. Does no I/O.
    pub fn new(hub: Hub, name: String, prefix_cache_bytes: usize) -> Self {
        Self {
            hub,
            loader: Arc::new(Loader::new(name.clone())),
            name,
            prefix_cache_bytes,
            permits: Arc::new(Semaphore::new(MAX_REQUESTS)),
        }
    }

    pub fn state(&self) -> State {
        self.loader.state()
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether its chat template takes tools. False until the model is loaded.
    pub fn calls_tools(&self) -> bool {
        let engine = self.loader.loaded();
        engine.is_some_and(|engine| engine.calls_tools())
    }

    /// Waits for the model, and starts its load if none is under way. The load goes on if the
    /// caller leaves.
    pub async fn ready(&self) -> Result<(), LocalError> {
        self.engine().await?;
        Ok(())
    }

    /// Writes one reply. Dropping the future stops the work.
    pub async fn generate(&self, request: Generation) -> Result<Generated, LocalError> {
        request.validate()?;
        let Ok(permit) = self.permits.clone().try_acquire_owned() else {
            return Err(LocalError::Busy);
        };
        let engine = self.engine().await?;
        let prepared = engine.clone().prepare(request).await?;
        engine.run(prepared, permit).await
    }

    /// Fails as [`Self::generate`] would on this request, without running the model.
    pub async fn check(&self, request: Generation) -> Result<(), LocalError> {
        request.validate()?;
        self.engine().await?.prepare(request).await?;
        Ok(())
    }

    async fn engine(&self) -> Result<Arc<Engine>, LocalError> {
        let load = |progress| {
            let (hub, name) = (self.hub.clone(), self.name.clone());
            Engine::load(hub, name, self.prefix_cache_bytes, progress)
        };
        self.loader.get(load).await
    }
}
