//! Runs a reply's Python with the caller's tests, in a confined child process.
//!
//! It fails closed: where the child cannot be confined, nothing runs. The server itself is never confined.
//! A pass is the runner's word that the tests reached their end, never an exit code.

#[cfg(target_os = "linux")]
mod linux;
mod reply;
#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests;
#[cfg(not(target_os = "linux"))]
mod unsupported;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OnceCell, Semaphore};
use tokio_util::sync::CancellationToken;

#[cfg(target_os = "linux")]
use linux::Jail;
#[cfg(not(target_os = "linux"))]
use unsupported::Jail;

/// The most code that a reply, or the tests, may hold.
const MAX_CODE_BYTES: usize = 1 << 20;
/// For runs of no stranger's code, which ask whether Python starts or the tests parse, not how fast.
const PROBE_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone, Debug)]
pub struct Settings {
    /// The interpreter. `None` takes the first `python3` on `search_path` that works.
    pub python: Option<PathBuf>,
    /// The server's `PATH`.
    pub search_path: Option<OsString>,
    /// Wall-clock time for one run, not counting its wait for a turn.
    pub timeout: Duration,
    /// Address space for one run.
    pub memory_bytes: u64,
    /// How many runs go at once. The others wait.
    pub concurrency: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            python: None,
            search_path: None,
            timeout: Duration::from_secs(5),
            memory_bytes: 1 << 30,
            concurrency: std::thread::available_parallelism().map_or(1, usize::from),
        }
    }
}

#[derive(Debug)]
pub struct Report {
    pub passed: bool,
    /// The share of checks that passed. It is 1 only for a pass.
    pub score: f64,
    /// What went wrong, for the model's next attempt. It does not quote the tests.
    pub feedback: String,
}

impl Report {
    fn failure(feedback: impl Into<String>) -> Self {
        Self {
            passed: false,
            score: 0.0,
            feedback: feedback.into(),
        }
    }
}

pub struct Sandbox {
    settings: Settings,
    jail: OnceCell<Result<Arc<Jail>, String>>,
    turns: Arc<Semaphore>,
}

impl Sandbox {
    /// Does no I/O.
    pub fn new(settings: Settings) -> Self {
        let turns = Arc::new(Semaphore::new(
            settings.concurrency.clamp(1, Semaphore::MAX_PERMITS),
        ));
        Self {
            settings,
            jail: OnceCell::new(),
            turns,
        }
    }

    /// Names the interpreter and the confinement after running a confined child, or says why tests are refused here.
    /// The answer is kept.
    pub async fn probe(&self) -> Result<String, String> {
        Ok(self.jail().await?.describe())
    }

    /// Runs the code found in `reply`, then `tests`. An error means that the sandbox itself could not run.
    /// Dropping the future kills the child.
    pub async fn run_tests(&self, reply: &str, tests: &str) -> Result<Report, String> {
        let jail = self.jail().await?;
        if reply.len().max(tests.len()) > MAX_CODE_BYTES {
            return Ok(Report::failure(
                "The reply and the tests may each hold at most 1 MiB.",
            ));
        }
        self.run(jail, Some(reply), tests, self.settings.timeout)
            .await
    }

    /// Parses `tests` in a confined child, and runs none of them. The outer error means that the sandbox itself could
    /// not run. The inner one says why the tests are not valid Python.
    pub async fn check_tests(&self, tests: &str) -> Result<Result<(), String>, String> {
        let jail = self.jail().await?;
        if tests.len() > MAX_CODE_BYTES {
            return Ok(Err("The tests may hold at most 1 MiB.".into()));
        }
        let report = self.run(jail, None, tests, PROBE_TIMEOUT).await?;
        Ok(if report.passed {
            Ok(())
        } else {
            Err(report.feedback)
        })
    }

    async fn jail(&self) -> Result<Arc<Jail>, String> {
        let prepare = || async {
            let jail = Arc::new(Jail::prepare(&self.settings).await?);
            let cause = match self
                .run(
                    jail.clone(),
                    Some("import math"),
                    "assert math.pi > 3",
                    PROBE_TIMEOUT,
                )
                .await
            {
                Ok(report) if report.passed => return Ok(jail),
                Ok(report) => report.feedback,
                Err(cause) => cause,
            };
            Err(format!(
                "Python does not work in the sandbox ({cause}): check that the temporary folder is writable, raise \
                 sandbox.memory_mib, or set THINKTWICE_PYTHON to another interpreter"
            ))
        };
        self.jail.get_or_init(prepare).await.clone()
    }

    /// With no reply, the tests are only parsed.
    async fn run(
        &self,
        jail: Arc<Jail>,
        reply: Option<&str>,
        tests: &str,
        timeout: Duration,
    ) -> Result<Report, String> {
        let turn = self
            .turns
            .clone()
            .acquire_owned()
            .await
            .map_err(|error| error.to_string())?;
        let (reply, tests) = (reply.map(str::to_owned), tests.to_owned());
        let abandoned = CancellationToken::new();
        let _on_drop = abandoned.clone().drop_guard();
        // One thread sees a child from start to clean-up, and holds its turn until then.
        let run = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            let tests = reply::plain_tests(&tests);
            match reply.map_or(Some(reply::Code::default()), |reply| {
                reply::find_code(&reply, &tests)
            }) {
                Some(code) => jail.run(&code, &tests, timeout, &abandoned),
                None => Ok(Report::failure(
                    "The reply holds no Python code. Put the code in a ```python block.",
                )),
            }
        });
        run.await.map_err(|error| error.to_string())?
    }
}
