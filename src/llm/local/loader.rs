//! Loads a model once, on first use, for all who ask.
//!
//! The load belongs to no caller: it goes on when they leave, and it always ends as ready or failed.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use tokio::sync::oneshot;

use super::{Fallible, LocalError, brief};

/// How far a model is from answering.
#[derive(Clone, Debug, Default)]
pub enum State {
    /// Nobody has asked for it yet.
    #[default]
    Idle,
    /// What it is doing, such as "downloading model.safetensors: 41% of 3.4 GB".
    Loading(String),
    /// It answers.
    Ready,
    /// The cause and the cure. The next request tries again.
    Failed(String),
}

/// Where a load says what it is doing.
#[derive(Clone, Default)]
pub struct Progress(Arc<Mutex<State>>);

impl Progress {
    pub fn report(&self, activity: impl Into<String>) {
        *lock(&self.0) = State::Loading(activity.into());
    }
}

type Attempt<T> = Shared<BoxFuture<'static, Result<Arc<T>, LocalError>>>;

pub struct Loader<T> {
    name: String,
    progress: Progress,
    attempt: Mutex<Option<Attempt<T>>>,
}

impl<T: Send + Sync + 'static> Loader<T> {
    pub fn new(name: String) -> Self {
        Self {
            name,
            progress: Progress::default(),
            attempt: Mutex::new(None),
        }
    }

    pub fn state(&self) -> State {
        lock(&self.progress.0).clone()
    }

    /// The loaded value. Calls `load` unless an earlier load has succeeded or is under way.
    pub async fn get<F>(&self, load: impl FnOnce(Progress) -> F) -> Result<Arc<T>, LocalError>
    where
        F: Future<Output = Fallible<T>> + Send + 'static,
    {
        let attempt = {
            let mut attempt = lock(&self.attempt);
            if matches!(self.state(), State::Failed(_)) {
                *attempt = None;
            }
            attempt
                .get_or_insert_with(|| self.start(load(self.progress.clone())))
                .clone()
        };
        attempt.await
    }

    fn start(&self, load: impl Future<Output = Fallible<T>> + Send + 'static) -> Attempt<T> {
        let (name, progress) = (self.name.clone(), self.progress.clone());
        progress.report("looking for its files");
        let attempt = async move {
            let loaded = AssertUnwindSafe(load)
                .catch_unwind()
                .await
                .unwrap_or_else(|_| Err(PANICKED.into()));
            let loaded =
                loaded.map_err(|cause| format!("cannot load the model {name}: {}", brief(cause)));
            *lock(&progress.0) = loaded
                .as_ref()
                .map_or_else(|why| State::Failed(why.clone()), |_| State::Ready);
            loaded.map(Arc::new).map_err(LocalError::Unavailable)
        };
        let attempt = attempt.boxed().shared();
        tokio::spawn(attempt.clone());
        attempt
    }
}

const PANICKED: &str =
    "loading it panicked, which usually means a damaged file; the log has the details";

/// Runs long blocking work on a thread that, unlike tokio's blocking pool, does not hold up a shutdown.
pub async fn on_thread<T: Send + 'static>(
    work: impl FnOnce() -> Fallible<T> + Send + 'static,
) -> Fallible<T> {
    let (sender, receiver) = oneshot::channel();
    std::thread::Builder::new()
        .name("model-load".into())
        .spawn(move || drop(sender.send(work())))?;
    receiver.await.map_err(|_| PANICKED)?
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
