//! What plugins are given to work with. Clones share everything.

use std::sync::Arc;
use std::time::Duration;

use crate::llm::Llm;
use crate::store::Store;
use crate::verify::VerifierFactory;

#[derive(Clone)]
pub struct Services {
    pub llm: Llm,
    pub verifiers: VerifierFactory,
    pub store: Arc<Store>,
    /// The operator's limit on the samples of one strategy.
    pub max_samples: usize,
    /// The least time that a call gets once its vote is decided. None to wait for every call.
    pub straggler_wait: Option<Duration>,
}
