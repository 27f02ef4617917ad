//! What is learnt from a refused parameter.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{adapted, call, refusal};
use crate::llm::endpoint::quirks::Quirks;
use crate::llm::{Api, Call, Prompt};

fn learns(quirks: &Quirks, call: &Call, error: Value) -> bool {
    quirks.learn(&adapted(quirks, call), &refusal(400, error))
}

#[test]
fn a_refused_parameter_is_adapted_but_a_bad_value_and_the_token_limit_never_go() {
    let (quirks, call) = (Quirks::default(), call(json!({})));
    for (error, is_learnt) in [
        (
            json!({"message": "temperature must be at most 0.5", "param": "temperature"}),
            false,
        ),
        (
            json!({"message": "Unknown name \"seed\": Cannot find field."}),
            true,
        ),
        (
            json!({"message": "`temperature` is deprecated for this model."}),
            true,
        ),
        (
            json!({"param": "max_tokens", "code": "unsupported_parameter"}),
            true,
        ),
        (
            json!({"param": "max_completion_tokens", "code": "unsupported_parameter"}),
            false,
        ),
    ] {
        assert_eq!(learns(&quirks, &call, error.clone()), is_learnt, "{error}");
    }
    let sent: Value = serde_json::from_slice(&adapted(&quirks, &call).encode().concat()).unwrap();
    let messages = json!([{"role": "user", "content": "?"}]);
    assert_eq!(
        sent,
        json!({"model": "model", "max_completion_tokens": 80, "messages": messages})
    );
    assert_eq!(call.cx.warnings().len(), 3);
}

#[test]
fn a_refused_value_is_left_out_for_that_value_alone() {
    let (five, one) = (
        call(json!({"stop": ["a", "b", "c", "d", "e"]})),
        call(json!({"stop": ["x"]})),
    );
    for (error, is_other_value_sent) in [
        (
            json!({"message": "Unsupported value: 'stop'", "code": "unsupported_value"}),
            true,
        ),
        (
            json!({"message": "This model does not support 5 stop sequences"}),
            true,
        ),
        (
            json!({"message": "'stop': at most 4", "code": "unsupported_parameter"}),
            true,
        ),
        (
            json!({"message": "Unsupported parameter: 'stop' is not supported with 5 sequences"}),
            true,
        ),
        (
            json!({"message": "Empty strings are not permitted in stop"}),
            true,
        ),
        (
            json!({"message": "stop: sequence 'deprecated' is invalid"}),
            true,
        ),
        (
            json!({"message": "Unsupported parameter: 'stop' is not supported with this model."}),
            false,
        ),
        (
            json!({"message": "Argument not supported on this model: stop"}),
            false,
        ),
        (
            json!({"code": "unsupported_parameter", "param": "stop"}),
            false,
        ),
    ] {
        let quirks = Quirks::default();
        assert!(learns(&quirks, &five, error.clone()), "{error}");
        assert!(!adapted(&quirks, &five).has("stop"), "{error}");
        assert_eq!(
            adapted(&quirks, &one).has("stop"),
            is_other_value_sent,
            "{error}"
        );
    }
}

#[test]
fn a_parameter_that_a_refusal_only_mentions_is_not_blamed() {
    let quirks = Quirks::default();
    let mistaken = call(json!({"stop_sequences": ["x"], "stop": ["x"]}));
    for message in [
        "unknown field `stop_sequences`, expected one of `max_tokens`, `seed`, `stop`",
        "stop_sequences is not supported: use stop or max_tokens",
    ] {
        assert!(
            !learns(&quirks, &mistaken, json!({"message": message})),
            "{message}"
        );
    }
    let unknown_seed = json!({"message": "unknown field `seed`, expected one of `max_tokens`"});
    assert!(learns(&quirks, &mistaken, unknown_seed));
    let request = adapted(&quirks, &mistaken);
    assert!(request.has("max_tokens") && !request.has("seed"));
}

