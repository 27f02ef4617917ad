//! Providers that fail, stall, never end or are not there.

use std::convert::Infallible;

use axum::Json;
use axum::body::Body;
use axum::response::IntoResponse;
use futures_util::future::join_all;
use futures_util::stream;
use serde_json::{Value, json};

use crate::harness::{BON, Setup, problem};
use crate::provider::{Provider, Stalls, completion, events, refusal};

/// The sum of one field of the runs' usage.
fn total(runs: &[Value], field: &str) -> u64 {
    runs.iter()
        .map(|run| run["usage"][field].as_u64().unwrap())
        .sum()
}

#[tokio::test]
async fn one_fault_in_five_loses_no_request_miscounts_nothing_and_leaks_no_slot() {
    let provider = Provider::start(|request| match request.index % 15 {
        0 => refusal(429, "slow down"),
        5 => refusal(500, "oops"),
        10 => Json(json!({"error": {"code": 502, "message": "inside a 200"}})).into_response(),
        _ => completion("50"),
    });
    let provider = provider.await;
    let server = Setup::on(&provider)
        .env("THINKTWICE_UPSTREAM_CONCURRENCY", "3")
        .serve()
        .await;
    let runs = join_all((0..20).map(|_| server.invoke(BON, json!({"prompt": "?", "n": 4})))).await;
    let sent = provider.received().len() as u64;
    assert_eq!(total(&runs, "calls"), sent);
    assert_eq!(
        total(&runs, "prompt_tokens"),
        10 * (sent - sent.div_ceil(5))
    );
    assert!(
        runs.iter()
            .all(|run| run["output"]["answer"] == "50" && run["usage"]["estimated"] == false)
    );
}

#[tokio::test]
async fn a_reply_that_breaks_off_or_stalls_is_tried_again_and_costs_an_estimate() {
    let provider = Provider::start(|request| match request.index {
        0 => events("data: {\"choices\":[{\"delta\":{\"content\":\"The answer is 5\"}}]}\n\n"),
        1 => Body::from_stream(stream::iter([
            Ok("{\"choices\""),
            Err(std::io::Error::other("gone")),
        ]))
        .into_response(),
        2 => Stalls::default().stall(),
        _ => completion("50"),
    });
    let server = Setup::on(&provider.await)
        .toml("[providers.openai]\ntimeout_ms = 2000")
        .serve()
        .await;
    let run = server.invoke(BON, json!({"prompt": "?", "n": 1})).await;
    assert_eq!(run["output"]["text"], "50");
    assert_eq!(run["usage"]["calls"], 4);
    assert_eq!(run["usage"]["estimated"], true);
}

#[tokio::test]
async fn an_endless_reply_is_cut_off() {
    let provider = Provider::start(|_| {
        Body::from_stream(stream::repeat(Ok::<_, Infallible>(" ".repeat(1 << 16)))).into_response()
    });
    let server = Setup::on(&provider.await).serve().await;
    problem(
        server.request(BON, json!({"prompt": "?", "n": 1})),
        502,
        "more than",
    )
    .await;
}

#[tokio::test]
async fn a_rejected_key_and_the_prompt_reach_no_log_and_the_key_no_caller() {
    let provider =
        Provider::start(|_| refusal(401, "Wrong key upstream-secret for 'my diary'")).await;
    let server = Setup::on(&provider).serve().await;
    let problem = problem(
        server.request(BON, json!({"prompt": "my diary"})),
        502,
        "Wrong key [redacted]",
    )
    .await;
    assert_eq!(problem["usage"]["calls"], 3);
    assert!(
        !server.log().contains("upstream-secret") && !server.log().contains("diary"),
        "{}",
        server.log()
    );
}

#[tokio::test]
async fn a_provider_that_is_not_there_or_is_this_server_is_named() {
    // Bound but not listening, so that nothing else can take the port.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let closed_address = closed.local_addr().unwrap().to_string();
    let server = with_provider_at(&closed_address).serve().await;
    let request = server.request(BON, json!({"prompt": "?"}));
    let unreached = problem(request, 502, "cannot be reached").await;
    assert!(unreached.get("usage").is_none());

    let own_address = free_address();
    let server = with_provider_at(&own_address).serve_on(&own_address).await;
    let request = server.request(BON, json!({"prompt": "?"}));
    problem(request, 502, "points back at this").await;
}

fn with_provider_at(address: &str) -> Setup {
    Setup::bare()
        .env("OPENAI_BASE_URL", &format!("http://{address}/v1"))
        .env("THINKTWICE_MODEL", "bon")
}

fn free_address() -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap().to_string()
}

#[tokio::test]
async fn a_model_s_refusal_declines_in_a_vote_and_reaches_an_openai_client_as_one() {
    let provider = Provider::start(|request| match request.index {
        0 => completion("50"),
        _ => {
            let message = json!({"content": null, "refusal": "Off limits."});
            Json(json!({"choices": [{"message": message, "finish_reason": "stop"}]}))
                .into_response()
        }
    });
    let provider = provider.await;
    let server = Setup::on(&provider).serve().await;
    let run = server.invoke(BON, json!({"prompt": "?", "n": 3})).await;
    assert_eq!(run["output"]["text"], "Off limits.");
    assert_eq!(run["output"]["declined"], true);

    for model in ["mock", "bon"] {
        let chat = json!({"model": model, "messages": [{"role": "user", "content": "?"}]});
        let response = server.post("/v1/chat/completions").json(&chat).send().await;
        let reply: Value = response.unwrap().json().await.unwrap();
        let message = json!({"role": "assistant", "content": null, "refusal": "Off limits."});
        assert_eq!(reply["choices"][0]["message"], message);
    }
    // A step of a search is no use unless it is written.
    problem(
        server.request("tree/search", json!({"prompt": "?"})),
        502,
        "declined: Off limits.",
    )
    .await;
}
