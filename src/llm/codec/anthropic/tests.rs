use serde_json::{Value, json};

use crate::llm::codec::Route;
use crate::llm::codec::testing::{call, read, route, sent};
use crate::llm::fault::Remedy;
use crate::llm::{Api, FinishReason, Message};

const API: Api = Api::Anthropic;

fn question() -> Value {
    json!([{"role": "user", "content": "?"}])
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn thinking(thought: &str) -> Value {
    json!({"type": "thinking", "thinking": thought, "signature": format!("signed {thought}")})
}

fn tool_use(id: &str, input: Value) -> Value {
    json!({"type": "tool_use", "id": id, "name": "f", "input": input})
}

fn message(blocks: &[Value], stop_reason: &str) -> Value {
    let usage = json!({"input_tokens": 5, "cache_read_input_tokens": 90, "cache_creation_input_tokens": 10, "output_tokens": 7});
    json!({"type": "message", "content": blocks, "stop_reason": stop_reason, "usage": usage})
}

/// The message as a stream, with each text in pieces of one character.
fn events(message: &Value) -> Vec<Value> {
    let mut usage = message["usage"].clone();
    usage["output_tokens"] = 1.into();
    let mut events = vec![json!({"type": "message_start", "message": {"usage": usage}})];
    for (index, block) in message["content"].as_array().unwrap().iter().enumerate() {
        let (mut blank, mut pieces) = (block.clone(), Vec::new());
        for (field, kind, name) in [
            ("text", "text_delta", "text"),
            ("thinking", "thinking_delta", "thinking"),
            ("signature", "signature_delta", "signature"),
            ("input", "input_json_delta", "partial_json"),
        ] {
            let (whole, empty) = match &block[field] {
                Value::String(whole) => (whole.clone(), json!("")),
                Value::Object(input) if !input.is_empty() => (json!(input).to_string(), json!({})),
                _ => continue,
            };
            blank[field] = empty;
            pieces.extend(
                whole
                    .chars()
                    .map(|piece| json!({"type": kind, name: piece})),
            );
        }
        events.push(json!({"type": "content_block_start", "index": index, "content_block": blank}));
        for piece in pieces {
            events.push(json!({"type": "content_block_delta", "index": index, "delta": piece}));
        }
        events.push(json!({"type": "ping"}));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let usage = json!({"output_tokens": 7, "input_tokens": null});
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    events
}

#[test]
fn a_reply_goes_back_block_for_block_and_only_to_its_provider() {
    let blocks = [
        thinking("one"),
        json!({"type": "redacted_thinking", "data": "SEALED"}),
        text("Voilà."),
        tool_use("a", json!({"city": "Lyon"})),
        thinking("two"),
        tool_use("b", json!({})),
    ];
    let whole = message(&blocks, "tool_use");
    for reply in [read(API, &events(&whole)), read(API, &[whole])] {
        let reply = reply.unwrap();
        let spend = reply.spend.unwrap();
        let counts = [
            spend.prompt_tokens,
            spend.cached_tokens,
            spend.cache_write_tokens,
        ];
        assert_eq!((counts, spend.completion_tokens), ([105, 90, 10], 7));
        assert_eq!(reply.rest["reasoning_content"], "onetwo");

        let results = ["a", "b"].map(|id| Message::tool_result(id, "sun".into()));
        let next = call(
            json!([reply.to_message(), results[0], results[1]]),
            json!({}),
        );
        let turns = &sent(route(API), &next)["messages"];
        assert_eq!(turns[0]["content"], json!(blocks));
        assert_eq!(turns[1]["content"][1]["tool_use_id"], "b");

        let provider = "other".into();
        let other = Route { provider, api: API };
        for route in [other, route(Api::Chat), route(Api::Responses)] {
            let body = sent(route, &next).to_string();
            assert!(
                body.contains("Lyon") && !body.contains("one") && !body.contains("SEALED"),
                "{body}"
            );
        }
    }
}

#[test]
fn messages_become_a_system_and_turns() {
    let image =
        |url: &str| json!({"type": "image_url", "image_url": {"url": url, "detail": "low"}});
    let written_loosely =
        json!({"id": "functions.f:0", "function": {"name": "f", "arguments": {"x": 1}}});
    let mut asked = call(
        json!([
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": [image("data:image/png;base64,AAAA"), image("https://example.com/a.png"), text(" ")]},
            {"role": "developer", "content": "In French."},
            {"role": "assistant", "content": "", "tool_calls": [written_loosely]},
            {"role": "tool", "tool_call_id": "functions.f:0", "content": "sun"},
        ]),
        json!({}),
    );
    (asked.marks_prefix, asked.marks_end) = (true, true);
    asked.chat.prompt = asked.chat.prompt.then([Message::user("So?")]);
    let result = json!({"type": "tool_result", "tool_use_id": "functions_f_0", "content": [text("sun")], "cache_control": {"type": "ephemeral"}});
    assert_eq!(
        sent(route(API), &asked),
        json!({
            "model": "m",
            "max_tokens": 16384,
            "system": [text("Be brief."), text("In French.")],
            "messages": [
                {"role": "user", "content": [
                    {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}},
                    {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}},
                ]},
                {"role": "assistant", "content": [tool_use("functions_f_0", json!({"x": 1}))]},
                {"role": "user", "content": [result]},
                {"role": "user", "content": [{"type": "text", "text": "So?", "cache_control": {"type": "ephemeral"}}]},
            ],
        })
    );
}

