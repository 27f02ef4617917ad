//! The commands other than `serve`, and what stops a server from starting.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::harness::Setup;
use crate::provider::{Provider, completion, refusal};

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap()
}

#[tokio::test]
async fn the_committed_openapi_document_is_current() {
    let printed = text(Setup::bare().run(&["openapi"]).await.stdout);
    let committed = include_str!("../../openapi/openapi.json").replace("\r\n", "\n");
    assert!(
        printed == committed,
        "it is stale: run `cargo run --release -- openapi > openapi/openapi.json`"
    );
}

#[tokio::test]
async fn doctor_passes_a_sound_set_up_and_names_what_is_wrong_with_another() {
    let is_sound = Arc::new(AtomicBool::new(true));
    let provider = Provider::start({
        let is_sound = is_sound.clone();
        move |_| match is_sound.load(SeqCst) {
            true => completion("OK"),
            false => refusal(401, "Bad upstream-secret"),
        }
    });
    let setup = Setup::on(&provider.await).env("THINKTWICE_SANDBOX", "off");
    let sound = setup.run(&["doctor"]).await;
    assert!(sound.status.success());
    let report = text(sound.stdout);
    for lack in ["tools", "streaming", "caching", "cost"] {
        assert!(report.contains(&format!("warn  {lack}")), "{report}");
    }
    is_sound.store(false, SeqCst);
    let sick = setup.run(&["doctor"]).await;
    assert_eq!(sick.status.code(), Some(1));
    assert!(text(sick.stdout).contains("(check the provider's key): Bad [redacted]"));
}

#[tokio::test]
async fn a_port_in_use_or_a_bad_profile_stops_start_up_with_the_cause() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let listen = ["--listen", &taken.local_addr().unwrap().to_string()];
    assert!(text(Setup::bare().run(&listen).await.stderr).contains("--listen"));
    let stopped = Setup::bare()
        .toml("[profiles.cheap]\nn = 0")
        .run(&listen)
        .await;
    assert!(
        !stopped.status.success()
            && text(stopped.stderr).contains("thinktwice.toml: profiles.cheap: n: ")
    );
}
