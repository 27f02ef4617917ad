//! The system calls that confined code may make. Any other fails with `EPERM`.
//!
//! Absent on purpose: new processes, sockets, signals, tracing, shared memory, io_uring, and the
//! changes to a file that Landlock does not see (mode, owner, times, attributes, truncation by
//! name).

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
    SYS_read, SYS_readv, SYS_pread64, SYS_write, SYS_writev, SYS_pwrite64, SYS_lseek, SYS_close,
    SYS_dup, SYS_dup3, SYS_fstat, SYS_getdents64, SYS_ftruncate, SYS_fsync, SYS_fdatasync,
    // Paths. Landlock decides on those that change something.
    SYS_newfstatat, SYS_statx, SYS_faccessat, SYS_faccessat2, SYS_readlinkat, SYS_getcwd, SYS_chdir,
    SYS_fchdir, SYS_unlinkat, SYS_renameat2,
    // Threads, and signals from the process's own timers.
    SYS_futex, SYS_set_robust_list, SYS_set_tid_address, SYS_rseq, SYS_sched_yield,
    SYS_sched_getaffinity, SYS_exit, SYS_exit_group, SYS_rt_sigaction, SYS_rt_sigprocmask,
    SYS_rt_sigreturn, SYS_sigaltstack, SYS_restart_syscall, SYS_setitimer, SYS_getitimer,
    // Event loops.
    SYS_pipe2, SYS_eventfd2, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_ppoll,
    SYS_pselect6, SYS_sendto, SYS_recvfrom, SYS_getsockname, SYS_shutdown,
    // Time, randomness and identity.
    SYS_clock_gettime, SYS_clock_getres, SYS_gettimeofday, SYS_clock_nanosleep, SYS_nanosleep,
    SYS_times, SYS_getrusage, SYS_getrandom, SYS_uname, SYS_sysinfo, SYS_getpid, SYS_getppid,
    SYS_gettid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid,
    // The first filter fails this call with ENOSYS, which an EPERM from here would override.
    SYS_clone3,
];

/// Older forms of the calls above, which not every architecture has.
#[rustfmt::skip]
const OLDER_FORMS: &[c_long] = cfg_select! {
    target_arch = "x86_64" => { &[
        SYS_arch_prctl, SYS_stat, SYS_lstat, SYS_access, SYS_readlink, SYS_unlink, SYS_rmdir,
        SYS_rename, SYS_renameat, SYS_dup2, SYS_pipe, SYS_poll, SYS_select, SYS_epoll_wait,
        SYS_alarm, SYS_pause, SYS_time,
    ] }
    // renameat, which the libc crate does not name for every C library.
    target_arch = "aarch64" => { &[38] }
    _ => { &[] }
};

/// Both filters, in the order to install them.
///
/// `execve` works only with `exec_key` as a fourth argument, which the call itself ignores. The key
/// is lost when exec replaces the process's memory, so the interpreter is the last program that
/// this process runs.
pub fn filters(exec_key: u64) -> Result<[BpfProgram; 2], BackendError> {
    let architecture = std::env::consts::ARCH.try_into()?;
    // A filter cannot read the flags of clone3. When told that clone3 does not exist, the C library
    // falls back on clone.
    let clone3 = BTreeMap::from([(SYS_clone3, Vec::new())]);
    let hide_clone3 = SeccompFilter::new(clone3, SeccompAction::Allow, fail(ENOSYS), architecture)?;
    let allowed = allowed_calls(exec_key)?;
    let allow_list = SeccompFilter::new(allowed, fail(EPERM), SeccompAction::Allow, architecture)?;
    Ok([hide_clone3.try_into()?, allow_list.try_into()?])
}

fn fail(errno: c_int) -> SeccompAction {
    SeccompAction::Errno(errno.cast_unsigned())
}

/// Each call with its rules. A call is allowed if any of its rules matches, or if it has none.
fn allowed_calls(exec_key: u64) -> Result<BTreeMap<c_long, Vec<SeccompRule>>, BackendError> {
    let mut allowed = BTreeMap::new();
    for &call in ALLOWED.iter().chain(OLDER_FORMS) {
        allowed.insert(call, Vec::new());
    }

    let has_key = SeccompCondition::new(3, SeccompCmpArgLen::Qword, SeccompCmpOp::Eq, exec_key)?;
    allowed.insert(SYS_execve, vec![SeccompRule::new(vec![has_key])?]);

    let new_thread = CLONE_THREAD | CLONE_FILES;
    allowed.insert(SYS_clone, vec![masked_equals(0, new_thread, new_thread)?]);

    // A stream pair reaches only itself. A datagram pair could send to any named socket.
    const SOCKET_TYPE_MASK: c_int = 0xf;
    let is_stream = masked_equals(1, SOCKET_TYPE_MASK, SOCK_STREAM)?;
    allowed.insert(SYS_socketpair, vec![is_stream]);

    const THIS_PROCESS: c_int = 0;
    allowed.insert(SYS_prlimit64, one_of(0, &[THIS_PROCESS])?);

    // F_SETOWN and F_SETLEASE are left out, because they send signals and hold up other processes.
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
    allowed.insert(SYS_fcntl, one_of(1, &descriptor_commands)?);

    let device_requests =
        [FIONBIO, FIONREAD, FIOCLEX, FIONCLEX, TCGETS, TIOCGWINSZ].map(|request| request as c_int);
    allowed.insert(SYS_ioctl, one_of(1, &device_requests)?);

    allowed.insert(SYS_openat, truncates_only_when_writing(2)?);
    allowed.insert(SYS_mkdirat, owner_keeps_access(2)?);
    #[cfg(target_arch = "x86_64")]
    {
        allowed.insert(SYS_open, truncates_only_when_writing(1)?);
        allowed.insert(SYS_mkdir, owner_keeps_access(1)?);
    }
    Ok(allowed)
}

/// Before its third version, Landlock lets a file be truncated by opening it for anything but
/// writing.
fn truncates_only_when_writing(flags_argument: u8) -> Result<Vec<SeccompRule>, BackendError> {
    Ok(vec![
        masked_equals(flags_argument, O_TRUNC, 0)?,
        masked_equals(flags_argument, O_ACCMODE, O_WRONLY)?,
        masked_equals(flags_argument, O_ACCMODE, O_RDWR)?,
    ])
}

/// A folder that its owner cannot list could be neither measured nor removed.
fn owner_keeps_access(mode_argument: u8) -> Result<Vec<SeccompRule>, BackendError> {
    Ok(vec![masked_equals(mode_argument, 0o700, 0o700)?])
}

/// Matches when `arguments[argument] & mask == value`. Arguments are counted from 0.
fn masked_equals(argument: u8, mask: c_int, value: c_int) -> Result<SeccompRule, BackendError> {
    let mask = mask.cast_unsigned().into();
    let value = value.cast_unsigned().into();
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
        .map(|&value| masked_equals(argument, !0, value))
        .collect()
}