#[test]
fn settings_are_translated_and_one_that_has_no_place_is_a_warning() {
    let mut asked = call(
        question(),
        json!({
            "stop": "END", "top_k": 5, "user": "u", "reasoning_effort": "high", "store": false,
            "presence_penalty": 0, "logit_bias": {"1": 2}, "responses.truncation": "auto",
            "thinking": {"type": "enabled", "budget_tokens": 20000},
            "tools": [{"type": "function", "function": {"name": "f"}}],
            "tool_choice": "required", "parallel_tool_calls": false,
        }),
    );
    (asked.chat.sampling.temperature, asked.chat.sampling.seed) = (Some(1.5), Some(1));
    let mut body = sent(route(API), &asked);
    body.as_object_mut().unwrap().remove("messages");
    assert_eq!(
        body,
        json!({
            "model": "m", "temperature": 1.0, "stop_sequences": ["END"], "top_k": 5, "max_tokens": 36384,
            "metadata": {"user_id": "u"}, "output_config": {"effort": "high"},
            "thinking": {"type": "enabled", "budget_tokens": 20000},
            "tools": [{"name": "f", "input_schema": {"type": "object"}}],
            "tool_choice": {"type": "any", "disable_parallel_tool_use": true},
        })
    );
    let warnings = asked.cx.warnings();
    assert_eq!(warnings.len(), 4, "{warnings:?}");
    for name in ["`temperature`", "`seed`", "`logit_bias`", "`truncation`"] {
        assert!(warnings.concat().contains(name), "{name}");
    }
}

#[test]
fn a_schema_is_enforced_as_far_as_it_can_be_and_the_rest_is_asked_for() {
    let with_format = |format: Value| {
        let asked = call(question(), json!({"response_format": format}));
        (sent(route(API), &asked), asked.cx.warnings().len())
    };
    let of_schema = |schema| {
        with_format(json!({"type": "json_schema", "json_schema": {"name": "n", "schema": schema}}))
    };

    let line =
        json!({"type": "object", "properties": {"minimum": {"type": "integer", "minimum": 1}}});
    let (body, warnings) = of_schema(json!({"type": "array", "items": line}));
    let properties = json!({"minimum": {"type": "integer", "description": "(minimum: 1)"}});
    let closed = json!({"type": "object", "properties": properties, "additionalProperties": false});
    assert_eq!(
        (
            &body["output_config"]["format"]["schema"]["items"],
            warnings
        ),
        (&closed, 1)
    );

    let any_keys = json!({"type": "object", "additionalProperties": {"type": "integer"}});
    for (body, warnings) in [
        of_schema(any_keys),
        with_format(json!({"type": "json_object"})),
    ] {
        assert_eq!((body.get("output_config"), warnings), (None, 1));
        assert!(body["system"][0]["text"].as_str().unwrap().contains("JSON"));
    }
}

#[test]
fn each_ending_is_read_for_what_it_is() {
    let ended = |blocks: &[Value], reason| read(API, &events(&message(blocks, reason)));
    assert!(ended(&[text("4")], "max_tokens").unwrap().is_cut_off());
    assert_eq!(
        ended(&[text("4")], "pause_turn").unwrap_err().remedy,
        Remedy::None
    );
    let off_schema = ended(&[text("4")], "schema_enforcement_failed");
    assert_eq!(off_schema.unwrap_err().remedy, Remedy::Retry(None));

    let mut refused = message(&[text("First,"), tool_use("a", json!({}))], "refusal");
    refused["stop_details"] = json!({"type": "refusal", "explanation": "Not allowed."});
    let reply = read(API, &[refused]).unwrap();
    assert_eq!((&*reply.text, reply.tool_calls.len()), ("Not allowed.", 0));
    let silent = ended(&[], "refusal").unwrap();
    assert!(silent.finish_reason == FinishReason::Refusal && !silent.text.is_empty());

    for (kind, remedy) in [
        ("overloaded_error", Remedy::Retry(None)),
        ("rate_limit_error", Remedy::SlowDown(None)),
        ("permission_error", Remedy::None),
    ] {
        let error = json!({"type": "error", "error": {"type": kind, "message": "no"}});
        assert_eq!(read(API, &[error]).unwrap_err().remedy, remedy, "{kind}");
    }
}