#[test]
fn a_caller_cannot_word_a_refusal_for_others() {
    let (quirks, echoed) = (
        Quirks::default(),
        call(json!({"stop": ["unknown field stop"]})),
    );
    assert!(learns(
        &quirks,
        &echoed,
        json!({"message": "Bad sequence: unknown field stop"})
    ));
    let mut negative = call(json!({}));
    negative.chat.sampling.seed = Some(-1);
    assert!(learns(
        &quirks,
        &negative,
        json!({"message": "Negative seed is not supported"})
    ));
    let other = call(json!({"stop": ["x"]}));
    assert!(adapted(&quirks, &other).has("stop") && adapted(&quirks, &other).has("seed"));
}

#[test]
fn what_is_refused_while_reasoning_or_beside_tools_is_still_sent_otherwise() {
    let quirks = Quirks::default();
    let (reasoning, plain) = (call(json!({"reasoning_effort": "high"})), call(json!({})));
    assert!(learns(
        &quirks,
        &reasoning,
        json!({"param": "temperature", "code": "unsupported_parameter"})
    ));
    assert!(!adapted(&quirks, &reasoning).has("temperature"));
    assert!(adapted(&quirks, &plain).has("temperature"));

    let with_tools = call(json!({"reasoning_effort": "high", "tools": [{"type": "custom"}]}));
    let error = json!({"message": "Function tools with reasoning_effort are not supported"});
    assert!(learns(&quirks, &with_tools, error));
    assert!(adapted(&quirks, &reasoning).has("reasoning_effort"));
}

#[test]
fn an_unknown_effort_is_an_error_unless_it_was_meant_for_another_model() {
    let (quirks, own) = (Quirks::default(), call(json!({"reasoning_effort": "none"})));
    let mut inherited = own.clone();
    inherited.chat.extra = Arc::new(own.chat.extra.for_side_call());
    let error = json!({"param": "reasoning_effort", "code": "unsupported_value"});
    assert!(!learns(&quirks, &own, error.clone()) && learns(&quirks, &inherited, error));
    assert!(adapted(&quirks, &own).has("reasoning_effort"));
    assert!(!adapted(&quirks, &inherited).has("reasoning_effort"));
}

#[test]
fn what_is_refused_beside_another_setting_is_still_sent_without_it() {
    let json_mode = json!({"stop": ["x"], "response_format": {"type": "json_object"}});
    let plain = call(json!({"stop": ["x"]}));
    for (extra_body, name, message) in [
        (&json_mode, "stop", "'stop' is not supported in JSON mode"),
        (&json_mode, "seed", "seed is not supported with a format"),
        (&json_mode, "stop", "Unsupported combination: stop"),
        (
            &json!({"reasoning": {"effort": "high"}}),
            "temperature",
            "'temperature' is not supported with this model.",
        ),
        (
            &json!({"thinking": {"type": "enabled"}}),
            "temperature",
            "temperature is not supported when thinking is enabled",
        ),
    ] {
        let (quirks, refused) = (Quirks::default(), call(extra_body.clone()));
        assert!(
            learns(&quirks, &refused, json!({"message": message})),
            "{message}"
        );
        assert!(!adapted(&quirks, &refused).has(name), "{message}");
        assert!(adapted(&quirks, &plain).has(name), "{message}");
    }
}

#[test]
fn a_refusal_is_remembered_whatever_the_seed_and_the_user() {
    let quirks = Quirks::default();
    let error = json!({"message": "temperature is not supported"});
    assert!(learns(&quirks, &call(json!({"user": "a"})), error));
    let mut other = call(json!({"user": "b"}));
    other.chat.sampling.seed = Some(2);
    assert!(!adapted(&quirks, &other).has("temperature"));
}

#[test]
fn a_field_whose_name_is_an_ordinary_word_is_not_blamed_for_it() {
    let (quirks, routed) = (Quirks::default(), call(json!({"provider": {"zdr": true}})));
    let message = "Provider returned error: Unsupported value: 'temperature' does not support 0.8";
    assert!(learns(&quirks, &routed, json!({"message": message})));
    let request = adapted(&quirks, &routed);
    assert!(request.has("provider") && !request.has("temperature"));
}

#[test]
fn one_refused_limit_does_not_rename_every_limit() {
    let (quirks, mut large) = (Quirks::default(), call(json!({})));
    large.token_limit = Some(100_000);
    let error = json!({"message": "max_tokens of 100000 is not supported by this model"});
    assert!(learns(&quirks, &large, error));
    assert!(adapted(&quirks, &call(json!({}))).has("max_tokens"));
}

