//! Runs a reply's Python with the caller's tests, in a confined child process.
//!
//! It fails closed: where the child cannot be confined, nothing runs. The server itself is never
//! confined. Code passes only when the Python runner reports that the tests reached their end. An
//! exit code is never taken for a pass.

mod error;
mod extract;
#[cfg(target_os = "linux")]
mod linux;
mod report;
mod settings;
#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests;
#[cfg(not(target_os = "linux"))]
mod unsupported;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use crate::turns::Turns;
pub use error::{CheckTestsError, SandboxError, SandboxOff};
use extract::Code;
#[cfg(target_os = "linux")]
use linux::Jail;
pub use report::TestReport;
pub use settings::Settings;
#[cfg(not(target_os = "linux"))]
use unsupported::Jail;

/// The most code that a reply, or the tests, may hold.
const MAX_CODE_BYTES: usize = 1 << 20;
/// The time limit for checking that Python starts or that tests parse. No untrusted code runs then,
/// so it is generous.
const CHECK_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Sandbox {
    settings: Settings,
    /// Set up on first use. A failure is kept too.
    jail: OnceCell<Result<Arc<Jail>, SandboxError>>,
    /// One for each child that may run at once.
    slots: Turns,
}

/// What a child is asked to do with the tests.
enum Action<'a> {
    ParseTests,
    TestReply { reply: &'a str, starter: &'a str },
}

impl Sandbox {
    /// Does no I/O.
    pub fn new(settings: Settings) -> Self {
        Self {
            slots: Turns::new(settings.concurrency.max(1)),
            settings,
            jail: OnceCell::new(),
        }
    }

    /// Names the interpreter and the confinement, once a confined child has been seen to work.
    pub async fn probe(&self) -> Result<String, SandboxError> {
        Ok(self.jail().await?.describe())
    }

    /// Runs `starter`, which may be empty, the code found in `reply`, and then `tests`. Dropping the
    /// future kills the child.
    pub async fn run_tests(
        &self,
        starter: &str,
        reply: &str,
        tests: &str,
    ) -> Result<TestReport, SandboxError> {
        let jail = self.jail().await?;
        if reply.len().max(starter.len() + tests.len()) > MAX_CODE_BYTES {
            return Ok(TestReport::failure(
                "The reply and the tests may each hold at most 1 MiB.",
            ));
        }
        let action = Action::TestReply { reply, starter };
        self.execute(jail, action, tests, self.settings.timeout)
            .await
    }

    /// Parses `tests` in a confined child, and runs none of them.
    pub async fn check_tests(&self, tests: &str) -> Result<(), CheckTestsError> {
        let jail = self.jail().await?;
        if tests.len() > MAX_CODE_BYTES {
            return Err(CheckTestsError::Invalid(
                "The tests may hold at most 1 MiB.".into(),
            ));
        }
        let report = self
            .execute(jail, Action::ParseTests, tests, CHECK_TIMEOUT)
            .await?;
        if !report.passed {
            return Err(CheckTestsError::Invalid(report.feedback));
        }
        Ok(())
    }

    async fn jail(&self) -> Result<Arc<Jail>, SandboxError> {
        self.jail.get_or_init(|| self.set_up()).await.clone()
    }

    /// Prepares the jail, and proves with a trivial test that Python works in it.
    async fn set_up(&self) -> Result<Arc<Jail>, SandboxError> {
        let jail = Arc::new(Jail::prepare(&self.settings).await?);
        let action = Action::TestReply {
            reply: "import math",
            starter: "",
        };
        let self_test = self.execute(jail.clone(), action, "assert math.pi > 3", CHECK_TIMEOUT);
        let cause = match self_test.await {
            Ok(report) if report.passed => return Ok(jail),
            Ok(report) => report.feedback,
            Err(error) => error.to_string(),
        };
        Err(SandboxError::SelfTestFailed { cause })
    }

    /// Waits for a slot, then runs one child.
    async fn execute(
        &self,
        jail: Arc<Jail>,
        action: Action<'_>,
        tests: &str,
        timeout: Duration,
    ) -> Result<TestReport, SandboxError> {
        let slot = self.slots.take().await;
        // The texts are copied only now, so that a waiting caller costs no memory.
        let reply = match action {
            Action::ParseTests => None,
            Action::TestReply { reply, starter } => Some((reply.to_owned(), starter.to_owned())),
        };
        let tests = tests.to_owned();
        let abandoned = CancellationToken::new();
        let _cancel_on_drop = abandoned.clone().drop_guard();
        // One thread watches a child from its start to its clean-up, and holds the slot until then.
        let watcher = tokio::task::spawn_blocking(move || {
            let _slot = slot;
            let tests = extract::plain_tests(&tests);
            let code = match reply {
                Some((reply, starter)) => extract::find_code(&reply, &starter, &tests),
                // Given no blocks of code, the runner only parses the tests.
                None => Some(Code::default()),
            };
            match code {
                Some(code) => jail.run(&code, &tests, timeout, &abandoned),
                None => Ok(TestReport::failure(
                    "The reply holds no Python code. Put the code in a ```python block.",
                )),
            }
        });
        watcher
            .await
            .map_err(|error| SandboxError::WatcherFailed(error.into()))?
    }
}
