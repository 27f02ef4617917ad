//! Downloads one file into the cache, resuming where an earlier try stopped.
//!
//! A file gets its final name only when its size and hash are right, and one process writes it at a time.

use std::fs::{self, File, TryLockError};
use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use reqwest::{Method, StatusCode, Url};
use sha2::{Digest, Sha256};
use tokio::io::AsyncWriteExt;

use super::Fallible;
use super::hub::{Hub, STALL, refusal, root_cause, unwritable};
use super::loader::{Progress, on_thread};

/// Tries in a row that may end without getting further.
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
    pub lock: PathBuf,
}

impl Blob {
    pub async fn download(&self, hub: &Hub, progress: &Progress) -> Fallible<()> {
        let _lock = self
            .lock(progress)
            .await
            .map_err(|cause| unwritable(&self.lock, cause))?;
        if self.path.is_file() && length(&self.path) == self.size {
            return Ok(());
        }
        let partial = self.path.with_added_extension("incomplete");
        // What an earlier run left may be the bad part, so that case earns a second go from the start.
        for _ in 0..if partial.exists() { 2 } else { 1 } {
            self.complete(hub, &partial, progress).await?;
            progress.report(format!("checking {}", self.name));
            if self.is_intact(&partial).await? {
                return Ok(fs::rename(&partial, &self.path)
                    .map_err(|cause| unwritable(&self.path, cause))?);
            }
            fs::remove_file(&partial)?;
        }
        Err(format!(
            "{} does not match the hub's size and hash, and was discarded: try again",
            self.name
        )
        .into())
    }

    async fn lock(&self, progress: &Progress) -> std::io::Result<File> {
        for folder in [&self.lock, &self.path]
            .into_iter()
            .filter_map(|path| path.parent())
        {
            fs::create_dir_all(folder)?;
        }
        let file = File::create(&self.lock)?;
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
        let mut meter = Meter::new(self, progress);
        let (mut furthest, mut fruitless) = (length(partial), 0);
        loop {
            let file = tokio::fs::File::options()
                .create(true)
                .append(true)
                .open(partial)
                .await;
            let mut file = file.map_err(|cause| unwritable(partial, cause))?;
            let outcome = self.append(hub, &mut file, partial, &mut meter).await;
            file.flush()
                .await
                .and(file.sync_all().await)
                .map_err(|cause| unwritable(partial, cause))?;
            let Err(cause) = outcome else { return Ok(()) };
            fruitless = if length(partial) > furthest {
                0
            } else {
                fruitless + 1
            };
            furthest = furthest.max(length(partial));
            if fruitless == MAX_FRUITLESS_TRIES {
                return Err(format!(
                    "the download of {} stopped, and the next try resumes it: {cause}",
                    self.name
                )
                .into());
            }
            tracing::warn!("resuming the download of {}: {cause}", self.name);
            tokio::time::sleep(RETRY_PAUSE * fruitless * fruitless).await;
        }
    }

    async fn append(
        &self,
        hub: &Hub,
        file: &mut tokio::fs::File,
        path: &Path,
        meter: &mut Meter<'_>,
    ) -> Fallible<()> {
        let mut done = length(path);
        if done >= self.size {
            return Ok(());
        }
        meter.show(done);
        let mut response = hub.send(Method::GET, self.url.clone(), done).await?;
        match response.status() {
            StatusCode::PARTIAL_CONTENT => {}
            StatusCode::OK => {
                file.set_len(0).await?;
                done = 0;
            }
            _ => return Err(refusal(&response).into()),
        }
        while done < self.size {
            let chunk = tokio::time::timeout(STALL, response.chunk()).await;
            let chunk = chunk.map_err(|_| format!("no data for {} s", STALL.as_secs()))?;
            let chunk = chunk
                .map_err(root_cause)?
                .ok_or("the connection closed early")?;
            file.write_all(&chunk)
                .await
                .map_err(|cause| unwritable(path, cause))?;
            done += chunk.len() as u64;
            meter.show(done);
        }
        Ok(())
    }

    async fn is_intact(&self, partial: &Path) -> Fallible<bool> {
        let right_size = length(partial) == self.size;
        let Some(expected) = self.sha256.clone().filter(|_| right_size) else {
            return Ok(right_size);
        };
        let mut file = File::open(partial)?;
        on_thread(move || {
            let (mut hash, mut buffer) = (Sha256::new(), vec![0; 1 << 20]);
            while let read @ 1.. = file.read(&mut buffer)? {
                hash.update(&buffer[..read]);
            }
            Ok(hex(&hash.finalize()) == expected)
        })
        .await
    }
}

/// Shows a download's progress: as a bar on a terminal, as occasional log lines elsewhere, and as the model's state.
struct Meter<'a> {
    blob: &'a Blob,
    progress: &'a Progress,
    bar: Option<ProgressBar>,
    logged: Option<Instant>,
}

impl<'a> Meter<'a> {
    fn new(blob: &'a Blob, progress: &'a Progress) -> Self {
        let template = "{msg} {wide_bar} {decimal_bytes}/{decimal_total_bytes}, {eta} left";
        let style = ProgressStyle::with_template(template)
            .ok()
            .filter(|_| std::io::stderr().is_terminal());
        let bar = style.map(|style| {
            let bar = ProgressBar::new(blob.size)
                .with_style(style)
                .with_finish(ProgressFinish::AndClear);
            bar.with_message(format!("downloading {}", blob.name))
        });
        Self {
            blob,
            progress,
            bar,
            logged: None,
        }
    }

    fn show(&mut self, done: u64) {
        let Blob { name, size, .. } = self.blob;
        let activity = format!(
            "downloading {name}: {}% of {}",
            done * 100 / size,
            readable(*size)
        );
        if let Some(bar) = &self.bar {
            bar.set_position(done);
        } else if self.logged.is_none_or(|at| at.elapsed() >= LOG_INTERVAL) {
            tracing::info!("{activity}");
            self.logged = Some(Instant::now());
        }
        self.progress.report(activity);
    }
}

fn readable(bytes: u64) -> String {
    match bytes as f64 {
        bytes @ 1e9.. => format!("{:.1} GB", bytes / 1e9),
        bytes @ 1e6.. => format!("{:.0} MB", bytes / 1e6),
        bytes => format!("{:.1} kB", bytes / 1e3),
    }
}

fn length(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |file| file.len())
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
