//! Loads a model once, on first use, for all who ask.
//!
//! The load belongs to no caller. It goes on when they leave, and always ends as ready or failed.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use tokio::sync::oneshot;

use super::error::{Fallible, LocalError, first_line};
use crate::sync::lock;

const PANICKED: &str =
    "loading it panicked, which usually means a damaged file; the log has the details";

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
        self.set(State::Loading(activity.into()));
    }

    fn set(&self, state: State) {
        *lock(&self.0) = state;
    }
}

/// One try at loading, which any number of callers can await.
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

    /// The value, if a load has succeeded.
    pub fn loaded(&self) -> Option<Arc<T>> {
        lock(&self.attempt).clone()?.now_or_never()?.ok()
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
        self.progress.report("looking for its files");
        let attempt = load_and_report(load, self.name.clone(), self.progress.clone());
        let attempt = attempt.boxed().shared();
        tokio::spawn(attempt.clone());
        attempt
    }
}

async fn load_and_report<T>(
    load: impl Future<Output = Fallible<T>>,
    name: String,
    progress: Progress,
) -> Result<Arc<T>, LocalError> {
    let cause = match AssertUnwindSafe(load).catch_unwind().await {
        Ok(Ok(model)) => {
            progress.set(State::Ready);
            return Ok(Arc::new(model));
        }
        Ok(Err(cause)) => first_line(cause),
        Err(_) => PANICKED.to_owned(),
    };
    let message = format!("cannot load the model {name}: {cause}");
    progress.set(State::Failed(message.clone()));
    Err(LocalError::Unavailable(message))
}

/// Runs long blocking work on a thread of its own. In tokio's blocking pool, the work would hold up
/// a shutdown.
pub async fn on_thread<T: Send + 'static>(
    work: impl FnOnce() -> Fallible<T> + Send + 'static,
) -> Fallible<T> {
    let (sender, receiver) = oneshot::channel();
    std::thread::Builder::new()
        .name("model-load".into())
        .spawn(move || {
            let _ = sender.send(work());
        })?;
    receiver.await.map_err(|_| PANICKED)?
}
