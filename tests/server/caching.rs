//! What is sent so that a provider's cache is used.

use serde_json::{Value, json};

use crate::harness::{BON, Setup};
use crate::provider::{Provider, Stalls, completion, refusal};

fn long_prompt() -> String {
    "A clause. ".repeat(1000)
}

#[tokio::test]
async fn the_other_samples_follow_once_the_first_reply_begins() {
    let provider = Provider::start(|request| match request.index {
        0 => Stalls::default().stall_stream(),
        _ => completion("50"),
    });
    let provider = provider.await;
    let server = Setup::on(&provider)
        .toml("[limits]\nstraggler_ms = 1")
        .serve()
        .await;
    let run = server
        .invoke(BON, json!({"prompt": long_prompt(), "n": 4}))
        .await;
    assert_eq!(run["output"]["support"], 0.75);
    let streams: Vec<bool> = provider
        .received()
        .iter()
        .map(|call| call.body["stream"] == true)
        .collect();
    assert_eq!(streams, [true, false, false, false]);
}

#[tokio::test]
async fn a_provider_that_refuses_to_stream_is_asked_to_only_once() {
    let provider = Provider::start(|request| match request.body["stream"] == true {
        true => refusal(
            400,
            "Your organization must be verified to stream this model.",
        ),
        false => completion("50"),
    });
    let server = Setup::on(&provider.await).serve().await;
    for calls in [4, 3] {
        let run = server.invoke(BON, json!({"prompt": long_prompt()})).await;
        assert_eq!(
            (&run["usage"]["calls"], &run["output"]["warnings"]),
            (&json!(calls), &json!([]))
        );
    }
}

#[tokio::test]
async fn a_shared_prefix_is_marked_for_claude_and_a_run_is_named_to_grok() {
    let provider = Provider::saying("50\nVERDICT: PASS").await;
    let server = Setup::on(&provider).serve().await;
    let judged = json!([{"type": "judge", "rubric": "Right?"}]);
    let marked =
        json!([{"type": "text", "text": long_prompt(), "cache_control": {"type": "ephemeral"}}]);
    let plain = Value::from(long_prompt());
    for (model, n, verifiers, content) in [
        ("anthropic/claude-sonnet", 2, &judged, &marked),
        ("anthropic/claude-sonnet", 1, &json!([]), &plain),
        ("grok-4", 2, &judged, &plain),
    ] {
        let earlier = provider.received().len();
        let input =
            json!({"model": model, "prompt": long_prompt(), "n": n, "verifiers": verifiers});
        let run = server.invoke(BON, input).await;
        for call in &provider.received()[earlier..] {
            assert_eq!(call.body["messages"][0]["content"], *content);
            let conversation = call
                .headers
                .get("x-grok-conv-id")
                .map(|id| id.to_str().unwrap());
            assert_eq!(
                conversation,
                run["run_id"].as_str().filter(|_| model == "grok-4")
            );
        }
    }
}
