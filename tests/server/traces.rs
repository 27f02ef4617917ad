//! Traces, as a collector gets them.

use axum::response::IntoResponse;
use serde_json::json;

use crate::harness::{Setup, status};
use crate::provider::{Provider, Stalls, completion};

const TRACE: u128 = 0x4bf9_2f35_77b3_4da6_a3ce_929d_0e0e_4736;

fn count(haystack: &[u8], needle: &[u8]) -> usize {
    let places = haystack.windows(needle.len());
    places.filter(|place| *place == needle).count()
}

#[tokio::test]
async fn a_run_is_one_trace_under_the_caller_s_with_no_prompt_or_reply_in_it() {
    let provider = Provider::start(|request| match &*request.uri {
        "/hook" => r#"{"passed": true}"#.into_response(),
        _ => completion("A private reply: 50"),
    })
    .await;
    let collector = Provider::start(|_| ().into_response()).await;
    let setup = Setup::on(&provider)
        .toml(&format!("[webhooks.hook]\nurl = '{}/hook'", provider.url))
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url)
        .env("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Basic%20abc");
    let mut server = setup.serve().await;
    let verifiers = json!([{"type": "webhook", "name": "hook"}]);
    let request = server.request(
        "router/solve",
        json!({"prompt": "A private prompt", "verifiers": verifiers}),
    );
    let request = request.header(
        "traceparent",
        format!("00-{TRACE:032x}-00f067aa0ba902b7-01"),
    );
    assert_eq!(
        (status(request).await, status(server.get("/healthz")).await),
        (200, 200)
    );
    server.terminate();
    server.process.wait().await.unwrap();

    for sent in provider.received() {
        let parent = sent.headers["traceparent"].to_str().unwrap();
        assert!(parent.contains(&format!("{TRACE:032x}")), "{}", sent.uri);
    }
    let exports = collector.received();
    assert_eq!(exports[0].uri, "/v1/traces");
    assert_eq!(exports[0].headers["authorization"], "Basic abc");
    let spans: Vec<u8> = exports
        .into_iter()
        .flat_map(|export| export.bytes)
        .collect();
    let names = [
        "POST /invoke/{plugin}/{function}",
        "invoke_workflow router/solve",
        "invoke_workflow reflexion/reflexion",
        "chat mock",
        "execute_tool webhook",
    ];
    assert_eq!(count(&spans, &TRACE.to_be_bytes()), names.len());
    for name in names.into_iter().chain(["gen_ai.usage.output_tokens"]) {
        assert_eq!(count(&spans, name.as_bytes()), 1, "{name}");
    }
    assert_eq!(count(&spans, b"private") + count(&spans, b"healthz"), 0);
}

#[tokio::test]
async fn a_collector_that_never_answers_holds_up_no_request_and_no_shutdown() {
    let (provider, stalls) = (Provider::saying("50").await, Stalls::default());
    let collector = Provider::start(move |_| stalls.stall()).await;
    let setup = Setup::on(&provider)
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url)
        .env("OTEL_BSP_MAX_QUEUE_SIZE", "8")
        .env("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000");
    let mut server = setup.serve().await;
    for _ in 0..10 {
        server.invoke("bon/best_of_n", json!({"prompt": "?"})).await;
    }
    server.terminate();
    assert!(server.process.wait().await.unwrap().success());
}
