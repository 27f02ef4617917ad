//! What the log says of requests and runs, and what it must never say.

use serde_json::{Value, json};

use crate::harness::{BON, Server, Setup, status};
use crate::provider::{Provider, completion, embedding};

const KEY: &str = "open-sesame";

fn with_json_logs(provider: &Provider) -> Setup {
    Setup::on(provider)
        .env("THINKTWICE_LOG_FORMAT", "json")
        .env("THINKTWICE_API_KEYS", KEY)
}

/// The lines that were logged while some request was served.
fn request_lines(server: &Server) -> Vec<Value> {
    let mut lines = Vec::new();
    for line in server.log().lines() {
        let line: Value = serde_json::from_str(line).unwrap();
        if line["spans"][0]["name"] == "request" {
            lines.push(line);
        }
    }
    lines
}

/// For each line of one request, its spans' names, as in `request/run/chat`.
fn nestings(server: &Server, request_id: &str) -> Vec<String> {
    let mut nestings = Vec::new();
    for line in request_lines(server) {
        if line["spans"][0]["request_id"] == request_id {
            let spans = line["spans"].as_array().unwrap().iter();
            let names: Vec<&str> = spans.map(|span| span["name"].as_str().unwrap()).collect();
            nestings.push(names.join("/"));
        }
    }
    nestings
}

#[tokio::test]
async fn invocations_model_calls_and_verifiers_are_nested_under_their_request() {
    let provider = Provider::start(|request| match &*request.uri {
        "/v1/embeddings" => embedding(),
        _ => completion("50"),
    })
    .await;
    let server = with_json_logs(&provider)
        .env("RUST_LOG", "thinktwice=debug")
        .env("THINKTWICE_EMBEDDING_MODEL", "embedder")
        .serve()
        .await;
    // The router embeds a prompt only when there is a lesson to recall.
    let lesson = json!({"lesson": "Add boarders.", "namespace": "trains"});
    assert_eq!(
        status(server.request("memory/add", lesson).bearer_auth(KEY)).await,
        200
    );

    let verifiers = json!([{"type": "answer", "expected": 50}]);
    let input = json!({"prompt": "?", "namespace": "trains", "verifiers": verifiers});
    for accept in ["application/json", "text/event-stream"] {
        let request = server
            .request("router/solve", input.clone())
            .bearer_auth(KEY)
            .header("accept", accept)
            .header("x-request-id", accept);
        request.send().await.unwrap().text().await.unwrap();

        let nestings = nestings(&server, accept);
        for expected in ["chat", "verifier"] {
            let expected = format!("request/run/invocation/{expected}");
            assert!(nestings.contains(&expected), "{expected}: {nestings:?}");
        }
        let has_embedded = nestings
            .iter()
            .any(|names| names.starts_with("request/run/") && names.ends_with("/embeddings"));
        assert!(has_embedded, "{nestings:?}");
    }
}

#[tokio::test]
async fn a_run_is_one_line_that_names_its_caller_on_every_front() {
    let server = with_json_logs(&Provider::saying("50").await).serve().await;
    let chat = json!({"model": "mock", "messages": [{"role": "user", "content": "?"}]});
    let call = json!({"name": "bon__best_of_n", "arguments": {"prompt": "?"}});
    let mcp = server
        .post("/mcp")
        .header("accept", "application/json, text/event-stream")
        .header("mcp-protocol-version", "2025-11-25")
        .json(&json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}));
    for request in [
        server.request(BON, json!({"prompt": "?"})),
        server.get("/games/riddle?word=piano&max_turns=2"),
        server.post("/v1/chat/completions").json(&chat),
        mcp,
    ] {
        let response = request.bearer_auth(KEY).send().await.unwrap();
        response.text().await.unwrap();
    }

    let lines = request_lines(&server);
    assert_eq!(lines.len(), 4, "{lines:?}");
    for line in lines {
        assert_eq!(line["result"], "ok");
        assert_eq!(line["spans"][1]["caller"], "shared_key");
    }
    assert!(!server.log().contains("piano"));
}

#[tokio::test]
async fn a_refused_request_is_one_line_with_no_query_key_or_detail() {
    let server = with_json_logs(&Provider::saying("50").await).serve().await;
    status(
        server
            .get("/games/riddle?word=secret")
            .bearer_auth("secret"),
    )
    .await;
    status(server.get("/v1/models").header("host", "secret.example")).await;
    status(server.get("/nope").bearer_auth(KEY)).await;
    status(server.request(BON, json!({"n": "secret"})).bearer_auth(KEY)).await;

    let mut logged = Vec::new();
    for line in request_lines(&server) {
        let span = &line["spans"][0];
        logged.push(json!([
            span["method"],
            span["path"],
            line["status"],
            line["code"]
        ]));
    }
    let expected = [
        json!(["GET", "/games/riddle", 401, "unauthorized"]),
        json!(["GET", "/v1/models", 403, "forbidden"]),
        json!(["GET", "/nope", 404, "not_found"]),
        json!(["POST", "/invoke/bon/best_of_n", 422, "invalid_input"]),
    ];
    assert_eq!(logged, expected);
    assert!(!server.log().contains("secret") && !server.log().contains(KEY));
}

#[tokio::test]
async fn probes_are_not_logged_even_when_the_server_is_not_ready() {
    let server = Setup::bare()
        .env("THINKTWICE_LOG_FORMAT", "json")
        .env("THINKTWICE_LOCAL_MODEL", "./no-such.gguf")
        .serve()
        .await;
    assert_eq!(status(server.get("/healthz")).await, 200);
    assert_eq!(status(server.get("/readyz")).await, 503);
    assert_eq!(status(server.get("/metrics")).await, 200);
    assert!(request_lines(&server).is_empty());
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
    let response = server.get("/metrics").send().await.unwrap();
    let metrics = response.text().await.unwrap();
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
    let ended: Value = serde_json::from_str(server.log().lines().last().unwrap()).unwrap();
    assert_eq!(ended["calls"], 3);
    assert_eq!(ended["spans"][0]["request_id"], "mine");
    assert!(ended["spans"][1]["run_id"].is_string(), "{ended}");
    assert_eq!(ended["spans"][1]["caller"], "anonymous");
}
