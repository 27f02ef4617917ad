use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use super::delta;
use crate::llm::codec::provider_error::ProviderError;
use crate::llm::codec::{decode_extra, testing};
use crate::llm::fault::{Bill, Remedy};
use crate::llm::{Api, Completion, Fault, Message};
use crate::run::Mendable;

fn read(chunks: &[Value]) -> Result<Completion, Fault> {
    testing::read(Api::Chat, chunks)
}

fn delta(delta: Value) -> Value {
    json!({"choices": [{"delta": delta}]})
}

fn refusal(status: u16, body: Value) -> ProviderError {
    ProviderError::new(status, &HeaderMap::new(), body.to_string().as_bytes())
}

#[test]
fn a_stream_is_joined_and_its_last_usage_stands() {
    let usage = |total: u64| json!({"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": total}});
    let filtered = json!({"choices": [{"content_filter_results": {}}]});
    let chunks = [
        json!({"choices": [], "id": ""}),
        delta(json!({"content": "5"})),
        usage(11),
        delta(json!({"content": "0"})),
        filtered,
        usage(40),
    ];
    let completion = read(&chunks).unwrap();
    assert_eq!(
        (
            &*completion.text,
            completion.spend.unwrap().completion_tokens
        ),
        ("50", 30)
    );
}

#[test]
fn tool_calls_are_gathered_with_or_without_indexes_and_ids() {
    let piece = |call: Value| delta(json!({"tool_calls": [call]}));
    let by_index = [
        piece(json!({"index": 0, "id": "a", "function": {"name": "f", "arguments": "{\"x\""}})),
        piece(json!({"index": 1, "id": "b", "function": {"name": "g", "arguments": "{}"}})),
        piece(json!({"index": 0, "function": {"arguments": ":1}"}})),
    ];
    let unnumbered = [
        piece(json!({"function": {"name": "f", "arguments": {"x": 1}}})),
        piece(json!({"id": "", "function": {"name": "g", "arguments": "{}"}})),
    ];
    for chunks in [&by_index[..], &unnumbered] {
        let calls = read(chunks).unwrap().tool_calls;
        let values: Vec<Value> = calls.iter().map(|call| call.by_value()).collect();
        assert_eq!(
            values,
            [
                json!({"name": "f", "arguments": {"x": 1}}),
                json!({"name": "g", "arguments": {}})
            ]
        );
        assert!(!calls[0].id.is_empty() && calls[0].id != calls[1].id);
    }
}

#[test]
fn a_failure_inside_a_200_is_a_fault_and_what_it_used_is_billed() {
    let choice = |choice: Value| json!({"choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": 4}});
    for (body, remedy) in [
        (
            choice(
                json!({"message": {"content": "The ans"}, "finish_reason": "error", "error": {"code": 502}}),
            ),
            Remedy::Retry(None),
        ),
        (
            choice(json!({"message": {"content": "The ans"}, "finish_reason": "aborted"})),
            Remedy::Retry(None),
        ),
        (
            choice(json!({"message": {"content": "The ans"}, "finish_reason": "content_filter"})),
            Remedy::None,
        ),
    ] {
        let fault = read(std::slice::from_ref(&body)).unwrap_err();
        assert_eq!(fault.remedy, remedy, "{body}");
        assert!(
            matches!(fault.bill, Bill::Spent(spend) if spend.prompt_tokens == 9),
            "{body}"
        );
    }
    let broken_off = read(&[
        delta(json!({"content": "The answer"})),
        json!({"x_groq": {"error": "over capacity"}}),
    ]);
    assert!(matches!(
        broken_off.unwrap_err().bill,
        Bill::Unknown { written: 1.. }
    ));
}

#[test]
fn only_a_reply_that_is_known_to_have_ended_is_whole() {
    let is_whole = |reason: &str| {
        let choice = json!({"message": {"content": "It is 4"}, "finish_reason": reason});
        read(&[json!({"choices": [choice]})])
            .is_ok_and(|reply| !reply.is_cut_off() && !reply.is_refusal())
    };
    for reason in ["stop", "STOP", "eos", "end_turn", "tool_calls", ""] {
        assert!(is_whole(reason), "{reason}");
    }
    for reason in [
        "content_filter: RECITATION",
        "model_length",
        "MAX_TOKENS",
        "abort",
        "refusal",
        "a_new_word",
    ] {
        assert!(!is_whole(reason), "{reason}");
    }
}

