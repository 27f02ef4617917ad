//! Keeps the compiling and rendering of templates off the async threads.

use std::num::NonZero;
use std::sync::Arc;

use tokio::sync::Semaphore;

use crate::run::{Error, Result};

/// Runs one job for each core, so that the memory of all templates together is bounded too.
pub struct Workers {
    permits: Arc<Semaphore>,
}

impl Workers {
    pub fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        Self {
            permits: Arc::new(Semaphore::new(cores)),
        }
    }

    pub async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let permits = self.permits.clone();
        let permit = permits.acquire_owned().await.map_err(Error::internal)?;
        let task = tokio::task::spawn_blocking(move || {
            // The job holds the permit, because it goes on after its run is cancelled.
            let _permit = permit;
            job()
        });
        task.await.map_err(Error::internal)
    }
}
