use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::harness::{Setup, problem, status, until};
use crate::provider::{Provider, Stalls, completion};

const BON: &str = "bon/best_of_n";

#[tokio::test]
async fn with_keys_only_pages_and_probes_are_open() {
    let server = Setup::on(&Provider::saying("50").await)
        .env("THINKTWICE_API_KEYS", "one, two")
        .serve()
        .await;
    for path in [
        "/plugins",
        "/metrics",
        "/games/riddle",
        "/v1/models",
        "/mcp",
        "/docs%2F..%2Fplugins",
    ] {
        assert_eq!(
            status(server.get(path).bearer_auth("on")).await,
            401,
            "{path}"
        );
    }
    for path in ["/healthz", "/readyz", "/openapi.json", "/docs"] {
        assert_eq!(status(server.get(path)).await, 200, "{path}");
    }
    assert_eq!(
        status(
            server
                .request(BON, json!({"prompt": "?"}))
                .bearer_auth("two")
        )
        .await,
        200
    );
}

#[tokio::test]
async fn other_sites_and_other_host_names_need_permission() {
    let provider = Provider::saying("50").await;
    let setup = Setup::on(&provider).env("THINKTWICE_ALLOWED_ORIGINS", "https://App.example/");
    let server = setup
        .env("THINKTWICE_ALLOWED_HOSTS", "llm.example")
        .serve()
        .await;
    let call = |name: &str, value: &str| {
        server
            .request(BON, json!({"prompt": "?"}))
            .header(name, value)
    };
    for (name, value) in [
        ("origin", "https://other.example"),
        ("origin", "null"),
        ("sec-fetch-site", "same-site"),
        ("host", "localhost.example"),
    ] {
        problem(call(name, value), 403, "THINKTWICE_ALLOWED_").await;
    }
    assert!(provider.received().is_empty());
    assert_eq!(
        status(call("origin", &format!("http://{}", server.address))).await,
        200
    );
    assert_eq!(status(call("host", "llm.example:443")).await, 200);
    assert_eq!(
        status(server.get("/docs").header("sec-fetch-site", "cross-site")).await,
        200
    );
    let allowed = call("origin", "https://app.example").send().await.unwrap();
    assert!(
        allowed.status() == 200
            && allowed.headers()["access-control-allow-origin"] == "https://app.example"
    );
}

#[tokio::test]
async fn a_large_body_is_refused_and_a_slow_client_is_dropped() {
    let setup = Setup::on(&Provider::saying("50").await)
        .toml("[limits]\nbody_bytes = 100\nclient_timeout_ms = 1000");
    let server = setup.serve().await;
    problem(
        server.request(BON, json!({"prompt": "x".repeat(9 << 20)})),
        413,
        "100 bytes",
    )
    .await;
    let head = "POST /invoke/bon/best_of_n HTTP/1.1\r\nhost: localhost\r\n";
    for (sent, words) in [
        (head.to_owned(), ""),
        (
            format!("{head}content-length: 9\r\n\r\n{{"),
            "did not arrive",
        ),
    ] {
        let (mut client, mut reply) = (
            TcpStream::connect(&server.address).await.unwrap(),
            String::new(),
        );
        client.write_all(sent.as_bytes()).await.unwrap();
        let closed = tokio::time::timeout(
            std::time::Duration::from_secs(60),
            client.read_to_string(&mut reply),
        )
        .await;
        assert!(closed.is_ok() && reply.contains(words), "{reply}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn sigterm_lets_running_work_finish() {
    let provider = Provider::start(|request| {
        if request.index == 0 {
            completion("50")
        } else {
            Stalls::default().stall()
        }
    })
    .await;
    let mut server = Setup::on(&provider).serve().await;
    let running = tokio::spawn(
        server
            .request(BON, json!({"prompt": "?", "budget": {"timeout_ms": 3000}}))
            .send(),
    );
    until(|| provider.received().len() == 3).await;
    let kill = format!("kill -TERM {}", server.process.id().unwrap());
    assert!(
        std::process::Command::new("sh")
            .args(["-c", &kill])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(running.await.unwrap().unwrap().status(), 200);
    assert!(server.process.wait().await.unwrap().success());
}

#[tokio::test]
async fn metrics_and_json_logs_follow_a_run_and_callers_add_no_series() {
    let server = Setup::on(&Provider::saying("50").await)
        .env("THINKTWICE_LOG_FORMAT", "json")
        .serve()
        .await;
    let request = server
        .request(BON, json!({"prompt": "?", "model": "made-up"}))
        .header("x-request-id", "mine");
    assert_eq!(
        request.send().await.unwrap().headers()["x-request-id"],
        "mine"
    );
    let metrics = server
        .get("/metrics")
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    for line in [
        r#"thinktwice_runs_total{function="bon/best_of_n",result="ok"} 1"#,
        r#"thinktwice_upstream_calls_total{provider="openai"} 3"#,
        r#"thinktwice_tokens_total{kind="prompt"} 30"#,
    ] {
        assert!(
            metrics.contains(line) && !metrics.contains("made-up"),
            "{metrics}"
        );
    }
    let ended: serde_json::Value =
        serde_json::from_str(server.log().lines().last().unwrap()).unwrap();
    assert!(
        ended["calls"] == 3
            && ended["spans"][0]["request_id"] == "mine"
            && ended["spans"][1]["run_id"].is_string(),
        "{ended}"
    );
}
