//! The commands other than `serve`, and what stops a server from starting.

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
    let provider = Provider::start(|request| {
        if request.index == 0 {
            completion("OK")
        } else {
            refusal(401, "Bad upstream-secret")
        }
    });
    let setup = Setup::on(&provider.await).env("THINKTWICE_SANDBOX", "off");
    assert!(setup.run(&["doctor"]).await.status.success());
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
