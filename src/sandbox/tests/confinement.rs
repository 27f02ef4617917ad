//! What confined code can and cannot do.

use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{UnixDatagram, UnixListener};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::*;

async fn assert_denied(code: &str) {
    assert_fails(
        &format!("import os, socket, sys\n{code}"),
        "assert True",
        "PermissionError",
    )
    .await;
}

async fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    for _ in 0..3000 {
        if let Some(value) = attempt() {
            return value;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("it never happened");
}

/// Code that leaves its process id in a file of this name, then sleeps.
fn sleeper(mark: &str) -> String {
    format!(
        "import os, time\nwith open('{mark}', 'w') as f: f.write(str(os.getpid()))\n\
         time.sleep(600)"
    )
}

struct Sleeper {
    scratch: PathBuf,
    process: u32,
}

/// Looks in `temporary` for the scratch folder of a running `sleeper`.
fn find_sleeper(temporary: &Path, mark: &str) -> Option<Sleeper> {
    temporary.read_dir().unwrap().flatten().find_map(|folder| {
        let scratch = folder.path();
        let process = std::fs::read_to_string(scratch.join(mark)).ok()?;
        let process = process.parse().ok()?;
        Some(Sleeper { scratch, process })
    })
}

fn is_running(process: u32) -> bool {
    std::fs::read_to_string(format!("/proc/{process}/status"))
        .is_ok_and(|status| !status.contains("State:\tZ"))
}

#[tokio::test]
async fn ordinary_python_works() {
    let reply = "
import asyncio, dataclasses, datetime, decimal, hashlib, json, logging
import os, pickle, random, tempfile, uuid
from concurrent.futures import ThreadPoolExecutor

@dataclasses.dataclass
class Point:
    x: int

async def later():
    return await asyncio.to_thread(abs, -1)

print('é' * 10**6)";
    let tests = "
assert asyncio.run(later()) == 1
assert sum(ThreadPoolExecutor(32).map(abs, range(100))) == 4950
assert pickle.loads(pickle.dumps(Point(1))) == Point(1)
assert uuid.uuid4() and datetime.datetime.now() and not os.environ
with tempfile.TemporaryDirectory() as folder:
    with open(folder + '/a', 'w') as file:
        file.write('é')
    os.rename(folder + '/a', folder + '/b')
    assert open(folder + '/b').read() == 'é'";
    assert_passes(reply, tests).await;
}

#[tokio::test]
async fn files_outside_the_scratch_folder_are_out_of_reach() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("secret");
    std::fs::write(&file, "secret").unwrap();
    let changed = || {
        std::fs::metadata(&file)
            .map(|file| (file.ctime(), file.ctime_nsec(), file.len()))
            .unwrap()
    };
    let before = changed();
    for code in [
        "open(F)",
        "open(F, 'a')",
        "open(F + '2', 'w')",
        "os.listdir(os.path.dirname(F))",
        "os.remove(F)",
        "os.rename(F, 'mine')",
        "os.link(F, 'mine')",
        "os.chmod(F, 0o777)",
        "os.chown(F, os.getuid(), -1)",
        "os.utime(F)",
        "os.setxattr(F, 'user.a', b'b')",
        "os.truncate(F, 0)",
        "os.open(F, os.O_ACCMODE | os.O_TRUNC)",
        "open('/proc/self/status')",
    ] {
        assert_denied(&format!("F = {file:?}\n{code}")).await;
    }
    assert_eq!(changed(), before);
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[tokio::test]
async fn no_socket_reaches_a_listener() {
    let folder = tempfile::tempdir().unwrap();
    let (stream, datagram) = (folder.path().join("stream"), folder.path().join("datagram"));
    let _listeners = (
        UnixListener::bind(&stream).unwrap(),
        UnixDatagram::bind(&datagram).unwrap(),
    );
    let tcp = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let tcp_port = tcp.local_addr().unwrap().port();
    let udp_port = udp.local_addr().unwrap().port();
    for code in [
        format!("socket.socket().connect(('127.0.0.1', {tcp_port}))"),
        format!("socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {udp_port}))"),
        format!("socket.socket(socket.AF_UNIX).connect({stream:?})"),
        format!("socket.socketpair()[0].connect({stream:?})"),
        format!("socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', {datagram:?})"),
    ] {
        assert_denied(&code).await;
    }
}

#[tokio::test]
async fn other_processes_can_be_neither_touched_nor_started() {
    let bystander = tokio::process::Command::new("sleep")
        .arg("600")
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let process = bystander.id().unwrap();
    for code in [
        "os.kill(P, 9)",
        "open(f'/proc/{P}/environ')",
        "os.setpriority(os.PRIO_PROCESS, P, 19)",
        "import resource; resource.prlimit(P, resource.RLIMIT_CORE, (0, 0))",
        "import fcntl; fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, P)",
        "import ctypes; c = ctypes.CDLL(None, use_errno=True); \
         c.ptrace(16, P, 0, 0); raise OSError(ctypes.get_errno(), '')",
        "os.fork()",
        "import subprocess; subprocess.run([sys.executable, '-V'])",
        "os.execv(sys.executable, ['python', '-V'])",
    ] {
        assert_denied(&format!("P = {process}\n{code}")).await;
    }
    assert!(is_running(process));
}

#[tokio::test]
async fn memory_threads_and_disk_are_bounded() {
    let threads = "import threading, time\nthreading.stack_size(1 << 18)\n\
                   for _ in range(200): threading.Thread(target=time.sleep, args=[600]).start()\n\
                   time.sleep(600)";
    for (code, feedback) in [
        ("x = bytes(2 << 30)", "MemoryError"),
        (
            "import resource\nresource.setrlimit(resource.RLIMIT_AS, (-1, -1))",
            "ValueError",
        ),
        (threads, "128 threads"),
        ("open('big', 'w').truncate(17 << 20)", "File too large"),
        (
            "for n in range(5): open(str(n), 'w').truncate(15 << 20)",
            "64 MiB",
        ),
        ("for n in range(1001): open(str(n), 'w')", "1000 files"),
        ("import os\nos.mkdir('hidden', 0o300)", "PermissionError"),
        ("while True: print('x' * 100000)", "64 MiB"),
        (
            "import os\nwhile True: os.write(3, bytes(4096))",
            "descriptor",
        ),
    ] {
        assert_fails(code, "assert True", feedback).await;
    }
}

#[tokio::test]
async fn memory_used_up_in_small_pieces_is_still_reported() {
    let sandbox = Sandbox::new(Settings {
        memory_bytes: 64 << 20,
        ..settings()
    });
    let reply = "def f():\n    x = []\n    while True: x.append(str(len(x)))";
    for tests in ["assert f()", "f()"] {
        let report = sandbox.run_tests("", reply, tests).await.unwrap();
        assert!(report.feedback.contains("MemoryError"), "{report:?}");
    }
}

#[tokio::test]
async fn time_is_bounded_even_for_code_that_ignores_the_alarm() {
    let sandbox = Sandbox::new(Settings {
        timeout: Duration::from_secs(2),
        ..settings()
    });
    let (looping, deaf) = tokio::join!(
        sandbox.run_tests(
            "",
            "def f(x):\n    while x: pass\n    return 1",
            "assert f(0)\nassert f(1)"
        ),
        sandbox.run_tests(
            "",
            "import signal, time\nsignal.alarm(0)\ntime.sleep(600)",
            "assert True"
        ),
    );
    let (looping, deaf) = (looping.unwrap(), deaf.unwrap());
    assert!(
        looping
            .feedback
            .ends_with("f(1) timed out after 2 s, at line 2: while x: pass"),
        "{looping:?}"
    );
    assert_eq!(looping.score, 0.5);
    assert!(
        !deaf.passed && deaf.feedback.contains("timed out"),
        "{deaf:?}"
    );
}

#[tokio::test]
async fn a_child_holds_its_slot_until_it_is_dropped_and_then_leaves_nothing() {
    let sandbox = Sandbox::new(Settings {
        concurrency: 1,
        ..settings()
    });
    let mark = uuid::Uuid::new_v4().to_string();
    let code = sleeper(&mark);
    let mut first = Box::pin(sandbox.run_tests("", &code, "assert True"));
    let Sleeper { scratch, process } = tokio::select! {
        report = &mut first => panic!("{report:?}"),
        found = eventually(|| find_sleeper(&std::env::temp_dir(), &mark)) => found,
    };
    let mut second = Box::pin(sandbox.run_tests("", "x = 1", "assert x"));
    assert!(
        tokio::time::timeout(Duration::from_millis(300), &mut second)
            .await
            .is_err()
    );
    drop(first);
    eventually(|| (!is_running(process)).then_some(())).await;
    assert!(second.await.unwrap().passed);
    assert!(!scratch.exists());
}

/// The test runs a second copy of itself, which plays the server.
#[tokio::test]
async fn the_child_dies_with_the_server() {
    if let Ok(mark) = std::env::var("SLEEP_IN_THE_SANDBOX") {
        run(&sleeper(&mark), "assert True").await;
        return;
    }
    let temporary = tempfile::tempdir().unwrap();
    let mut server = Command::new(std::env::current_exe().unwrap())
        .arg("the_child_dies_with_the_server")
        .env("SLEEP_IN_THE_SANDBOX", "mark")
        .env("TMPDIR", temporary.path())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let Sleeper { process, .. } = eventually(|| find_sleeper(temporary.path(), "mark")).await;
    assert!(is_running(process));
    server.kill().unwrap();
    server.wait().unwrap();
    eventually(|| (!is_running(process)).then_some(())).await;
}