#[test]
fn a_judge_goes_without_what_its_model_refuses_unless_that_protects_the_prompt() {
    for (name, is_left_out) in [
        ("thinking", true),
        ("service_tier", true),
        ("store", false),
        ("provider", false),
        ("some_vendor_s_flag", false),
    ] {
        let (quirks, own) = (Quirks::default(), call(json!({name: false})));
        let mut inherited = own.clone();
        inherited.chat.extra = Arc::new(own.chat.extra.for_side_call());
        let error = json!({"param": name, "code": "unsupported_parameter"});
        assert!(!learns(&quirks, &own, error.clone()), "{name}");
        assert_eq!(learns(&quirks, &inherited, error), is_left_out, "{name}");
        assert_eq!(adapted(&quirks, &inherited).has(name), !is_left_out);
        assert!(adapted(&quirks, &own).has(name), "{name}");
    }
}

#[test]
fn a_model_that_gives_no_log_probabilities_goes_without() {
    for (status, message, is_left_out) in [
        (
            403,
            "You are not allowed to request logprobs from this model",
            true,
        ),
        (
            400,
            "Logprobs is not enabled for models/gemini-2.5-flash",
            true,
        ),
        (403, "Unsupported country, for logprobs too", false),
    ] {
        let (quirks, call) = (Quirks::default(), call(json!({"logprobs": true})));
        let error = refusal(status, json!({"message": message}));
        quirks.learn(&adapted(&quirks, &call), &error);
        assert_eq!(
            adapted(&quirks, &call).has("logprobs"),
            !is_left_out,
            "{message}"
        );
    }
}

#[test]
fn a_refusal_in_another_format_s_words_is_understood() {
    for (api, name, error) in [
        (
            Api::Responses,
            "reasoning_effort",
            json!({"param": "reasoning.effort", "code": "unsupported_parameter"}),
        ),
        (
            Api::Responses,
            "logprobs",
            json!({"param": "include", "message": "logprobs are not supported with reasoning models."}),
        ),
        (
            Api::Anthropic,
            "reasoning_effort",
            json!({"message": "This model does not support the effort parameter."}),
        ),
        (
            Api::Anthropic,
            "temperature",
            json!({"message": "`temperature` may only be set to 1 when thinking is enabled."}),
        ),
    ] {
        let (quirks, on_chat) = (
            Quirks::default(),
            call(json!({"reasoning_effort": "low", "logprobs": true})),
        );
        let refused = Call {
            api,
            ..on_chat.clone()
        };
        assert!(learns(&quirks, &refused, error.clone()), "{error}");
        assert!(!adapted(&quirks, &refused).has(name), "{error}");
        assert!(adapted(&quirks, &on_chat).has(name), "{error}");
    }
}

#[test]
fn another_provider_s_reasoning_is_left_out_for_a_model_that_has_no_field_for_it() {
    let (quirks, mut call) = (Quirks::default(), call(json!({})));
    let earlier = json!([{"role": "assistant", "content": "4", "reasoning_content": "Hmm."}]);
    call.chat.prompt = Prompt::new(serde_json::from_value(earlier).unwrap());
    let sends_it = || {
        String::from_utf8(adapted(&quirks, &call).encode().concat())
            .unwrap()
            .contains("Hmm.")
    };
    assert!(sends_it());
    let message = "'messages.0' : property 'reasoning_content' is unsupported";
    assert!(learns(&quirks, &call, json!({"message": message})));
    assert!(!sends_it());
}

#[test]
fn a_default_limit_that_is_too_high_is_lowered_and_a_caller_s_own_is_not() {
    let (quirks, mut limited) = (Quirks::default(), call(json!({})));
    limited.api = Api::Anthropic;
    let mut unlimited = limited.clone();
    unlimited.token_limit = None;
    let error = json!({"message": "max_tokens: 16384 > 8192, which is the maximum for claude-3-5"});
    assert!(!learns(&quirks, &limited, error.clone()) && learns(&quirks, &unlimited, error));
    assert_eq!(
        adapted(&quirks, &unlimited).get("max_tokens").unwrap(),
        8192
    );
    assert_eq!(adapted(&quirks, &limited).get("max_tokens").unwrap(), 80);
}
