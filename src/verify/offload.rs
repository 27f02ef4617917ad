//! Keeps heavy work on a reply off the async threads.

use crate::run::{Error, Result};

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
    tokio::task::spawn_blocking(work)
        .await
        .map_err(Error::internal)
}
