//! The sandbox from outside, with a real Python.
//!
//! The confinement is tried only on what a test has itself created.

mod confinement;
mod replies;
mod verdicts;

use std::sync::LazyLock;

use super::*;

fn settings() -> Settings {
    // Generous, so that a busy machine fails no test.
    Settings {
        search_path: std::env::var_os("PATH"),
        timeout: Duration::from_secs(60),
        ..Settings::default()
    }
}

async fn run(reply: &str, tests: &str) -> TestReport {
    static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| Sandbox::new(settings()));
    SANDBOX.run_tests("", reply, tests).await.unwrap()
}

async fn assert_passes(reply: &str, tests: &str) {
    let report = run(reply, tests).await;
    assert!(
        report.passed && report.score == 1.0,
        "{reply}\n{tests}\n{report:?}"
    );
}

async fn assert_fails(reply: &str, tests: &str, feedback: &str) -> TestReport {
    let report = run(reply, tests).await;
    assert!(
        !report.passed && report.score < 1.0 && report.feedback.contains(feedback),
        "{reply}\n{tests}\n{report:?}"
    );
    report
}

#[tokio::test]
async fn the_probe_names_the_interpreter_and_the_confinement() {
    let description = Sandbox::new(settings()).probe().await.unwrap();
    assert!(
        description.starts_with("Python 3.") && description.contains(", Landlock ABI "),
        "{description}"
    );
}

#[tokio::test]
async fn without_python_tests_are_refused_with_the_cure() {
    let empty = tempfile::tempdir().unwrap();
    for settings in [
        Settings {
            search_path: Some(empty.path().into()),
            ..settings()
        },
        Settings {
            python: Some(empty.path().join("python")),
            ..settings()
        },
    ] {
        assert!(
            Sandbox::new(settings)
                .run_tests("", "x = 1", "assert x")
                .await
                .unwrap_err()
                .to_string()
                .contains("THINKTWICE_PYTHON")
        );
    }
}

#[tokio::test]
async fn a_limit_too_low_for_python_is_refused_and_blames_no_reply() {
    let sandbox = Sandbox::new(Settings {
        memory_bytes: 1 << 20,
        ..settings()
    });
    assert!(
        sandbox
            .run_tests("", "x = 1", "assert x")
            .await
            .unwrap_err()
            .to_string()
            .contains("memory_mib")
    );
}

#[tokio::test]
async fn a_virtual_environment_lends_its_packages_and_not_its_project() {
    let project = tempfile::tempdir().unwrap();
    let venv = project.path().join(".venv");
    let created = std::process::Command::new("python3")
        .args(["-m", "venv", "--without-pip"])
        .arg(&venv)
        .status();
    assert!(created.unwrap().success());
    let packages = venv
        .join("lib")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path()
        .join("site-packages");
    std::fs::write(packages.join("installed.py"), "VALUE = 7").unwrap();
    std::fs::write(
        packages.join("project.pth"),
        project.path().to_str().unwrap(),
    )
    .unwrap();
    let secret = project.path().join(".env");
    std::fs::write(&secret, "KEY=1").unwrap();

    let sandbox = Sandbox::new(Settings {
        python: Some(venv.join("bin/python")),
        ..settings()
    });
    assert!(
        sandbox
            .run_tests("", "import installed", "assert installed.VALUE == 7")
            .await
            .unwrap()
            .passed
    );
    let report = sandbox
        .run_tests("", &format!("open({secret:?})"), "assert True")
        .await
        .unwrap();
    assert!(report.feedback.contains("PermissionError"), "{report:?}");
}
