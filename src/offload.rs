//! Keeps heavy work off the async threads. One job runs for each core, so that the memory of all
//! the jobs together is bounded too.

use std::num::NonZero;
use std::sync::LazyLock;
use std::{io, thread};

use crate::run::{Error, Result};
use crate::turns::Turns;

static CORES: LazyLock<Turns> = LazyLock::new(|| {
    // Tests share the process, and a paused clock would run on while it waited for another's job.
    if cfg!(test) {
        return Turns::new(usize::MAX);
    }
    Turns::new(thread::available_parallelism().map_or(1, NonZero::get))
});

/// Text up to this size is examined in microseconds, which is less than a change of thread costs.
const LIGHT_BYTES: usize = 16 << 10;

pub fn is_light(bytes: usize) -> bool {
    bytes <= LIGHT_BYTES
}

/// Runs `work` on `text`, on another thread when the text is long.
pub async fn examine<T: Send + 'static>(
    text: &str,
    work: impl FnOnce(&str) -> T + Send + 'static,
) -> Result<T> {
    if is_light(text.len()) {
        return Ok(work(text));
    }
    let text = text.to_owned();
    off_thread(move || work(&text)).await
}

pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let turn = CORES.take().await;
    let job = tokio::task::spawn_blocking(move || {
        // The job holds the turn, because it goes on after its run is cancelled.
        let _turn = turn;
        work()
    });
    job.await.map_err(Error::internal)
}

/// Waits for `work` on a thread whose stack has that size, for libraries that recurse deeply. The
/// outer error is a thread that could not start, and the inner one is its unwinding.
pub fn with_stack<T: Send>(
    bytes: usize,
    work: impl FnOnce() -> T + Send,
) -> io::Result<thread::Result<T>> {
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(bytes);
        Ok(worker.spawn_scoped(scope, work)?.join())
    })
}
