//! Turns a forked child into a confined interpreter. It sets resource limits, drops capabilities,
//! and applies Landlock and then seccomp.
//!
//! Any step that fails stops the start. Everything is allocated before the fork, because the child
//! of a threaded process may only make system calls.

use std::ffi::{CString, c_char, c_int, c_long};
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
use crate::sandbox::error::SandboxError;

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

/// The kernel's Landlock version.
pub fn landlock_abi() -> Result<i64, SandboxError> {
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
    check(abi).map_err(|error| SandboxError::NoLandlock(error.into()))?;
    Ok(abi as _)
}

/// All that the child needs between the fork and the start of Python.
pub struct Confinement {
    arguments: Vec<CString>,
    ruleset: OwnedFd,
    filters: [BpfProgram; 2],
    /// The secret that lets the one `execve` through. See [`syscalls::filters`].
    exec_key: u64,
    memory_bytes: u64,
    server_pid: u32,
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
            server_pid: std::process::id(),
        })
    }

    /// The command keeps its folder and standard streams. Its program, arguments and environment
    /// are replaced.
    pub fn apply_to(self, command: &mut Command) {
        // SAFETY: `enter` neither allocates nor locks.
        unsafe { command.pre_exec(move || self.enter()) };
    }

    /// Runs in the forked child, and returns only on failure. Neither it nor anything that it calls
    /// may allocate or lock.
    fn enter(&self) -> io::Result<()> {
        // SAFETY: neither call takes a pointer.
        unsafe {
            // A new session has no access to the server's terminal.
            check(libc::setsid())?;
            libc::umask(0o077);
        }
        self.limit_resources()?;
        close_descriptors_on_exec()?;
        drop_privileges()?;
        self.die_with_server()?;
        self.restrict_files()?;
        for filter in &self.filters {
            seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error())?;
        }
        Err(self.exec_python())
    }

    fn limit_resources(&self) -> io::Result<()> {
        for (resource, limit) in [
            (libc::RLIMIT_AS, self.memory_bytes),
            (libc::RLIMIT_FSIZE, MAX_FILE_BYTES),
            (libc::RLIMIT_NOFILE, MAX_OPEN_FILES),
            (libc::RLIMIT_CORE, 0),
        ] {
            let limit = libc::rlimit {
                rlim_cur: limit as _,
                rlim_max: limit as _,
            };
            // SAFETY: the pointer is to a live `rlimit`.
            check(unsafe { libc::setrlimit(resource, &limit) })?;
        }
        Ok(())
    }

    fn die_with_server(&self) -> io::Result<()> {
        // SAFETY: neither call takes a pointer.
        let parent = unsafe {
            check(libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as usize))?;
            libc::getppid()
        };
        // The server may have died before the signal was asked for.
        if parent.cast_unsigned() != self.server_pid {
            return Err(io::Error::from_raw_os_error(libc::ESRCH));
        }
        Ok(())
    }

    fn restrict_files(&self) -> io::Result<()> {
        let ruleset = self.ruleset.as_raw_fd();
        // SAFETY: the call takes no pointer.
        check(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset, 0) })
    }

    /// Replaces this process with Python. Returns only on failure.
    fn exec_python(&self) -> io::Error {
        let mut arguments = [null::<c_char>(); MAX_ARGUMENTS + 1];
        for (slot, argument) in arguments[..MAX_ARGUMENTS].iter_mut().zip(&self.arguments) {
            *slot = argument.as_ptr();
        }
        // The fixed seed keeps a verdict from depending on the order of a set. The single malloc
        // arena saves 64 MiB of address space for each thread. The runner clears both variables.
        let environment = [
            c"PYTHONHASHSEED=0".as_ptr(),
            c"MALLOC_ARENA_MAX=1".as_ptr(),
            null(),
        ];
        // SAFETY: both arrays end in a null pointer, and the others point to live C strings.
        unsafe {
            libc::syscall(
                libc::SYS_execve,
                arguments[0],
                arguments.as_ptr(),
                environment.as_ptr(),
                self.exec_key,
            );
        }
        io::Error::last_os_error()
    }
}

/// The server may itself have inherited descriptors that would stay open across exec.
fn close_descriptors_on_exec() -> io::Result<()> {
    const FIRST_AFTER_STDERR: c_int = 3;
    // SAFETY: the call takes no pointer.
    check(unsafe {
        libc::syscall(
            libc::SYS_close_range,
            FIRST_AFTER_STDERR,
            u32::MAX,
            libc::CLOSE_RANGE_CLOEXEC,
        )
    })
}

/// Clears every capability, and keeps root from getting them back on exec.
fn drop_privileges() -> io::Result<()> {
    const CAPABILITY_VERSION_3: u32 = 0x2008_0522;
    const THIS_PROCESS: u32 = 0;
    let mut header = [CAPABILITY_VERSION_3, THIS_PROCESS];
    let no_capabilities = [0_u32; 6];
    // SAFETY: both arrays are live, and have the layout that this version of `capset` expects.
    unsafe {
        check(libc::syscall(
            libc::SYS_capset,
            header.as_mut_ptr(),
            no_capabilities.as_ptr(),
        ))?;
        check(libc::prctl(
            libc::PR_SET_NO_NEW_PRIVS,
            1_usize,
            0_usize,
            0_usize,
            0_usize,
        ))
    }
}

/// Lets the child read Python's files and the system's libraries, and write only to `scratch`.
///
/// Landlock's first version is required. Later versions are used where the kernel has them, and
/// seccomp covers the same ground where it does not.
fn ruleset(python: &Interpreter, scratch: &Path) -> Result<Option<OwnedFd>, RulesetError> {
    let readable = SYSTEM_PATHS
        .iter()
        .map(Path::new)
        .chain(python.packages.iter().map(Path::new))
        .chain(python.installation.iter().map(PathBuf::as_path));
    let ordinary_files = make_bitflags!(AccessFs::{
        ReadFile | ReadDir | WriteFile | Truncate | MakeReg | MakeDir
            | RemoveFile | RemoveDir | Refer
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

/// Turns the result of a system call into an error if it is negative.
fn check(result: impl Into<c_long>) -> io::Result<()> {
    if result.into() < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}
