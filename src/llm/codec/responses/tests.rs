use serde_json::{Value, json};

use super::ResponsesEncoder;
use crate::llm::codec::testing::{call, read, route, sent};
use crate::llm::codec::{ClientEncoder, ClientRequest, Finished, ResponseDecoder};
use crate::llm::fault::{Bill, Remedy};
use crate::llm::{Api, Completion, Message};
use crate::run::{Result, Usage};

const API: Api = Api::Responses;

fn said(text: &str) -> Value {
    json!({"type": "message", "id": "msg", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
}

fn called(id: &str) -> Value {
    json!({"type": "function_call", "call_id": id, "name": "f", "arguments": "{\"x\":1}"})
}

fn sealed(id: &str) -> Value {
    json!({"type": "reasoning", "id": id, "summary": [{"type": "summary_text", "text": id}], "encrypted_content": "SEALED"})
}

fn response(output: &[Value]) -> Value {
    let details = json!({"cached_tokens": 6, "cache_write_tokens": 3});
    let usage = json!({"input_tokens": 10, "output_tokens": 5, "total_tokens": 15, "input_tokens_details": details});
    json!({"object": "response", "status": "completed", "error": null, "output": output, "usage": usage})
}

fn events(response: &Value) -> Vec<Value> {
    let mut events = vec![json!({"type": "response.created"})];
    for (index, item) in response["output"].as_array().unwrap().iter().enumerate() {
        let id = item.get("id").unwrap_or(&item["call_id"]);
        events.push(
            json!({"type": "response.output_item.added", "output_index": index, "item": item}),
        );
        let (name, text) = match item["type"].as_str().unwrap() {
            "message" => ("output_text", &item["content"][0]["text"]),
            "reasoning" => ("reasoning_summary_text", &item["summary"][0]["text"]),
            _ => ("function_call_arguments", &item["arguments"]),
        };
        for piece in text.as_str().unwrap().chars() {
            events.push(json!({"type": format!("response.{name}.delta"), "output_index": index, "item_id": id, "delta": piece}));
        }
        events.push(
            json!({"type": "response.output_item.done", "output_index": index, "item": item}),
        );
    }
    events.push(json!({"type": "response.completed", "response": response}));
    events
}

fn from_client(mut fields: Value) -> Result<(ClientRequest, ResponsesEncoder)> {
    fields["model"] = "m".into();
    ResponsesEncoder::decode(serde_json::from_value(fields).unwrap(), "")
}

fn finished(completion: Completion) -> Finished {
    Finished {
        completion,
        usage: Usage::default(),
        extension: json!({}),
    }
}

#[test]
fn a_reply_goes_back_item_for_item_whatever_its_stream_leaves_out() {
    let mut remark = said("Looking.");
    remark["phase"] = "commentary".into();
    let whole = response(&[
        sealed("one"),
        remark,
        called("a"),
        sealed("two"),
        called("b"),
    ]);
    let without = |kinds: &[&str]| {
        let mut events = events(&whole);
        events.retain(|event| {
            !kinds
                .iter()
                .any(|kind| event["type"].as_str().unwrap().ends_with(kind))
        });
        events
    };
    let mut unnumbered = events(&whole);
    for event in &mut unnumbered {
        event.as_object_mut().unwrap().remove("output_index");
    }
    for stream in [
        vec![whole.clone()],
        events(&whole),
        unnumbered,
        without(&["delta"]),
        without(&["delta", "added"]),
        without(&["delta", "added", "done"]),
    ] {
        let reply = read(API, &stream).unwrap();
        let spend = reply.spend.unwrap();
        assert_eq!(
            [
                spend.prompt_tokens,
                spend.cached_tokens,
                spend.cache_write_tokens
            ],
            [10, 6, 3]
        );
        assert_eq!(reply.rest["reasoning_content"], "one\n\nLooking.\n\ntwo");
        let next = call(
            json!([reply.to_message(), Message::tool_result("a", "sun".into())]),
            json!({}),
        );
        let remark = json!({"type": "message", "role": "assistant", "phase": "commentary", "content": "Looking."});
        let output = json!({"type": "function_call_output", "call_id": "a", "output": "sun"});
        assert_eq!(
            sent(route(API), &next)["input"],
            json!([
                sealed("one"),
                remark,
                called("a"),
                sealed("two"),
                called("b"),
                output
            ])
        );
    }
}

#[test]
fn each_ending_is_read_for_what_it_is() {
    let ended = |changes: Value| {
        let mut whole = response(&[said("4")]);
        whole
            .as_object_mut()
            .unwrap()
            .extend(changes.as_object().unwrap().clone());
        read(API, &events(&whole))
    };
    let incomplete =
        |reason| ended(json!({"status": "incomplete", "incomplete_details": {"reason": reason}}));
    assert!(incomplete("max_output_tokens").unwrap().is_cut_off());
    assert_eq!(
        incomplete("content_filter").unwrap_err().remedy,
        Remedy::None
    );
    for (code, remedy) in [
        ("server_error", Remedy::Retry(None)),
        ("rate_limit_exceeded", Remedy::SlowDown(None)),
        ("context_length_exceeded", Remedy::None),
    ] {
        let fault = ended(json!({"status": "failed", "error": {"code": code}})).unwrap_err();
        assert!(
            fault.remedy == remedy && matches!(fault.bill, Bill::Spent(_)),
            "{code}"
        );
        let event = json!({"type": "error", "code": code, "message": "no"});
        assert_eq!(read(API, &[event]).unwrap_err().remedy, remedy);
    }
    let refusal = json!({"type": "message", "content": [{"type": "refusal", "refusal": "No."}]});
    assert!(read(API, &[response(&[refusal])]).unwrap().is_refusal());
}

#[test]
fn a_request_in_this_format_reaches_a_provider_of_this_format_as_it_was() {
    let grammar = json!({"type": "grammar", "syntax": "regex", "definition": "a+"});
    let asked = json!({
        "model": "m",
        "input": [
            {"role": "developer", "content": "Be brief."},
            {"role": "user", "content": [
                {"type": "input_text", "text": "What is it?"},
                {"type": "input_image", "image_url": "data:image/png;base64,AAAA", "detail": "low"},
                {"type": "input_file", "filename": "a.pdf", "file_data": "data:application/pdf;base64,AAAA"},
            ]},
            sealed("rs"),
            {"type": "custom_tool_call", "call_id": "a", "name": "g", "input": "aa"},
            {"type": "custom_tool_call_output", "call_id": "a", "output": "fine"},
        ],
        "tools": [
            {"type": "function", "name": "f", "parameters": {"type": "object"}, "strict": true},
            {"type": "custom", "name": "g", "format": grammar},
        ],
        "tool_choice": {"type": "allowed_tools", "mode": "auto", "tools": [{"type": "function", "name": "f"}]},
        "text": {"format": {"type": "json_schema", "name": "n", "schema": {"type": "object"}}, "verbosity": "low"},
        "reasoning": {"effort": "high", "summary": "auto"},
        "include": ["reasoning.encrypted_content", "message.output_text.logprobs"],
        "truncation": "auto",
        "store": true,
    });
    let (request, _) = from_client(asked.clone()).unwrap();
    let call = call(request.messages, request.rest.into());
    assert_eq!(
        (sent(route(API), &call), call.cx.warnings()),
        (asked, vec![])
    );

    let chat = sent(route(Api::Chat), &call);
    assert_eq!(
        chat["tools"][1]["custom"]["format"]["grammar"]["definition"],
        "a+"
    );
    assert_eq!(chat["response_format"]["json_schema"]["name"], "n");
    assert_eq!(
        chat["messages"][1]["content"][2]["file"]["filename"],
        "a.pdf"
    );
    assert_eq!(
        (&chat["reasoning_effort"], call.cx.warnings().len()),
        (&json!("high"), 2)
    );
}

#[test]
fn a_chat_request_is_not_stored_and_its_tools_are_not_made_strict() {
    let tools = json!([{"type": "function", "function": {"name": "f"}}]);
    let fields = json!({"tools": tools, "stop": ["x"], "previous_response_id": "resp_1"});
    let asked = call(json!([{"role": "user", "content": "?"}]), fields);
    let body = sent(route(API), &asked);
    assert_eq!(
        [&body["store"], &body["tools"][0]["strict"]],
        [false, false]
    );
    assert!(
        body.get("stop")
            .or(body.get("previous_response_id"))
            .is_none()
    );
    assert_eq!(asked.cx.warnings().len(), 2);
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name() {
    for (fields, name) in [
        (
            json!({"input": "?", "previous_response_id": "r"}),
            "previous_response_id",
        ),
        (json!({"input": "?", "background": true}), "background"),
        (
            json!({"input": "?", "tools": [{"type": "web_search"}]}),
            "tools[0]: web_search",
        ),
        (
            json!({"input": [{"type": "item_reference", "id": "a"}]}),
            "item_reference",
        ),
        (
            json!({"input": [{"role": "user", "content": 1}]}),
            "input[0]: content",
        ),
        (
            json!({"input": [{"type": "function_call"}]}),
            "input[0]: call_id",
        ),
        (json!({"input": []}), "input"),
        (json!({"messages": []}), "messages"),
    ] {
        let error = from_client(fields).err().unwrap();
        assert!(error.detail.contains(name), "{error}");
    }
}

#[test]
fn what_a_chat_provider_wants_back_survives_a_client_streamed_or_not() {
    let call = json!({"id": "a", "type": "function", "function": {"name": "f", "arguments": "{}"}, "extra_content": {"signature": "S"}});
    let pieces = [
        json!({"reasoning": "Hm"}),
        json!({"reasoning": "m."}),
        json!({"content": "Wait."}),
        json!({"tool_calls": [call]}),
    ];
    let (_, mut streaming) = from_client(json!({"input": "?", "stream": true})).unwrap();
    let (mut decoder, mut events) = (ResponseDecoder::new(&route(Api::Chat)), streaming.open());
    for piece in pieces {
        decoder
            .push(
                json!({"choices": [{"delta": piece}]})
                    .to_string()
                    .as_bytes(),
            )
            .unwrap();
        events.extend(
            decoder
                .take_deltas()
                .flat_map(|delta| streaming.delta(&delta)),
        );
    }
    let reply = decoder.finish().unwrap();
    events.extend(streaming.close(finished(reply.clone())));
    let events: Vec<Value> = events
        .iter()
        .map(|event| event.data.parse().unwrap())
        .collect();
    let heard = read(API, &events).unwrap();
    assert_eq!(
        (&*heard.text, &*heard.tool_calls[0].arguments),
        ("Wait.", "{}")
    );

    let (_, encoder) = from_client(json!({"input": "?"})).unwrap();
    let output = encoder.whole(finished(reply.clone()))["output"].take();
    assert_eq!(output, events.last().unwrap()["response"]["output"]);
    let (next, _) = from_client(json!({"input": output})).unwrap();
    assert_eq!(next.messages, json!([reply.to_message()]));
}

#[test]
fn a_client_that_drops_encrypted_reasoning_returns_it_in_the_ids_of_the_calls() {
    let signed = |id| json!({"id": id, "type": "function", "function": {"name": "f", "arguments": "{}"}, "extra_content": id});
    let message = json!({"reasoning_details": [{"data": "SEALED"}], "tool_calls": [signed("a"), signed("b")]});
    let reply = read(Api::Chat, &[json!({"choices": [{"message": message}]})]).unwrap();
    let fields = serde_json::from_value(json!({"model": "m", "input": "?"})).unwrap();
    let (_, encoder) = ResponsesEncoder::decode(fields, "pydantic-ai/2.85.0").unwrap();
    let output = encoder.whole(finished(reply.clone()))["output"].take();

    let result =
        json!({"type": "function_call_output", "call_id": output[1]["call_id"], "output": "sun"});
    let (next, _) = from_client(json!({"input": [output[1], output[2], result]})).unwrap();
    let result = Message::tool_result("a", "sun".into());
    assert_eq!(next.messages, json!([reply.to_message(), result]));
}

#[test]
fn a_call_that_was_streamed_before_a_refusal_is_not_in_the_response() {
    let (_, mut encoder) = from_client(json!({"input": "?", "stream": true})).unwrap();
    let mut decoder = ResponseDecoder::new(&route(Api::Anthropic));
    let call = json!({"type": "tool_use", "id": "a", "name": "f", "input": {}});
    let refused = json!({"content": [call], "stop_reason": "refusal"});
    decoder.push(refused.to_string().as_bytes()).unwrap();
    let streamed = decoder
        .take_deltas()
        .flat_map(|delta| encoder.delta(&delta));
    assert!(streamed.count() > 0);
    let last = encoder
        .close(finished(decoder.finish().unwrap()))
        .pop()
        .unwrap();
    assert!(last.data.contains("refusal") && !last.data.contains("function_call"));
}
