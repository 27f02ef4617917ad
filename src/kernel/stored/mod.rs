//! Runs that outlast their request. Each lives on the replica that accepted it, and the store holds
//! its state, so any replica can read it, wait for it or cancel it.

mod heartbeat;
mod reading;
mod record;
mod stored_run;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Once};
use std::time::Duration;

use serde::Deserialize;
use tokio_util::task::TaskTracker;

use self::record::LiveRun;
pub(super) use self::record::Record;
pub use self::stored_run::{Idempotency, RunState, StoredRun};
use crate::store::Store;

/// What the operator decides about stored runs.
#[derive(Clone, Copy)]
pub struct RunStorage {
    pub keep: Keep,
    /// From a run's end.
    pub retention: Duration,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Keep {
    /// Background runs, and those with an idempotency key.
    #[default]
    Asked,
    All,
}

pub struct StoredRuns {
    store: Arc<Store>,
    pub(super) storage: RunStorage,
    /// Tells this process's runs from those of others.
    replica: String,
    /// This replica's runs whose ends have yet to be written, by id.
    live: Mutex<HashMap<String, LiveRun>>,
    /// The runs that no request holds, and the writing of every run's end.
    pub(super) tasks: TaskTracker,
    has_upkeep: Once,
}

impl StoredRuns {
    /// Does no I/O, and starts nothing until it is used.
    pub fn new(store: Arc<Store>, storage: RunStorage) -> Arc<Self> {
        Arc::new(Self {
            store,
            storage,
            replica: uuid::Uuid::new_v4().simple().to_string(),
            live: Mutex::default(),
            tasks: TaskTracker::new(),
            has_upkeep: Once::new(),
        })
    }

    /// Ends once this replica's stored runs have all ended, and been written.
    pub async fn drained(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }
}
