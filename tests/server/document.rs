//! The OpenAPI document, checked against what the server sends.

use serde_json::{Value, json};

use crate::harness::{Server, Setup, events};
use crate::provider::{Provider, completion, embedding, refusal};

async fn document(server: &Server) -> Value {
    let response = server.get("/openapi.json").send().await.unwrap();
    response.json().await.unwrap()
}

#[tokio::test]
async fn every_example_runs_within_its_budget_and_sends_documented_events() {
    let provider = Provider::start(|request| match &*request.uri {
        "/v1/embeddings" => embedding(),
        _ if request.body["model"] == "broken" => refusal(400, "no"),
        _ => completion("The answer is 20."),
    })
    .await;
    let server = Setup::on(&provider)
        .env("THINKTWICE_EMBEDDING_MODEL", "embedder")
        .serve()
        .await;
    let document = document(&server).await;
    let schema =
        json!({"$ref": "#/components/schemas/Event", "components": document["components"]});
    let validator = jsonschema::validator_for(&schema).unwrap();

    let mut runs = vec![(
        "bon/best_of_n",
        json!({"prompt": "?", "model": "broken"}),
        "failed",
    )];
    for (path, item) in document["paths"].as_object().unwrap() {
        if let Some(function) = path.strip_prefix("/invoke/") {
            let example = &item["post"]["requestBody"]["content"]["application/json"]["example"];
            assert!(example["budget"].is_object(), "{path}");
            runs.push((function, example.clone(), "done"));
        }
    }
    for (function, input, expected_end) in runs {
        let request = server
            .request(function, input)
            .header("accept", "text/event-stream");
        let events = events(request.send().await.unwrap()).await;
        let (end, data) = events.last().expect(function);
        assert_eq!(end, expected_end, "{function}");
        assert_ne!(data["output"]["stop"], "budget", "{function}");
        for (name, data) in events {
            let event = json!({"event": name, "data": data});
            assert!(validator.is_valid(&event), "{function}: {event}");
        }
    }
}

#[tokio::test]
async fn an_operation_lists_its_own_errors_and_those_of_its_guards() {
    let server = Setup::on(&Provider::saying("50").await).serve().await;
    let document = document(&server).await;
    for (path, method, expected) in [
        ("/healthz", "get", "200 403 422 4XX 500 5XX"),
        ("/readyz", "get", "200 403 422 4XX 500 503 5XX"),
        (
            "/plugins/{plugin}",
            "get",
            "200 401 403 404 422 4XX 500 5XX",
        ),
        (
            "/invoke/bon/best_of_n",
            "post",
            "200 202 400 401 403 413 422 429 4XX 500 502 503 504 5XX",
        ),
    ] {
        let responses = document["paths"][path][method]["responses"]
            .as_object()
            .unwrap();
        let statuses: Vec<&str> = responses.keys().map(String::as_str).collect();
        assert_eq!(statuses.join(" "), expected, "{path}");
    }
}

#[tokio::test]
async fn no_private_annotation_is_published() {
    let server = Setup::on(&Provider::saying("50").await).serve().await;
    let tools = server
        .post("/mcp")
        .header("accept", "application/json, text/event-stream")
        .header("mcp-protocol-version", "2025-11-25")
        .json(&json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}));
    for request in [server.get("/openapi.json"), server.get("/plugins"), tools] {
        let text = request.send().await.unwrap().text().await.unwrap();
        assert!(text.contains("best_of_n"));
        for annotation in ["x-tag", "x-errors", "\\n@", " @", "\"@"] {
            assert!(!text.contains(annotation), "{annotation}");
        }
    }
}

#[tokio::test]
async fn the_document_s_server_is_the_address_that_the_caller_used() {
    let server = Setup::on(&Provider::saying("50").await).serve().await;
    let direct = [("host", "localhost:9")];
    assert_eq!(server_url(&server, &direct).await, "http://localhost:9");
    let proxied = [
        ("x-forwarded-proto", "https"),
        ("x-forwarded-host", "a.example"),
        ("x-forwarded-prefix", "/llm/"),
    ];
    assert_eq!(server_url(&server, &proxied).await, "https://a.example/llm");
}

async fn server_url(server: &Server, headers: &[(&str, &str)]) -> Value {
    let mut request = server.get("/openapi.json");
    for (name, value) in headers {
        request = request.header(*name, *value);
    }
    let mut document: Value = request.send().await.unwrap().json().await.unwrap();
    document["servers"][0]["url"].take()
}