#[test]
fn a_provider_s_own_cost_is_taken_only_when_it_is_whole() {
    for (mut usage, cost) in [
        (
            json!({"cost": 0.5, "cost_details": {"upstream_inference_cost": 0.5}}),
            Some(0.5),
        ),
        (
            json!({"cost": 0.25, "is_byok": true, "cost_details": {"upstream_inference_cost": 1}}),
            Some(1.25),
        ),
        (json!({"cost": 0, "is_byok": true}), None),
        (json!({"cost_in_usd_ticks": 5_000_000_000_u64}), Some(0.5)),
    ] {
        (usage["prompt_tokens"], usage["completion_tokens"]) = (json!(9), json!(4));
        let reply = read(&[json!({"usage": usage})]).unwrap();
        assert_eq!(reply.spend.unwrap().cost_usd, cost, "{usage}");
    }
}

#[test]
fn only_passing_refusals_are_retried() {
    let quota = "You exceeded your current quota";
    let gemini = |id: &str| json!([{"error": {"message": quota, "details": [{"quotaId": id}, {"retryDelay": "1.5s"}]}}]);
    for (status, body, remedy) in [
        (
            429,
            json!({"error": {"message": "slow", "code": "rate_limit_exceeded"}}),
            Remedy::SlowDown(None),
        ),
        (
            429,
            json!({"error": {"message": quota, "type": "insufficient_quota"}}),
            Remedy::None,
        ),
        (
            429,
            json!({"error": {"message": "Request too large", "code": "rate_limit_exceeded"}}),
            Remedy::None,
        ),
        (
            429,
            gemini("RequestsPerMinute"),
            Remedy::SlowDown(Some(Duration::from_millis(1500))),
        ),
        (429, gemini("RequestsPerDay"), Remedy::None),
        (
            413,
            json!({"error": {"code": "rate_limit_exceeded"}}),
            Remedy::None,
        ),
        (402, json!({"error": {"code": 402}}), Remedy::None),
        (
            400,
            json!({"error": {"code": "tool_use_failed"}}),
            Remedy::Retry(None),
        ),
        (
            400,
            json!({"object": "error", "message": "bad"}),
            Remedy::None,
        ),
        (
            500,
            json!({"error": {"message": "Context size has been exceeded."}}),
            Remedy::TakeTurns,
        ),
        (529, json!("overloaded"), Remedy::Retry(None)),
    ] {
        assert_eq!(
            refusal(status, body.clone()).into_fault().remedy,
            remedy,
            "{body}"
        );
    }
}

#[test]
fn a_wait_is_read_in_each_of_its_forms() {
    let wait = |name: &'static str, value: &str| {
        let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
        ProviderError::new(429, &headers, b"").into_fault().remedy
    };
    assert_eq!(
        wait("retry-after", "2"),
        Remedy::SlowDown(Some(Duration::from_secs(2)))
    );
    assert_eq!(
        wait("retry-after-ms", "250"),
        Remedy::SlowDown(Some(Duration::from_millis(250)))
    );
    assert_eq!(
        wait("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT"),
        Remedy::SlowDown(Some(Duration::ZERO))
    );
    assert_eq!(wait("retry-after", "-1"), Remedy::SlowDown(None));
}

#[test]
fn a_message_comes_out_as_it_went_in() {
    let call = json!({"id": "a", "type": "function", "function": {"name": "f", "arguments": "{"}, "index": 0});
    let custom_call = json!({"id": "b", "type": "custom", "custom": {"name": "g", "input": "x"}});
    let parts = json!([
        {"type": "text", "text": "Look.", "cache_control": {"type": "ephemeral"}},
        {"type": "image_url", "image_url": {"url": "data:,", "detail": "low"}, "uuid": "1"},
        {"type": "image_url", "image_url": "data:,"},
        {"type": "input_audio", "input_audio": {"data": ""}},
    ]);
    for (written, typed_calls) in [
        (json!({"role": "user", "content": parts, "name": "ada"}), 0),
        (
            json!({"role": "assistant", "tool_calls": [call], "reasoning_details": [{"data": "x"}]}),
            1,
        ),
        (
            json!({"role": "assistant", "content": null, "tool_calls": [call, custom_call]}),
            2,
        ),
        (
            json!({"role": "assistant", "content": "", "tool_calls": [], "tool_call_id": null}),
            0,
        ),
        (
            json!({"role": "tool", "content": "7", "tool_call_id": "a"}),
            0,
        ),
    ] {
        let message: Message = serde_json::from_value(written.clone()).unwrap();
        assert_eq!(
            (json!(message), message.tool_calls.len()),
            (written, typed_calls)
        );
    }
}

#[test]
fn function_tools_are_typed_and_any_other_list_passes_through() {
    let function =
        json!({"type": "function", "function": {"name": "f", "strict": true}, "defer": 1});
    let decode =
        |tools: &Value| decode_extra(serde_json::from_value(json!({"tools": tools})).unwrap());
    let (known, mixed) = (json!([function]), json!([function, {"type": "web_search"}]));
    let extra = decode(&known).unwrap();
    assert_eq!((json!(extra.tools), extra.fields.len()), (known, 0));
    let extra = decode(&mixed).unwrap();
    assert_eq!((extra.tools.len(), &extra.fields["tools"]), (0, &mixed));
}

