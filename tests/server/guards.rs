//! Who may call, the limits on a client, and shutting down.

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::harness::{BON, Setup, problem, status, until};
use crate::provider::{Provider, Stalls, completion};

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
    let request = server.request(BON, json!({"prompt": "?"}));
    assert_eq!(status(request.bearer_auth("two")).await, 200);
}

#[tokio::test]
async fn an_unknown_path_or_method_needs_a_key_unless_it_is_among_the_pages() {
    let server = Setup::on(&Provider::saying("50").await)
        .env("THINKTWICE_API_KEYS", "one")
        .serve()
        .await;
    problem(server.get("/nope"), 401, "needs a key").await;
    problem(server.get("/playground"), 401, "needs a key").await;
    problem(server.post("/plugins"), 401, "needs a key").await;
    problem(server.post("/plugins").bearer_auth("one"), 405, "POST").await;
    problem(server.post("/healthz"), 405, "POST").await;
    problem(server.post("/docs/"), 405, "POST").await;
    problem(server.get("/playground/"), 404, "no route").await;
    problem(server.post("/playground/nope.js"), 404, "no route").await;
    let known = "there are /plugins, /invoke/{plugin}/{function}, /games/riddle, \
                 /v1/chat/completions, /v1/responses, /v1/embeddings, /v1/models, /runs, /usage, /mcp, /docs";
    problem(server.get("/nope").bearer_auth("one"), 404, known).await;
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
    assert_eq!(allowed.status(), 200);
    assert_eq!(
        allowed.headers()["access-control-allow-origin"],
        "https://app.example"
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
        let mut client = TcpStream::connect(&server.address).await.unwrap();
        let mut reply = String::new();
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
    server.terminate();
    assert_eq!(running.await.unwrap().unwrap().status(), 200);
    assert!(server.process.wait().await.unwrap().success());
}
