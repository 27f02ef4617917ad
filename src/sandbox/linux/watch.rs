//! Stays with a child until it is gone, and enforces what no resource limit can: wall-clock time, threads (the
//! kernel does not count root's) and the total of its files. The child cannot fork, so killing it kills everything.

use std::io::{self, ErrorKind, Read};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

const TICK: Duration = Duration::from_millis(10);
const MAX_REPORT_BYTES: usize = 64 << 10;
const MAX_THREADS: u64 = 128;
const MAX_FILES: usize = 1000;
const MAX_WRITTEN_MIB: u64 = 64;

pub struct Ending {
    pub output: String,
    pub status: ExitStatus,
    /// The limit that the child passed, if any.
    pub breach: Option<String>,
}

pub fn until_gone(
    mut child: Child,
    output: UnixStream,
    scratch: &Path,
    timeout: Duration,
    abandoned: &CancellationToken,
) -> io::Result<Ending> {
    let mut received = Vec::new();
    let breach = watch(
        child.id(),
        output,
        &mut received,
        scratch,
        timeout,
        abandoned,
    );
    child.kill()?;
    let status = child.wait()?;
    Ok(Ending {
        output: String::from_utf8_lossy(&received).into_owned(),
        status,
        breach: breach?,
    })
}

/// Returns when the output ends, or at the first breach.
fn watch(
    process: u32,
    mut output: UnixStream,
    received: &mut Vec<u8>,
    scratch: &Path,
    timeout: Duration,
    abandoned: &CancellationToken,
) -> io::Result<Option<String>> {
    output.set_read_timeout(Some(TICK))?;
    let started = Instant::now();
    let mut buffer = [0; 8192];
    loop {
        let ended = match output.read(&mut buffer) {
            Ok(count) => {
                received.extend(&buffer[..count]);
                count == 0
            }
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
            {
                false
            }
            Err(error) => return Err(error),
        };
        let breach = if counter(process, "status", "Threads:") > MAX_THREADS {
            format!("it started more than {MAX_THREADS} threads")
        } else if received.len() > MAX_REPORT_BYTES {
            "it wrote to a descriptor that it did not open".into()
        // The count of bytes written also covers what is printed, and files that have no name.
        } else if counter(process, "io", "wchar:") > MAX_WRITTEN_MIB << 20 || !fits(scratch) {
            format!("it wrote more than {MAX_WRITTEN_MIB} MiB or {MAX_FILES} files")
        } else if ended || abandoned.is_cancelled() {
            return Ok(None);
        } else if started.elapsed() > timeout {
            "it timed out".into()
        } else {
            continue;
        };
        return Ok(Some(breach));
    }
}

/// One of the kernel's counts for a process, or 0 where it keeps none.
fn counter(process: u32, file: &str, label: &str) -> u64 {
    let text = std::fs::read_to_string(format!("/proc/{process}/{file}")).unwrap_or_default();
    text.lines()
        .find_map(|line| line.strip_prefix(label)?.trim().parse().ok())
        .unwrap_or(0)
}

fn fits(scratch: &Path) -> bool {
    let (mut files, mut bytes) = (0, 0);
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
            if files > MAX_FILES || bytes > MAX_WRITTEN_MIB << 20 {
                return false;
            }
            if metadata.is_dir() {
                folders.push(entry.path());
            }
        }
    }
    true
}
