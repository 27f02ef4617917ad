//! The system calls that confined code may make. Any other fails with `EPERM`.
//!
//! Absent on purpose: new processes, sockets, signals, tracing, shared memory, io_uring, and the changes to a file
//! that Landlock does not see (mode, owner, times, attributes, truncation by name).

use std::collections::BTreeMap;

use libc::*;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

#[rustfmt::skip]
const ALLOWED: &[c_long] = &[
    // Memory.
    SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_msync,
    // Descriptors that are already open.
    SYS_read, SYS_readv, SYS_pread64, SYS_write, SYS_writev, SYS_pwrite64, SYS_lseek, SYS_close, SYS_dup, SYS_dup3,
    SYS_fstat, SYS_getdents64, SYS_ftruncate, SYS_fsync, SYS_fdatasync,
    // Paths. Landlock decides on those that change something.
    SYS_newfstatat, SYS_statx, SYS_faccessat, SYS_faccessat2, SYS_readlinkat, SYS_getcwd, SYS_chdir, SYS_fchdir,
    SYS_unlinkat, SYS_renameat2,
    // Threads, and signals from the process's own timers.
    SYS_futex, SYS_set_robust_list, SYS_set_tid_address, SYS_rseq, SYS_sched_yield, SYS_sched_getaffinity, SYS_exit,
    SYS_exit_group, SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_sigaltstack, SYS_restart_syscall,
    SYS_setitimer, SYS_getitimer,
    // Event loops.
    SYS_pipe2, SYS_eventfd2, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_ppoll, SYS_pselect6, SYS_sendto,
    SYS_recvfrom, SYS_getsockname, SYS_shutdown,
    // Time, chance and identity.
    SYS_clock_gettime, SYS_clock_getres, SYS_gettimeofday, SYS_clock_nanosleep, SYS_nanosleep, SYS_times,
    SYS_getrusage, SYS_getrandom, SYS_uname, SYS_sysinfo, SYS_getpid, SYS_getppid, SYS_gettid, SYS_getuid,
    SYS_geteuid, SYS_getgid, SYS_getegid,
    // The other filter answers this one.
    SYS_clone3,
];

/// Older forms of the calls above, which not every architecture has.
#[rustfmt::skip]
const OLDER_FORMS: &[c_long] = cfg_select! {
    target_arch = "x86_64" => { &[
        SYS_arch_prctl, SYS_stat, SYS_lstat, SYS_access, SYS_readlink, SYS_unlink, SYS_rmdir, SYS_rename, SYS_renameat,
        SYS_dup2, SYS_pipe, SYS_poll, SYS_select, SYS_epoll_wait, SYS_alarm, SYS_pause, SYS_time,
    ] }
    // renameat, which the libc crate does not name for every C library.
    target_arch = "aarch64" => { &[38] }
    _ => { &[] }
};

/// Both filters, in the order to install them.
///
/// `execve` works only with `exec_key` as a fourth argument, which the call itself ignores. The key is gone with the
/// memory of the fork, so the interpreter is the last program that this process runs.
pub fn filters(exec_key: u64) -> Result<[BpfProgram; 2], BackendError> {
    let mut allowed: BTreeMap<_, _> = ALLOWED
        .iter()
        .chain(OLDER_FORMS)
        .map(|&call| (call, Vec::new()))
        .collect();
    let has_key = SeccompCondition::new(3, SeccompCmpArgLen::Qword, SeccompCmpOp::Eq, exec_key)?;
    // No F_SETOWN or F_SETLEASE, which send signals and hold up other processes.
    let descriptor_commands = [
        F_DUPFD,
        F_DUPFD_CLOEXEC,
        F_GETFD,
        F_SETFD,
        F_GETFL,
        F_SETFL,
        F_GETLK,
        F_SETLK,
    ];
    let device_requests =
        [FIONBIO, FIONREAD, FIOCLEX, FIONCLEX, TCGETS, TIOCGWINSZ].map(|request| request as c_int);
    // Before its third version, Landlock lets a file be truncated by opening it for anything but writing.
    let opens = |flags| {
        [
            bits(flags, O_TRUNC, 0),
            bits(flags, O_ACCMODE, O_WRONLY),
            bits(flags, O_ACCMODE, O_RDWR),
        ]
        .into_iter()
        .collect()
    };
    // A folder that its owner cannot list could be neither measured nor removed.
    let listable = |mode| bits(mode, 0o700, 0o700).map(|rule| vec![rule]);
    let conditional: [(c_long, Result<Vec<SeccompRule>, BackendError>); _] = [
        (
            SYS_execve,
            SeccompRule::new(vec![has_key]).map(|rule| vec![rule]),
        ),
        (
            SYS_clone,
            bits(0, CLONE_THREAD | CLONE_FILES, CLONE_THREAD | CLONE_FILES).map(|rule| vec![rule]),
        ),
        // A stream pair reaches only itself. A datagram pair could send to any named socket.
        (
            SYS_socketpair,
            bits(1, 0xf, SOCK_STREAM).map(|rule| vec![rule]),
        ),
        (SYS_prlimit64, one_of(0, &[0])),
        (SYS_fcntl, one_of(1, &descriptor_commands)),
        (SYS_ioctl, one_of(1, &device_requests)),
        (SYS_openat, opens(2)),
        (SYS_mkdirat, listable(2)),
        #[cfg(target_arch = "x86_64")]
        (SYS_open, opens(1)),
        #[cfg(target_arch = "x86_64")]
        (SYS_mkdir, listable(1)),
    ];
    for (call, rules) in conditional {
        allowed.insert(call, rules?);
    }

    let architecture = std::env::consts::ARCH.try_into()?;
    let fail = |errno: c_int| SeccompAction::Errno(errno.cast_unsigned());
    // A filter cannot read the flags of clone3. Told that it does not exist, the C library falls back on clone.
    let no_clone3 = BTreeMap::from([(SYS_clone3, Vec::new())]);
    Ok([
        SeccompFilter::new(no_clone3, SeccompAction::Allow, fail(ENOSYS), architecture)?
            .try_into()?,
        SeccompFilter::new(allowed, fail(EPERM), SeccompAction::Allow, architecture)?.try_into()?,
    ])
}

/// Matches when `argument & mask == value`.
fn bits(argument: u8, mask: c_int, value: c_int) -> Result<SeccompRule, BackendError> {
    let (mask, value) = (mask.cast_unsigned().into(), value.cast_unsigned().into());
    let condition = SeccompCondition::new(
        argument,
        SeccompCmpArgLen::Dword,
        SeccompCmpOp::MaskedEq(mask),
        value,
    )?;
    SeccompRule::new(vec![condition])
}

fn one_of(argument: u8, values: &[c_int]) -> Result<Vec<SeccompRule>, BackendError> {
    values
        .iter()
        .map(|&value| bits(argument, !0, value))
        .collect()
}
