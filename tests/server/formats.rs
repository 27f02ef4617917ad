//! Providers' other formats, and what the OpenAI front passes on of a provider's reply.

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::harness::{BON, Server, Setup, problem};
use crate::provider::{Provider, completion, events, refusal};

const ADVICE: &str = "To use function tools, use /v1/responses or set reasoning_effort to 'none'.";

fn response() -> Response {
    let message = json!({"type": "message", "content": [{"type": "output_text", "text": "50"}]});
    Json(json!({"status": "completed", "output": [message]})).into_response()
}

async fn chat(server: &Server, mut fields: Value) -> (u16, Value) {
    fields["messages"] = json!([{"role": "user", "content": "?"}]);
    let response = server.post("/v1/chat/completions").json(&fields).send();
    let response = response.await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap())
}

fn with_tools() -> Value {
    json!({"model": "mock", "tools": [{"type": "function", "function": {"name": "f"}}]})
}

#[tokio::test]
async fn an_anthropic_key_alone_reaches_claude_and_a_stream_that_breaks_off_is_tried_again() {
    let provider = Provider::start(|request| match request.index {
        0 => events("data: {\"type\":\"content_block_delta\",\"delta\":{\"type\":\"text_delta\",\"text\":\"5\"}}\n\n"),
        _ => Json(json!({"content": [{"type": "text", "text": "50"}], "stop_reason": "end_turn"})).into_response(),
    })
    .await;
    let setup = Setup::bare()
        .env("ANTHROPIC_API_KEY", "claude-secret")
        .env("ANTHROPIC_BASE_URL", &provider.url);
    let input = json!({"prompt": "?", "n": 1, "model": "claude"});
    let envelope = setup.serve().await.invoke(BON, input).await;
    assert_eq!(envelope["output"]["text"], "50");
    let sent = &provider.received()[1];
    assert_eq!(sent.uri, "/v1/messages");
    assert_eq!(sent.headers["x-api-key"], "claude-secret");
    assert!(!sent.headers.contains_key("authorization"));
}

#[tokio::test]
async fn a_model_is_moved_to_responses_once_and_says_so() {
    let provider = Provider::start(|request| match &*request.uri {
        "/v1/responses" => response(),
        _ => refusal(400, ADVICE),
    })
    .await;
    let server = Setup::on(&provider).serve().await;
    for calls in [2, 1] {
        let (_, reply) = chat(&server, with_tools()).await;
        assert_eq!(reply["thinktwice"]["usage"]["calls"], calls);
        let warning = reply["thinktwice"]["warnings"][0].as_str().unwrap();
        assert!(warning.contains("Responses API"));
    }
}

#[tokio::test]
async fn behind_a_gateway_with_no_such_route_the_model_calls_tools_without_reasoning() {
    let provider = Provider::start(|request| match &*request.uri {
        "/v1/responses" => refusal(404, "Not Found"),
        _ if request.body["reasoning_effort"] == "none" => completion("50"),
        _ => refusal(400, &format!("Function tools are not supported. {ADVICE}")),
    })
    .await;
    let server = Setup::on(&provider).serve().await;
    let (status, reply) = chat(&server, with_tools()).await;
    assert_eq!(status, 200, "{reply}");
}

#[tokio::test]
async fn only_the_front_keeps_a_provider_s_status_and_only_for_what_the_caller_can_mend() {
    let provider = Provider::start(|request| match request.body["model"].as_str() {
        Some("small") => refusal(400, "prompt is too long: 9 tokens > 8 maximum"),
        _ => refusal(401, "Bad key"),
    })
    .await;
    let server = Setup::on(&provider).serve().await;
    for (model, status, code) in [
        ("bon@small", 400, "context_length_exceeded"),
        ("bon@locked", 502, "upstream_failed"),
    ] {
        let (given, reply) = chat(&server, json!({"model": model})).await;
        assert_eq!((given, &reply["error"]["code"]), (status, &json!(code)));
    }
    let request = server.request(BON, json!({"prompt": "?", "model": "small"}));
    let problem = problem(request, 502, "too long").await;
    assert_eq!(problem["upstream"], json!({"status": 400, "code": null}));
}

#[tokio::test]
async fn a_model_s_refusal_is_a_reply_under_every_strategy() {
    let provider = Provider::start(|_| {
        Json(json!({"choices": [{"message": {"refusal": "I cannot."}}]})).into_response()
    })
    .await;
    let server = Setup::on(&provider).serve().await;
    for model in ["mock", "bon", "auto", "reflexion", "refine", "tree"] {
        let (status, reply) = chat(&server, json!({"model": model})).await;
        let refusal = &reply["choices"][0]["message"]["refusal"];
        assert_eq!((status, refusal), (200, &json!("I cannot.")), "{model}");
    }
}
