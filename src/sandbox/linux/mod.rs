//! One run on Linux: hands the code to the runner in a confined child, and reads its report.
//!
//! Whatever the code does is a failed report. Only a child that never reached the code is an error.

mod confine;
mod interpreter;
mod syscalls;
mod watch;

use std::fs::Permissions;
use std::io::{self, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::reply::Code;
use super::{Report, Settings};
use confine::Confinement;
use interpreter::Interpreter;
use watch::Ending;

/// Installs the four modules of the runner from the first fields of standard input, then starts the last.
const BOOTSTRAP: &str = include_str!("../python/bootstrap.py");
const MODULES: [&str; 4] = [
    include_str!("../python/ledger.py"),
    include_str!("../python/rewrite.py"),
    include_str!("../python/frameworks.py"),
    include_str!("../python/runner.py"),
];
/// The runner stops itself on time, to say where the code was. This is how long the kill waits for that.
const GRACE: Duration = Duration::from_millis(250);

pub struct Jail {
    interpreter: Interpreter,
    landlock_abi: i64,
    memory_bytes: u64,
}

impl Jail {
    pub async fn prepare(settings: &Settings) -> Result<Self, String> {
        let landlock_abi = confine::landlock_abi()?;
        Ok(Self {
            interpreter: Interpreter::find(settings).await?,
            landlock_abi,
            memory_bytes: settings.memory_bytes,
        })
    }

    pub fn describe(&self) -> String {
        format!(
            "Python {}, Landlock ABI {}",
            self.interpreter.version, self.landlock_abi
        )
    }

    /// Blocks until the child is gone and its folder removed.
    pub fn run(
        &self,
        code: &Code,
        tests: &str,
        timeout: Duration,
        abandoned: &CancellationToken,
    ) -> Result<Report, String> {
        if tests.contains('\0') || code.blocks.iter().any(|block| block.contains('\0')) {
            return Ok(Report::failure(
                "SyntaxError: Python source cannot hold a NUL character.",
            ));
        }
        // Marks the runner's own lines, so that nothing the code prints passes for a report.
        let token = uuid::Uuid::new_v4().to_string();
        let (seconds, solution) = (timeout.as_secs_f64().to_string(), code.solution.to_string());
        let packages = self.interpreter.packages.join("\n");
        let mut fields = MODULES.to_vec();
        fields.extend([&token, &seconds, &packages, tests, &solution]);
        fields.extend(code.blocks.iter().map(String::as_str));

        let ending = self.execute(&fields.join("\0"), timeout.saturating_add(GRACE), abandoned);
        let Ending {
            output,
            status,
            breach,
        } = ending.map_err(|error| format!("the sandbox could not start Python: {error}"))?;
        let Some((_, after_start)) = output.split_once(&format!("{token} started\n")) else {
            let cause = breach.unwrap_or_else(|| format!("{} ({status})", output.trim()));
            return Err(format!(
                "Python stopped before it reached the code: {cause}"
            ));
        };
        Ok(
            match (breach, read_report(after_start, &token), status.signal()) {
                (Some(breach), _, _) => Report::failure(format!("The code was stopped: {breach}.")),
                (None, Some(report), _) => report,
                (None, None, Some(libc::SIGSEGV | libc::SIGABRT | libc::SIGBUS)) => {
                    Report::failure(
                        "Python crashed, perhaps from very deep recursion or a lack of memory.",
                    )
                }
                (None, None, _) => {
                    Report::failure("The code ended the process before the tests had finished.")
                }
            },
        )
    }

    fn execute(
        &self,
        job: &str,
        timeout: Duration,
        abandoned: &CancellationToken,
    ) -> io::Result<Ending> {
        let private = Permissions::from_mode(0o700);
        let scratch = tempfile::Builder::new()
            .prefix("thinktwice-")
            .permissions(private)
            .tempdir()?;
        let mut input = tempfile::tempfile()?;
        input.write_all(job.as_bytes())?;
        input.rewind()?;
        let (output, childs_end) = UnixStream::pair()?;
        let childs_end = OwnedFd::from(childs_end);

        let mut command = Command::new(&self.interpreter.executable);
        command
            .current_dir(&scratch)
            .stdin(input)
            .stdout(childs_end.try_clone()?)
            .stderr(childs_end);
        // No `site`, which is slow and runs `.pth` files; no bytecode files; UTF-8 whatever the locale.
        let arguments = ["-S", "-B", "-X", "utf8", "-c", BOOTSTRAP];
        Confinement::new(
            &self.interpreter,
            &arguments,
            scratch.path(),
            self.memory_bytes,
        )?
        .apply_to(&mut command);
        let child = command.spawn()?;
        // The command holds the child's end open, which would hide the end of the output.
        drop(command);
        watch::until_gone(child, output, scratch.path(), timeout, abandoned)
    }
}

/// Reads `TOKEN passed|failed SCORE`, and the feedback on the lines after it.
fn read_report(output: &str, token: &str) -> Option<Report> {
    let (verdict, feedback) = output.split_once(token)?.1.split_once('\n')?;
    let (word, score) = verdict.trim().split_once(' ')?;
    let score = score.parse().ok().filter(|score: &f64| score.is_finite())?;
    let passed = word == "passed";
    Some(Report {
        passed,
        score: if passed { 1.0 } else { score.clamp(0.0, 0.99) },
        feedback: feedback.into(),
    })
}
