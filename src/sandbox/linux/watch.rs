//! Watches a child until it is gone, and enforces the limits that the kernel cannot: wall-clock
//! time, threads (the kernel does not limit root's) and the total size of its files.
//!
//! The child cannot fork, so killing it leaves nothing running.

use std::io::{self, ErrorKind, Read};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

const POLL_INTERVAL: Duration = Duration::from_millis(10);
const MAX_REPORT_BYTES: usize = 64 << 10;
const MAX_THREADS: u64 = 128;
const MAX_FILES: usize = 1000;
const MAX_WRITTEN_MIB: u64 = 64;
const MAX_WRITTEN_BYTES: u64 = MAX_WRITTEN_MIB << 20;

/// A limit that a child went over.
#[derive(Debug, thiserror::Error)]
pub enum Violation {
    #[error("it started more than {MAX_THREADS} threads")]
    Threads,
    /// More has arrived than any report holds, so the code is writing to the runner's descriptor.
    #[error("it wrote to a descriptor that it did not open")]
    ReportSize,
    #[error("it wrote more than {MAX_WRITTEN_MIB} MiB or {MAX_FILES} files")]
    Disk,
    #[error("it timed out")]
    Time,
}

/// How a child ended.
pub struct Exit {
    pub output: String,
    pub status: ExitStatus,
    pub violation: Option<Violation>,
}

pub struct Watcher<'a> {
    /// The only folder that the child can write to.
    pub scratch: &'a Path,
    pub timeout: Duration,
    /// Cancelled when nobody waits for the result any more.
    pub abandoned: &'a CancellationToken,
}

impl Watcher<'_> {
    /// Blocks until the child is gone. It is killed even if watching it fails.
    pub fn wait(&self, mut child: Child, output: UnixStream) -> io::Result<Exit> {
        let mut received = Vec::new();
        let violation = self.watch(child.id(), output, &mut received);
        child.kill()?;
        let status = child.wait()?;
        Ok(Exit {
            output: String::from_utf8_lossy(&received).into_owned(),
            status,
            violation: violation?,
        })
    }

    /// Returns when the output ends, when the caller leaves, or at the first violation.
    fn watch(
        &self,
        process: u32,
        mut output: UnixStream,
        received: &mut Vec<u8>,
    ) -> io::Result<Option<Violation>> {
        output.set_read_timeout(Some(POLL_INTERVAL))?;
        let started = Instant::now();
        let mut buffer = [0; 8192];
        loop {
            let mut output_ended = false;
            match output.read(&mut buffer) {
                Ok(0) => output_ended = true,
                Ok(count) => received.extend(&buffer[..count]),
                Err(error) => match error.kind() {
                    ErrorKind::WouldBlock | ErrorKind::Interrupted => {}
                    _ => return Err(error),
                },
            }
            if let Some(violation) = self.check_resources(process, received) {
                return Ok(Some(violation));
            }
            if output_ended || self.abandoned.is_cancelled() {
                return Ok(None);
            }
            if started.elapsed() > self.timeout {
                return Ok(Some(Violation::Time));
            }
        }
    }

    fn check_resources(&self, process: u32, received: &[u8]) -> Option<Violation> {
        if counter(process, "status", "Threads:") > MAX_THREADS {
            return Some(Violation::Threads);
        }
        if received.len() > MAX_REPORT_BYTES {
            return Some(Violation::ReportSize);
        }
        // The count of bytes written also covers what is printed, and files that have no name.
        if counter(process, "io", "wchar:") > MAX_WRITTEN_BYTES || !is_within_limits(self.scratch) {
            return Some(Violation::Disk);
        }
        None
    }
}

/// One of the kernel's counts for a process, or 0 where it keeps none.
fn counter(process: u32, file: &str, label: &str) -> u64 {
    let text = std::fs::read_to_string(format!("/proc/{process}/{file}")).unwrap_or_default();
    text.lines()
        .find_map(|line| line.strip_prefix(label)?.trim().parse().ok())
        .unwrap_or(0)
}

/// Whether the files in the folder are few and small enough. A folder that cannot be read is not.
fn is_within_limits(scratch: &Path) -> bool {
    let mut files = 0;
    let mut bytes = 0;
    let mut folders = vec![scratch.to_owned()];
    while let Some(folder) = folders.pop() {
        let entries = match folder.read_dir() {
            Ok(entries) => entries,
            // The child is still at work, and has removed or replaced it.
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                continue;
            }
            Err(_) => return false,
        };
        for entry in entries.flatten() {
            let Ok(metadata) = entry.metadata() else {
                continue;
            };
            files += 1;
            bytes += metadata.len();
            if files > MAX_FILES || bytes > MAX_WRITTEN_BYTES {
                return false;
            }
            if metadata.is_dir() {
                folders.push(entry.path());
            }
        }
    }
    true
}
