//! Downloads one file into the cache, resuming where an earlier try stopped.
//!
//! A file gets its final name only when its size and hash are right. One process writes it at a
//! time.

use std::fs::{self, File, TryLockError};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use reqwest::{Method, StatusCode, Url};
use tokio::io::AsyncWriteExt;

use super::error::{BoxError, Fallible};
use super::hub::{Hub, STALL_TIMEOUT, explain_refusal, root_cause};
use super::loader::{Progress, on_thread};
use crate::hashing::{hex, sha256};

/// How many tries in a row may end without getting further.
const MAX_FRUITLESS_TRIES: u32 = 3;
const RETRY_PAUSE: Duration = Duration::from_millis(250);
const LOG_INTERVAL: Duration = Duration::from_secs(10);

/// A file as the hub describes it, and its place in the cache.
pub struct Blob {
    pub name: String,
    pub url: Url,
    pub size: u64,
    pub sha256: Option<String>,
    pub path: PathBuf,
    pub lock_path: PathBuf,
}

impl Blob {
    pub async fn download(&self, hub: &Hub, progress: &Progress) -> Fallible<()> {
        let _lock = self
            .lock(progress)
            .await
            .map_err(|cause| unwritable(&self.lock_path, cause))?;
        if self.path.is_file() && length(&self.path) == self.size {
            return Ok(());
        }
        let partial = self.path.with_added_extension("incomplete");
        // If the hash is wrong, the bad part may be what an earlier process left. That case gets a
        // second try, from the start.
        let tries = if partial.exists() { 2 } else { 1 };
        for _ in 0..tries {
            self.complete(hub, &partial, progress).await?;
            progress.report(format!("checking {}", self.name));
            if self.is_intact(&partial).await? {
                return fs::rename(&partial, &self.path)
                    .map_err(|cause| unwritable(&self.path, cause));
            }
            fs::remove_file(&partial)?;
        }
        let name = &self.name;
        let message =
            format!("{name} does not match the hub's size and hash, and was discarded: try again");
        Err(message.into())
    }

    /// Waits for the file's lock, which is held until the returned file is dropped.
    async fn lock(&self, progress: &Progress) -> io::Result<File> {
        for path in [&self.lock_path, &self.path] {
            if let Some(folder) = path.parent() {
                fs::create_dir_all(folder)?;
            }
        }
        let file = File::create(&self.lock_path)?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(cause)) => return Err(cause),
                Err(TryLockError::WouldBlock) => {
                    progress.report(format!(
                        "waiting for another process to download {}",
                        self.name
                    ));
                    tokio::time::sleep(RETRY_PAUSE).await;
                }
            }
        }
    }

    /// Extends `partial` to the full size, reconnecting for as long as that gets further.
    async fn complete(&self, hub: &Hub, partial: &Path, progress: &Progress) -> Fallible<()> {
        let name = &self.name;
        let mut display = ProgressDisplay::new(self, progress);
        let mut furthest = length(partial);
        let mut fruitless_tries = 0;
        loop {
            let mut file = tokio::fs::File::options()
                .create(true)
                .append(true)
                .open(partial)
                .await
                .map_err(|cause| unwritable(partial, cause))?;
            let appended = self.append(hub, &mut file, partial, &mut display).await;
            let flushed = file.flush().await;
            let synced = file.sync_all().await;
            flushed
                .and(synced)
                .map_err(|cause| unwritable(partial, cause))?;
            let Err(cause) = appended else { return Ok(()) };

            let reached = length(partial);
            if reached > furthest {
                furthest = reached;
                fruitless_tries = 0;
            } else {
                fruitless_tries += 1;
            }
            if fruitless_tries == MAX_FRUITLESS_TRIES {
                let message =
                    format!("the download of {name} stopped, and the next try resumes it: {cause}");
                return Err(message.into());
            }
            tracing::warn!("resuming the download of {name}: {cause}");
            tokio::time::sleep(RETRY_PAUSE * fruitless_tries * fruitless_tries).await;
        }
    }

    /// Makes one request for the rest of the file, and writes what arrives.
    async fn append(
        &self,
        hub: &Hub,
        file: &mut tokio::fs::File,
        path: &Path,
        display: &mut ProgressDisplay<'_>,
    ) -> Fallible<()> {
        let mut done = length(path);
        if done >= self.size {
            return Ok(());
        }
        display.show(done);
        let mut response = hub.send(Method::GET, self.url.clone(), done).await?;
        match response.status() {
            StatusCode::PARTIAL_CONTENT => {}
            // The host has ignored the range, and sends the whole file.
            StatusCode::OK => {
                file.set_len(0).await?;
                done = 0;
            }
            _ => return Err(explain_refusal(&response).into()),
        }
        while done < self.size {
            let chunk = tokio::time::timeout(STALL_TIMEOUT, response.chunk())
                .await
                .map_err(|_| format!("no data for {} s", STALL_TIMEOUT.as_secs()))?
                .map_err(root_cause)?
                .ok_or("the connection closed early")?;
            file.write_all(&chunk)
                .await
                .map_err(|cause| unwritable(path, cause))?;
            done += chunk.len() as u64;
            display.show(done);
        }
        Ok(())
    }

    async fn is_intact(&self, partial: &Path) -> Fallible<bool> {
        if length(partial) != self.size {
            return Ok(false);
        }
        let Some(expected) = &self.sha256 else {
            return Ok(true);
        };
        let file = File::open(partial)?;
        let actual = on_thread(move || Ok(hex(&sha256(file)?))).await?;
        Ok(actual == *expected)
    }
}

