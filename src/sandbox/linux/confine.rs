//! Turns a forked child into a confined interpreter: limits, no capabilities, Landlock, then seccomp.
//!
//! Any step that fails stops the start. Everything is allocated before the fork, because the child of a threaded
//! process may only make system calls.

use std::ffi::{CString, c_char, c_long};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::ptr::null;

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, make_bitflags, path_beneath_rules,
};
use seccompiler::BpfProgram;

use super::interpreter::Interpreter;
use super::syscalls;

const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_OPEN_FILES: u64 = 128;
const MAX_ARGUMENTS: usize = 8;
/// What any Python may load. Those that do not exist are skipped.
const SYSTEM_PATHS: [&str; 8] = [
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
    "/usr/local/lib",
    "/usr/share/zoneinfo",
    "/etc/ld.so.cache",
    "/dev/urandom",
];

/// The kernel's Landlock version, or why there is none.
pub fn landlock_abi() -> Result<i64, String> {
    const ASK_VERSION: c_long = 1;
    // SAFETY: with this flag, the kernel reads no memory.
    let abi = unsafe {
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            null::<u8>(),
            0_usize,
            ASK_VERSION,
        )
    };
    check(abi).map(|()| abi as _).map_err(|error| {
        format!(
            "the kernel offers no Landlock ({error}), and code is never run unconfined: use Linux 5.13 or later with \
             landlock in its lsm= list, and in a container allow the landlock system calls"
        )
    })
}

pub struct Confinement {
    arguments: Vec<CString>,
    ruleset: OwnedFd,
    filters: [BpfProgram; 2],
    exec_key: u64,
    memory_bytes: u64,
    server: u32,
}

impl Confinement {
    pub fn new(
        python: &Interpreter,
        arguments: &[&str],
        scratch: &Path,
        memory_bytes: u64,
    ) -> io::Result<Self> {
        let program = python.executable.as_os_str().as_bytes();
        let arguments = [program]
            .into_iter()
            .chain(arguments.iter().map(|argument| argument.as_bytes()));
        let ruleset = ruleset(python, scratch).map_err(io::Error::other)?;
        let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
        let exec_key = high ^ low;
        Ok(Self {
            arguments: arguments.map(CString::new).collect::<Result<_, _>>()?,
            ruleset: ruleset.ok_or_else(|| io::Error::other("Landlock is not enforced"))?,
            filters: syscalls::filters(exec_key).map_err(io::Error::other)?,
            exec_key,
            memory_bytes,
            server: std::process::id(),
        })
    }

    /// The command keeps its folder and standard streams. Its program, arguments and environment are replaced.
    pub fn apply_to(self, command: &mut Command) {
        // SAFETY: `enter` neither allocates nor locks.
        unsafe { command.pre_exec(move || self.enter()) };
    }

    /// Returns only on failure.
    fn enter(&self) -> io::Result<()> {
        const CAPABILITY_VERSION_3: u32 = 0x2008_0522;
        let limits = [
            (libc::RLIMIT_AS, self.memory_bytes),
            (libc::RLIMIT_FSIZE, MAX_FILE_BYTES),
            (libc::RLIMIT_NOFILE, MAX_OPEN_FILES),
            (libc::RLIMIT_CORE, 0),
        ];
        let mut arguments = [null::<c_char>(); MAX_ARGUMENTS + 1];
        for (slot, argument) in arguments[..MAX_ARGUMENTS].iter_mut().zip(&self.arguments) {
            *slot = argument.as_ptr();
        }
        // Verdicts must not depend on the order of a set, and each malloc arena would cost a thread 64 MiB of address
        // space. The runner clears both.
        let environment = [
            c"PYTHONHASHSEED=0".as_ptr(),
            c"MALLOC_ARENA_MAX=1".as_ptr(),
            null(),
        ];

        // SAFETY: plain system calls, whose pointers are to live values of the layout that the kernel expects.
        unsafe {
            // Away from the server's terminal.
            check(libc::setsid())?;
            libc::umask(0o077);
            for (resource, limit) in limits {
                check(libc::setrlimit(
                    resource,
                    &libc::rlimit {
                        rlim_cur: limit as _,
                        rlim_max: limit as _,
                    },
                ))?;
            }
            // The server may itself have inherited descriptors that stay open across exec.
            check(libc::syscall(
                libc::SYS_close_range,
                3,
                u32::MAX,
                libc::CLOSE_RANGE_CLOEXEC,
            ))?;
            // With no new privileges, root does not get its capabilities back on exec.
            check(libc::syscall(
                libc::SYS_capset,
                [CAPABILITY_VERSION_3, 0].as_mut_ptr(),
                [0_u32; 6].as_ptr(),
            ))?;
            check(libc::prctl(
                libc::PR_SET_NO_NEW_PRIVS,
                1_usize,
                0_usize,
                0_usize,
                0_usize,
            ))?;
            check(libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as usize))?;
            if libc::getppid().cast_unsigned() != self.server {
                return Err(io::Error::from_raw_os_error(libc::ESRCH));
            }
            check(libc::syscall(
                libc::SYS_landlock_restrict_self,
                self.ruleset.as_raw_fd(),
                0,
            ))?;
            for filter in &self.filters {
                seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error())?;
            }
            libc::syscall(
                libc::SYS_execve,
                arguments[0],
                arguments.as_ptr(),
                environment.as_ptr(),
                self.exec_key,
            );
        }
        Err(io::Error::last_os_error())
    }
}

/// Landlock's first version is required. Later ones add to it, and seccomp covers what they would.
fn ruleset(python: &Interpreter, scratch: &Path) -> Result<Option<OwnedFd>, RulesetError> {
    let readable = SYSTEM_PATHS
        .iter()
        .map(Path::new)
        .chain(python.packages.iter().map(Path::new));
    let readable = readable.chain(python.installation.iter().map(PathBuf::as_path));
    let ordinary_files = make_bitflags!(AccessFs::{
        ReadFile | ReadDir | WriteFile | Truncate | MakeReg | MakeDir | RemoveFile | RemoveDir | Refer
    });
    let ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(ABI::V1))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(ABI::V5))?
        .create()?
        .add_rules(path_beneath_rules(readable, AccessFs::from_read(ABI::V1)))?
        .add_rules(path_beneath_rules(
            [scratch, Path::new("/dev/null")],
            ordinary_files,
        ))?;
    Ok(ruleset.into())
}

fn check(result: impl Into<c_long>) -> io::Result<()> {
    if result.into() < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}
