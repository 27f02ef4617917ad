//! The embedded model.

#![cfg(feature = "local")]

use serde_json::json;

use crate::harness::{Server, Setup, problem};

const QUESTION: &str = "What is 2 + 3?";

/// On the smallest real model, fetched into this user's own cache.
async fn real_server() -> Server {
    let mut setup = Setup::bare();
    for (name, value) in std::env::vars() {
        let is_for_downloads = name.starts_with("HF_")
            || name.starts_with("SSL_")
            || name.to_lowercase().ends_with("_proxy");
        if is_for_downloads {
            setup = setup.env(&name, &value);
        }
    }
    let cache = std::env::var("XDG_CACHE_HOME")
        .unwrap_or_else(|_| format!("{}/.cache", std::env::var("HOME").unwrap()));
    setup
        .env("XDG_CACHE_HOME", &cache)
        .env(
            "THINKTWICE_LOCAL_MODEL",
            "HuggingFaceTB/SmolLM2-135M-Instruct",
        )
        .serve()
        .await
}

#[tokio::test]
#[ignore = "downloads and runs a real model"]
async fn the_strategies_run_on_a_real_model() {
    let server = real_server().await;
    let vote = json!({"prompt": QUESTION, "n": 4, "seed": 1, "max_tokens": 48, "select": "vote"});
    let first = server.invoke("bon/best_of_n", vote.clone()).await;
    assert_eq!(first["usage"]["calls"], 4);
    assert_eq!(first["usage"]["estimated"], false);
    assert!((4..=4 * 48).contains(&first["usage"]["completion_tokens"].as_u64().unwrap()));
    assert_eq!(first["output"]["candidates"].as_array().unwrap().len(), 4);

    let impossible = json!({
        "prompt": QUESTION,
        "k": 2,
        "max_tokens": 32,
        "seed": 1,
        "verifiers": [{"type": "answer", "expected": 731904}],
    });
    let retried = server.invoke("reflexion/reflexion", impossible).await;
    assert_eq!(retried["output"]["stop"], "exhausted");
    assert_eq!(retried["usage"]["calls"], 3);

    let routed = server
        .invoke(
            "router/solve",
            json!({"prompt": "What is the capital of France?", "temperature": 0, "max_tokens": 48}),
        )
        .await;
    assert!(
        routed["output"]["text"].as_str().unwrap().contains("Paris"),
        "{routed}"
    );

    let long = server.request("bon/best_of_n", json!({"prompt": "long ".repeat(20_000)}));
    assert!(
        problem(long.header("accept", "text/event-stream"), 422, "context")
            .await
            .get("usage")
            .is_none()
    );
}

#[tokio::test]
async fn a_model_that_cannot_be_had_is_explained_and_the_server_stays_up() {
    let server = Setup::bare()
        .env("THINKTWICE_LOCAL_MODEL", "./no-such.gguf")
        .serve()
        .await;
    problem(
        server.request("router/solve", json!({"prompt": QUESTION})),
        503,
        "no-such.gguf",
    )
    .await;
    problem(server.get("/readyz"), 503, "no-such.gguf").await;
}