/// Shows a download's progress in the model's state, and also as a bar on a terminal or as
/// occasional log lines elsewhere.
struct ProgressDisplay<'a> {
    blob: &'a Blob,
    progress: &'a Progress,
    bar: Option<ProgressBar>,
    last_logged: Option<Instant>,
}

impl<'a> ProgressDisplay<'a> {
    fn new(blob: &'a Blob, progress: &'a Progress) -> Self {
        Self {
            blob,
            progress,
            bar: terminal_bar(blob),
            last_logged: None,
        }
    }

    fn show(&mut self, done: u64) {
        let Blob { name, size, .. } = self.blob;
        let activity = format!(
            "downloading {name}: {}% of {}",
            done * 100 / size,
            format_size(*size)
        );
        if let Some(bar) = &self.bar {
            bar.set_position(done);
        } else if self
            .last_logged
            .is_none_or(|at| at.elapsed() >= LOG_INTERVAL)
        {
            tracing::info!("{activity}");
            self.last_logged = Some(Instant::now());
        }
        self.progress.report(activity);
    }
}

fn terminal_bar(blob: &Blob) -> Option<ProgressBar> {
    if !io::stderr().is_terminal() {
        return None;
    }
    let template = "{msg} {wide_bar} {decimal_bytes}/{decimal_total_bytes}, {eta} left";
    let bar = ProgressBar::new(blob.size)
        .with_style(ProgressStyle::with_template(template).ok()?)
        .with_finish(ProgressFinish::AndClear)
        .with_message(format!("downloading {}", blob.name));
    Some(bar)
}

fn format_size(bytes: u64) -> String {
    match bytes as f64 {
        bytes @ 1e9.. => format!("{:.1} GB", bytes / 1e9),
        bytes @ 1e6.. => format!("{:.0} MB", bytes / 1e6),
        bytes => format!("{:.1} kB", bytes / 1e3),
    }
}

/// A file's size in bytes, or 0 if there is no such file.
fn length(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |file| file.len())
}

pub fn unwritable(path: &Path, cause: io::Error) -> BoxError {
    let path = path.display();
    let message = format!(
        "cannot write {path} ({cause}): make room, or point HF_HUB_CACHE at a writable folder"
    );
    message.into()
}
