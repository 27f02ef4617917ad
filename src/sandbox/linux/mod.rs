//! The sandbox on Linux: hands code to the Python runner in a confined child, and reads its report.
//!
//! However the code misbehaves, the result is a report of failure. It is an error only if the child
//! never reached the code.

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

use super::error::SandboxError;
use super::extract::Code;
use super::report::TestReport;
use super::settings::Settings;
use confine::Confinement;
use interpreter::Interpreter;
use watch::{Exit, Watcher};

/// Installs the five modules of the runner from the first fields of standard input, then starts
/// the last.
const BOOTSTRAP: &str = include_str!("../python/bootstrap.py");
const MODULES: [&str; 5] = [
    include_str!("../python/ledger.py"),
    include_str!("../python/rewrite.py"),
    include_str!("../python/frameworks.py"),
    include_str!("../python/reply.py"),
    include_str!("../python/runner.py"),
];
/// The runner stops itself at the time limit, so that it can say where the code was. The child is
/// killed this much later.
const GRACE: Duration = Duration::from_millis(250);

/// All that is needed to start confined children.
pub struct Jail {
    interpreter: Interpreter,
    landlock_abi: i64,
    memory_bytes: u64,
}

impl Jail {
    pub async fn prepare(settings: &Settings) -> Result<Self, SandboxError> {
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
    ) -> Result<TestReport, SandboxError> {
        let mut sources = code.blocks.iter().chain([&code.starter]);
        if tests.contains('\0') || sources.any(|source| source.contains('\0')) {
            return Ok(TestReport::failure(
                "SyntaxError: Python source cannot hold a NUL character.",
            ));
        }
        // Marks the runner's own lines, so that nothing the code prints passes for a report.
        let token = uuid::Uuid::new_v4().to_string();
        let input = self.runner_input(code, tests, timeout, &token);
        let exit = self
            .start_and_watch(&input, timeout.saturating_add(GRACE), abandoned)
            .map_err(|error| SandboxError::CannotStart(error.into()))?;
        interpret(exit, &token)
    }

    /// The child's standard input: fields separated by NUL, in the order that the runner expects.
    fn runner_input(&self, code: &Code, tests: &str, timeout: Duration, token: &str) -> String {
        let seconds = timeout.as_secs_f64().to_string();
        let packages = self.interpreter.packages.join("\n");
        let solution = code.solution.to_string();
        let mut fields = MODULES.to_vec();
        fields.extend([token, &seconds, &packages, tests, &code.starter, &solution]);
        fields.extend(code.blocks.iter().map(String::as_str));
        fields.join("\0")
    }

    fn start_and_watch(
        &self,
        input: &str,
        timeout: Duration,
        abandoned: &CancellationToken,
    ) -> io::Result<Exit> {
        let private = Permissions::from_mode(0o700);
        let scratch = tempfile::Builder::new()
            .prefix("thinktwice-")
            .permissions(private)
            .tempdir()?;
        let mut stdin = tempfile::tempfile()?;
        stdin.write_all(input.as_bytes())?;
        stdin.rewind()?;
        let (output, childs_end) = UnixStream::pair()?;
        let childs_end = OwnedFd::from(childs_end);

        let mut command = Command::new(&self.interpreter.executable);
        command
            .current_dir(&scratch)
            .stdin(stdin)
            .stdout(childs_end.try_clone()?)
            .stderr(childs_end);
        // `-S` skips `site`, which is slow and runs `.pth` files. `-B` writes no bytecode files.
        // `-X utf8` overrides the locale.
        let arguments = ["-S", "-B", "-X", "utf8", "-c", BOOTSTRAP];
        let confinement = Confinement::new(
            &self.interpreter,
            &arguments,
            scratch.path(),
            self.memory_bytes,
        )?;
        confinement.apply_to(&mut command);
        let child = command.spawn()?;
        // The command holds the child's end open, which would hide the end of the output.
        drop(command);
        let watcher = Watcher {
            scratch: scratch.path(),
            timeout,
            abandoned,
        };
        watcher.wait(child, output)
    }
}

fn interpret(exit: Exit, token: &str) -> Result<TestReport, SandboxError> {
    let Some((_, after_start)) = exit.output.split_once(&format!("{token} started\n")) else {
        let cause = match exit.violation {
            Some(violation) => violation.to_string(),
            None => format!("{} ({})", exit.output.trim(), exit.status),
        };
        return Err(SandboxError::StoppedEarly { cause });
    };
    if let Some(violation) = exit.violation {
        let feedback = format!("The code was stopped: {violation}.");
        return Ok(TestReport::failure(feedback));
    }
    if let Some(report) = parse_report(after_start, token) {
        return Ok(report);
    }
    let feedback = match exit.status.signal() {
        Some(libc::SIGSEGV | libc::SIGABRT | libc::SIGBUS) => {
            "Python crashed, perhaps from very deep recursion or a lack of memory."
        }
        _ => "The code ended the process before the tests had finished.",
    };
    Ok(TestReport::failure(feedback))
}

/// Reads `TOKEN passed|failed SCORE`, and the feedback on the lines after it.
fn parse_report(output: &str, token: &str) -> Option<TestReport> {
    let (_, report) = output.split_once(token)?;
    let (first_line, feedback) = report.split_once('\n')?;
    let (verdict, score) = first_line.trim().split_once(' ')?;
    let score = score.parse().ok().filter(|score: &f64| score.is_finite())?;
    let passed = verdict == "passed";
    Some(TestReport {
        passed,
        score: if passed { 1.0 } else { score.clamp(0.0, 0.99) },
        feedback: feedback.into(),
    })
}
