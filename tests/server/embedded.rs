//! The embedded model.

#![cfg(feature = "local")]

use serde_json::{Value, json};

use crate::harness::{Setup, problem};

const QUESTION: &str = "What is 2 + 3?";
const SMALL_MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

/// On the smallest real model, fetched into this user's own cache.
fn real_setup() -> Setup {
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
        .env("THINKTWICE_LOCAL_MODEL", SMALL_MODEL)
}

#[tokio::test]
#[ignore = "downloads and runs a real model"]
async fn the_strategies_run_on_a_real_model() {
    let server = real_setup().serve().await;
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

    let schema = json!({
        "type": "object",
        "properties": {"city": {"enum": ["Paris", "Besançon"]}},
        "required": ["city"],
        "additionalProperties": false,
    });
    let as_json = json!({
        "prompt": "What is the capital of France?",
        "n": 1,
        "seed": 1,
        "extra_body": {"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}},
    });
    let extracted = server.invoke("bon/best_of_n", as_json).await;
    let object = serde_json::from_str(extracted["output"]["text"].as_str().unwrap()).unwrap();
    assert!(jsonschema::is_valid(&schema, &object), "{extracted}");

    let long = server.request("bon/best_of_n", json!({"prompt": "long ".repeat(20_000)}));
    assert!(
        problem(long.header("accept", "text/event-stream"), 422, "context")
            .await
            .get("usage")
            .is_none()
    );
}

#[tokio::test]
#[ignore = "downloads and runs a real model"]
async fn a_named_model_honours_the_fields_that_it_can_and_refuses_the_rest_by_name() {
    let settings = format!("[models.tiny]\nprovider = 'local'\nname = '{SMALL_MODEL}'");
    // The default cannot load, so any reply is the named model's.
    let server = real_setup()
        .env("THINKTWICE_LOCAL_MODEL", "./no-such.gguf")
        .toml(&settings)
        .serve()
        .await;
    let chat = |mut fields: Value| {
        fields["model"] = json!("tiny");
        fields["max_tokens"] = json!(12);
        fields["temperature"] = json!(0);
        fields["messages"] = json!([{"role": "user", "content": "Name the capital of France."}]);
        server.post("/v1/chat/completions").json(&fields)
    };
    let choice = async |fields| {
        let body: Value = chat(fields).send().await.unwrap().json().await.unwrap();
        assert!(body["choices"].is_array(), "{body}");
        body["choices"][0].clone()
    };

    let scored = choice(json!({"logprobs": true, "top_logprobs": 2, "user": "someone"})).await;
    let text = scored["message"]["content"].as_str().unwrap();
    let tokens = scored["logprobs"]["content"].as_array().unwrap();
    let spelt: String = tokens
        .iter()
        .map(|token| token["token"].as_str().unwrap())
        .collect();
    assert_eq!(spelt, text);
    assert_eq!(tokens[0]["top_logprobs"].as_array().unwrap().len(), 2);
    assert_eq!(tokens[0]["top_logprobs"][0]["token"], tokens[0]["token"]);

    let unscored = choice(json!({"logprobs": false, "top_logprobs": 2})).await;
    assert_eq!(unscored["logprobs"], Value::Null);

    let stopped = choice(json!({"stop": ["Paris"]})).await;
    let (before_stop, _) = text.split_once("Paris").unwrap();
    assert_eq!(stopped["message"]["content"], before_stop);

    let refund = json!([{"type": "function", "function": {"name": "refund"}}]);
    let other_tool = json!({"type": "function", "function": {"name": "cancel"}});
    for (fields, cause) in [
        (json!({"presence_penalty": 0.5}), "presence_penalty"),
        (json!({"logprobs": true, "top_logprobs": 21}), "at most 20"),
        (
            json!({"tools": refund, "tool_choice": other_tool}),
            "cancel",
        ),
        (json!({"tools": refund}), "tools"),
    ] {
        let refused = chat(fields).send().await.unwrap();
        assert!(refused.status().is_client_error(), "{cause}");
        let body = refused.text().await.unwrap();
        assert!(body.contains(cause), "{body}");
    }
}

#[tokio::test]
async fn each_named_model_is_loaded_apart_from_the_default() {
    let settings = "[models]\n\
                    other = {provider = 'local', name = './other.gguf'}\n\
                    local = {name = ''}\n\
                    alias = {provider = 'local'}\n\
                    blank = {provider = 'local', name = ''}";
    let server = Setup::bare()
        .env("THINKTWICE_LOCAL_MODEL", "./default.gguf")
        .toml(settings)
        .serve()
        .await;
    for (model, file) in [
        ("other", "other.gguf"),
        ("alias", "default.gguf"),
        ("blank", "default.gguf"),
    ] {
        let input = json!({"prompt": QUESTION, "model": model});
        problem(server.request("router/solve", input), 503, file).await;
    }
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
