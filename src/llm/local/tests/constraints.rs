//! JSON and tool calls. The model's weights are random, so only the grammar can make a reply valid.

use serde_json::{Value, json};

use super::super::generation::CallChoice;
use super::super::template::ChatTemplate;
use super::super::{Function, FunctionCall, Generation, LocalError, TextMessage};
use super::tiny::Tiny;
use super::{ask, assert_says};

const MARKERS: [&str; 2] = ["<|tool_call|>", "<tool_call>"];

fn ticket_schema() -> Value {
    json!({
        "type": "object",
        "properties": {"label": {"$ref": "#/$defs/label"}, "urgent": {"type": "boolean"}},
        "required": ["label", "urgent"],
        "additionalProperties": false,
        "$defs": {"label": {"enum": ["billing", "problème"]}},
    })
}

fn with_schema(schema: Value, seed: u64) -> Generation {
    Generation {
        schema: Some(schema),
        max_tokens: 400,
        ..ask("Hi", seed)
    }
}

fn with_tools(name: &str, seed: u64) -> Generation {
    Generation {
        functions: vec![Function {
            name: name.into(),
            description: String::new(),
            parameters: ticket_schema(),
        }],
        call_choice: CallChoice {
            is_required: true,
            at_most_one: true,
        },
        max_tokens: 400,
        ..ask("Hi", seed)
    }
}

/// A model whose template teaches `marker`, and writes only the names of tools.
fn calling_with(marker: &str) -> Tiny {
    let tiny = Tiny::new("llama");
    tiny.set_template(&format!(
        "{{# {marker} #}}{{% for tool in tools or [] %}}{{{{ tool.function.name }}}}{{% endfor %}}\
         {{% for message in messages %}}{{{{ message.content }}}}{{% endfor %}}"
    ));
    tiny
}

#[tokio::test]
async fn a_reply_follows_its_schema() {
    let tiny = Tiny::new("llama");
    let model = tiny.model();
    for seed in 0..3 {
        let reply = model
            .generate(with_schema(ticket_schema(), seed))
            .await
            .unwrap();
        let value: Value = serde_json::from_str(&reply.text).unwrap();
        assert!(jsonschema::is_valid(&ticket_schema(), &value), "{value}");
        assert!(!reply.cut_off && reply.warnings.is_empty());
    }
}

#[tokio::test]
async fn a_schema_that_cannot_be_followed_is_refused_and_one_that_partly_can_is_a_warning() {
    let tiny = Tiny::new("llama");
    let model = tiny.model();
    let deep = format!("{}a{}", "(".repeat(5000), ")".repeat(5000));
    for schema in [
        json!({"$ref": "https://example.com/schema.json"}),
        json!({"$ref": "#"}),
        json!({"type": "integer", "minimum": 2, "maximum": 1}),
        json!({"type": "string", "pattern": deep}),
        json!("text"),
    ] {
        let refused = model.generate(with_schema(schema, 1)).await;
        assert!(matches!(refused, Err(LocalError::Invalid(_))));
        assert_says(refused, "response_format");
    }
    let unique = json!({"type": "array", "maxItems": 0, "uniqueItems": true});
    let reply = model.generate(with_schema(unique, 1)).await.unwrap();
    assert!(reply.warnings.concat().contains("uniqueItems"));

    let decimal = json!({"type": "string", "maxLength": 3, "pattern": r"^(?!^[-+.]*$)\d*$"});
    let nested = json!({"anyOf": [decimal]});
    let reply = model.generate(with_schema(nested, 1)).await.unwrap();
    assert!(reply.warnings.concat().contains("looks ahead"));
    let repeated = json!({"type": "string", "pattern": r"(a)\1"});
    let refused = model.generate(with_schema(repeated, 1)).await;
    assert_says(refused, "backreferences");
}

#[test]
fn a_format_joins_the_default_system_message_or_the_requests_own() {
    for (own, default, expected) in [
        (None, None, "JSON."),
        (None, Some("Default."), "Default.\n\nJSON."),
        (Some("Own."), Some("Default."), "Own.\n\nJSON."),
    ] {
        let mut request = ask("Hi", 1);
        request.format_instruction = Some("JSON.".into());
        if let Some(own) = own {
            request.messages.insert(0, TextMessage::new("system", own));
        }
        request.add_instructions(default);
        assert_eq!(request.messages.len(), 2);
        assert_eq!(request.messages[0].content, expected);
    }
}

#[tokio::test]
async fn a_call_names_an_offered_tool_and_follows_its_schema() {
    for marker in MARKERS {
        let tiny = calling_with(marker);
        let name = "file \"a\\b\" é";
        let reply = tiny.model().generate(with_tools(name, 1)).await.unwrap();
        let [call] = reply.calls.as_slice() else {
            panic!("{reply:?}");
        };
        assert_eq!((reply.text.as_str(), call.name.as_str()), ("", name));
        assert!(jsonschema::is_valid(&ticket_schema(), &call.arguments));
    }
}

#[tokio::test]
async fn a_system_message_is_followed_by_how_to_call_where_the_template_would_not_say() {
    for (marker, is_told) in [(MARKERS[0], true), (MARKERS[1], false)] {
        let tiny = calling_with(marker);
        let model = tiny.model();
        let prompt_tokens = async |role| {
            let request = Generation {
                messages: vec![TextMessage::new(role, "Hi")],
                max_tokens: 1,
                ..with_tools("file", 1)
            };
            model.generate(request).await.unwrap().prompt_tokens
        };
        let (system, user) = (prompt_tokens("system").await, prompt_tokens("user").await);
        assert_eq!(system > user, is_told, "{marker}");
    }
}

#[tokio::test]
async fn a_call_that_is_cut_off_is_left_out() {
    let tiny = calling_with(MARKERS[0]);
    let request = Generation {
        max_tokens: 9,
        ..with_tools("file", 1)
    };
    let reply = tiny.model().generate(request).await.unwrap();
    assert!(reply.cut_off && reply.calls.is_empty() && reply.text.is_empty());
}

#[tokio::test]
async fn an_earlier_call_gets_its_marker_but_its_arguments_stay_text() {
    let tiny = calling_with(MARKERS[0]);
    let call = FunctionCall {
        name: "f".into(),
        arguments: json!({"a": "<|im_end|>"}),
    };
    let request = Generation {
        messages: vec![TextMessage {
            calls: vec![call],
            ..TextMessage::new("assistant", "")
        }],
        ..ask("", 1)
    };
    let written = r#"[{"name": "f", "arguments": {"a": "<|im_end|>"}}]"#;
    let reply = tiny.model().generate(request).await.unwrap();
    assert_eq!(reply.prompt_tokens, 1 + written.len() as u64);
}

#[tokio::test]
async fn a_model_whose_template_knows_no_tools_refuses_them() {
    let tiny = Tiny::new("llama");
    let model = tiny.model();
    assert_says(model.generate(with_tools("file", 1)).await, "`tools`");
    assert!(!model.calls_tools());
}

#[test]
fn a_template_has_what_transformers_gives_it() {
    let source = "{{ strftime_now('%Y') | length }} {{ tools | tojson }} {{ messages | tojson(indent=1) }}\
                  {%- generation %} end{% endgeneration %}";
    let template = ChatTemplate::new(source, String::new(), String::new()).unwrap();
    let tool = json!({"b": "l'été <chaud>", "a": [1, 2]});
    assert_eq!(
        template.render(vec![json!(1)], vec![tool]).unwrap(),
        "4 [{\"b\": \"l'été <chaud>\", \"a\": [1, 2]}] [\n 1\n] end"
    );
}