#[test]
fn a_delta_comes_out_as_it_went_in() {
    let piece = json!({"index": 1, "id": "a", "type": "function", "function": {"name": "f", "arguments": "", "namespace": "n"}});
    for written in [
        json!({"content": "5", "reasoning_content": null}),
        json!({"content": null, "tool_calls": [piece, {"index": 0, "function": {"arguments": {"x": 1}}}]}),
        json!({"content": [{"type": "thinking", "thinking": []}]}),
    ] {
        let decoded = delta::decode(written.as_object().unwrap().clone(), None);
        assert_eq!(delta::encode(&decoded), written);
    }
}

#[test]
fn the_log_probabilities_of_a_stream_are_gathered() {
    let mut chunks = Vec::new();
    for (text, logprobs) in [
        ("", json!({"content": null})),
        ("4", json!({"content": [{"token": "4", "logprob": -1.0}]})),
        ("2", json!({"content": [{"token": "2", "logprob": -0.5}]})),
        ("", json!(null)),
    ] {
        chunks.push(json!({"choices": [{"delta": {"content": text}, "logprobs": logprobs}]}));
    }
    let logprobs = read(&chunks).unwrap().logprobs.unwrap();
    assert_eq!(logprobs.scored_text().unwrap().logprob_of(0..2), -1.5);
}

#[test]
fn streamed_reasoning_details_are_joined_into_whole_blocks() {
    let pieces = [
        json!({"type": "reasoning.text", "index": 0, "format": "f", "text": "Let", "signature": ""}),
        json!({"type": "reasoning.text", "index": 0, "format": "f", "text": " me see."}),
        json!({"type": "reasoning.encrypted", "index": 0, "id": "a", "data": "AAA"}),
        json!({"type": "reasoning.text", "index": 0, "format": "f", "signature": "SIGNED"}),
        json!({"type": "reasoning.encrypted", "index": 0, "id": "b", "data": "BBB"}),
        json!({"type": "reasoning.text", "index": 1, "text": "Next."}),
    ];
    let chunks = pieces
        .clone()
        .map(|piece| delta(json!({"content": "", "reasoning_details": [piece]})));
    let first = json!({"type": "reasoning.text", "index": 0, "format": "f", "text": "Let me see.", "signature": "SIGNED"});
    assert_eq!(
        read(&chunks).unwrap().rest["reasoning_details"],
        json!([first, pieces[2], pieces[4], pieces[5]])
    );
}

#[test]
fn a_custom_tool_call_keeps_its_form_whole_or_streamed() {
    let call = json!({"id": "a", "type": "custom", "custom": {"name": "sql", "input": "SELECT 1"}});
    let whole = json!({"choices": [{"message": {"tool_calls": [call]}}]});
    let streamed = [
        delta(
            json!({"tool_calls": [{"index": 0, "id": "a", "type": "custom", "custom": {"name": "sql", "input": "SEL"}}]}),
        ),
        delta(json!({"tool_calls": [{"index": 0, "custom": {"input": "ECT 1"}}]})),
    ];
    for reply in [read(&[whole]), read(&streamed)] {
        assert_eq!(json!(reply.unwrap().tool_calls), json!([call]));
    }
}

#[test]
fn only_what_the_caller_can_change_is_theirs_to_mend() {
    use Mendable::{LongPrompt, RateLimit, Request};
    for (status, error, mendable) in [
        (
            400,
            json!({"code": "context_length_exceeded"}),
            Some(Request),
        ),
        (
            400,
            json!({"type": "invalid_request_error", "message": "prompt is too long: 9 > 8"}),
            Some(LongPrompt),
        ),
        (
            400,
            json!({"code": 400, "type": "exceed_context_size_error"}),
            Some(LongPrompt),
        ),
        (
            500,
            json!({"code": 500, "message": "input is too large to process"}),
            Some(LongPrompt),
        ),
        (404, json!({"code": "model_not_found"}), Some(Request)),
        (
            429,
            json!({"code": 429, "status": "RESOURCE_EXHAUSTED"}),
            Some(RateLimit),
        ),
        (404, json!({"message": "Not Found"}), None),
        (429, json!({"type": "insufficient_quota"}), None),
        (
            400,
            json!({"message": "API key not valid. Please pass a valid API key."}),
            None,
        ),
        (
            400,
            json!({"message": "Your credit balance is too low"}),
            None,
        ),
        (400, json!({"code": "tool_use_failed"}), None),
        (401, json!({"code": "invalid_api_key"}), None),
    ] {
        let fault = refusal(status, json!({"error": error})).into_fault();
        let upstream = fault.error.upstream.unwrap();
        assert_eq!(
            (upstream.status, upstream.mendable),
            (status, mendable),
            "{error}"
        );
    }
}
