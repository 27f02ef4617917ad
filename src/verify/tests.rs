use serde_json::{Value, json};

use super::outline::outline;
use crate::testing::{Line, Rig, Scripted};

async fn check(text: &str, verifier: Value) -> Value {
    Rig::new(Scripted::saying([""]))
        .output(
            "verify/check",
            json!({"text": text, "verifiers": [verifier]}),
        )
        .await
}

#[tokio::test]
async fn feedback_never_reveals_what_was_expected() {
    for verifier in [
        json!({"type": "answer", "expected": 731904}),
        json!({"type": "regex", "pattern": r"\b731904\b"}),
        json!({"type": "regex", "pattern": r"\w+: 731904"}),
        json!({"type": "expression", "equals": 731904}),
        json!({"type": "json_schema", "schema": {"propertyNames": {"pattern": "^731904$"}}}),
        json!({"type": "json_schema", "schema": {"properties": {"sum": {"const": 731904}}}}),
        json!({"type": "json_schema", "schema": {"properties": {"sum": {"enum": [731904]}}}}),
    ] {
        let verdict = check(r#"1 + 2 = 3 {"sum": 3}"#, verifier.clone()).await;
        let feedback = verdict["feedback"].as_str().unwrap();
        assert!(
            verdict["passed"] == false && !feedback.is_empty() && !feedback.contains("731904"),
            "{verifier}: {feedback}"
        );
    }
}

#[tokio::test]
async fn a_pattern_that_only_describes_a_form_is_shown_and_reasoning_does_not_match() {
    let verdict = check(
        "<think>2024</think>soon",
        json!({"type": "regex", "pattern": r"\d{4}"}),
    )
    .await;
    assert!(
        verdict["feedback"].as_str().unwrap().contains(r"\d{4}"),
        "{verdict}"
    );
}

#[tokio::test]
async fn a_schema_fetches_nothing() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "{}").unwrap();
    let verifier = json!({"type": "json_schema", "schema": {"$ref": format!("file://{}", file.path().display())}});
    let (code, detail) = Rig::new(Scripted::saying([""]))
        .error(
            "verify/check",
            json!({"text": "1", "verifiers": [verifier]}),
        )
        .await;
    assert!(
        code == "invalid_input" && detail.contains("schema"),
        "{detail}"
    );
}

#[tokio::test]
async fn a_schema_that_branches_without_end_fails_the_reply_instead_of_hanging() {
    let level = |level: usize| {
        let next = json!({"$ref": format!("#/$defs/{}", level + 1)});
        (
            level.to_string(),
            if level < 50 {
                json!({"anyOf": [next, next]})
            } else {
                json!({"type": "string"})
            },
        )
    };
    let schema = json!({"$ref": "#/$defs/0", "$defs": (0..=50).map(level).collect::<serde_json::Map<_, _>>()});
    assert_eq!(
        check("[1]", json!({"type": "json_schema", "schema": schema})).await["passed"],
        false
    );
}

#[tokio::test]
async fn a_long_chain_of_references_cannot_overflow_the_stack() {
    let nested = "[".repeat(100) + &"]".repeat(100);
    for keyword in ["allOf", "anyOf"] {
        for (length, text, feedback) in [
            (5000, "[]", ""),
            (80, &*nested, ""),
            (5000, &*nested, "too deeply"),
        ] {
            let mut schema = json!({"$ref": "#/$defs/0"});
            for link in 0..length {
                let next = json!({"$ref": format!("#/$defs/{}", link + 1)});
                schema["$defs"][link.to_string()] = json!({keyword: [next]});
            }
            schema["$defs"][length.to_string()] = json!({"items": {"$ref": "#/$defs/0"}});
            let verdict = check(text, json!({"type": "json_schema", "schema": schema})).await;
            let said = verdict["feedback"].as_str().unwrap();
            // On a busy machine the clock may run out first.
            let is_as_expected =
                verdict["passed"] == feedback.is_empty() && said.contains(feedback);
            assert!(is_as_expected || said.contains("took over"), "{verdict}");
        }
    }
}

#[tokio::test]
async fn a_long_chain_under_unevaluated_keywords_is_compiled_or_refused() {
    let input = |keyword: &str, length: usize| {
        let mut schema = json!({"$ref": "#/$defs/0", keyword: false});
        for link in 0..length {
            let next = json!({"$ref": format!("#/$defs/{}", link + 1)});
            schema["$defs"][link.to_string()] = json!({"allOf": [next]});
        }
        schema["$defs"][length.to_string()] = json!({});
        json!({"text": "Sorry.", "verifiers": [{"type": "json_schema", "schema": schema}]})
    };
    let rig = Rig::new(Scripted::saying([""]));
    for keyword in ["unevaluatedProperties", "unevaluatedItems"] {
        let verdict = rig.output("verify/check", input(keyword, 600)).await;
        assert_eq!(verdict["passed"], false);
        let (code, detail) = rig.error("verify/check", input(keyword, 2010)).await;
        assert!(
            code == "invalid_input" && detail.contains("4000 subschemas"),
            "{detail}"
        );
    }
}

#[tokio::test]
async fn a_schema_keeps_its_meaning_when_properties_are_named_like_keywords() {
    let schema = json!({"properties": {"const": {"const": {"a": 1}}, "properties": {"type": "integer"}}, "additionalProperties": false});
    let verifier = json!({"type": "json_schema", "schema": schema});
    assert_eq!(
        check(r#"{"const": {"a": 1}, "properties": 2}"#, verifier.clone()).await["passed"],
        true
    );
    assert_eq!(
        check(r#"{"properties": "two"}"#, verifier).await["passed"],
        false
    );
}

#[tokio::test]
async fn a_judge_is_paid_only_for_a_reply_that_passed_the_rest_and_its_failure_is_an_error() {
    let rig = Rig::new(Scripted::saying([
        Line::from("Fine.\nVERDICT: PASS"),
        Line::refusal("down"),
    ]));
    let verifiers =
        json!([{"type": "judge", "rubric": "Polite."}, {"type": "answer", "expected": 50}]);
    let input = |text: &str| json!({"text": text, "verifiers": verifiers});
    assert_eq!(
        (
            &rig.output("verify/check", input("49")).await["passed"],
            rig.calls()
        ),
        (&json!(false), 0)
    );
    assert_eq!(
        rig.output("verify/check", input("50")).await["passed"],
        true
    );
    assert_eq!(
        rig.error("verify/check", input("50")).await.0,
        "upstream_failed"
    );
}

#[tokio::test]
async fn tests_are_refused_when_the_sandbox_is_off() {
    let rig = Rig::configured(Scripted::saying(["pass"]), "[sandbox]\nenabled = false");
    let input = json!({"prompt": "?", "verifiers": [{"type": "tests", "code": "assert True"}]});
    assert_eq!(
        (rig.error("bon/best_of_n", input).await.0, rig.calls()),
        ("unavailable", 0)
    );
}

#[test]
fn a_form_is_quoted_as_it_is() {
    for form in [
        r"^\d{4}-\d{2}$",
        r"(?i)^[a-d]\.?$",
        r"^[1-5]$",
        r"^.{10,}$",
        r"\p{Lu}\S*",
        r"^Final answer: \d+ ?€$",
        r"\\boxed\{[^{}]+\}",
    ] {
        assert_eq!(outline(form), Some(format!("`{form}`")));
    }
}

#[test]
fn what_a_pattern_spells_out_is_masked() {
    for (pattern, masked) in [
        (r"(?i)Canberra, \d{4}", r"(?i)…, \d{4}"),
        (r"[Cc][a]n\x62erra\w+", r"…\w+"),
        (r"(?i)json\W[^ABC]", r"(?i)…\W…"),
        (r"\w+東京|москва", r"\w+…|…"),
        (r"[4-6]\d[^013-9]", r"…\d…"),
        (r"(?P<canberra>\w+)", r"(?P<…>\w+)"),
    ] {
        assert_eq!(
            outline(pattern),
            Some(format!("`{masked}` (… hides a part of it)"))
        );
    }
}

#[test]
fn a_pattern_that_leaves_nothing_open_is_not_quoted() {
    for pattern in [
        r"(?i)canberra\w*",
        r"^\s*Canberra[.!]?\s*$",
        "(?x) \\w+ # Canberra",
        r"^\s*<=\s{0,3}$",
        r"<=.*",
    ] {
        assert_eq!(outline(pattern), None, "{pattern}");
    }
}

#[tokio::test]
async fn a_schema_s_pattern_does_not_give_the_answer_away() {
    let schema =
        json!({"properties": {"city": {"pattern": "^Canberra$"}, "year": {"pattern": r"^\d{4}$"}}});
    let verifier = json!({"type": "json_schema", "schema": schema});
    let verdict = check(r#"{"city": "Sydney", "year": "soon"}"#, verifier).await;
    let feedback = verdict["feedback"].as_str().unwrap();
    assert!(
        !feedback.contains("Canberra") && feedback.contains("d{4}"),
        "{feedback}"
    );
}

#[tokio::test]
async fn a_schema_quotes_real_choices_and_ranges_but_not_a_disguised_answer() {
    for (schema, text, value, is_quoted) in [
        (
            json!({"enum": ["Canberra", "canberra", null]}),
            "\"Perth\"",
            "anberra",
            false,
        ),
        (json!({"enum": [50, "50"]}), "49", "50", false),
        (json!({"minimum": 50, "maximum": 50}), "49", "50", false),
        (
            json!({"exclusiveMinimum": 2.71, "maximum": 2.72}),
            "2",
            "2.7",
            false,
        ),
        (json!({"enum": ["yes", "no"]}), "\"maybe\"", "yes", true),
        (json!({"minimum": 1, "maximum": 5}), "7", "5", true),
    ] {
        let verifier = json!({"type": "json_schema", "schema": {"properties": {"a": schema}}});
        let verdict = check(&format!(r#"{{"a": {text}}}"#), verifier).await;
        let feedback = verdict["feedback"].as_str().unwrap();
        assert!(feedback.contains("at /a"), "{feedback}");
        assert_eq!(feedback.contains(value), is_quoted, "{feedback}");
    }
}

/// A webhook at an address where nothing listens.
fn rig_with_dead_webhook(replies: &[&str]) -> Rig {
    let closed = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    Rig::configured(
        Scripted::saying(replies),
        &format!("[webhooks.dead]\nurl = 'http://{closed}'"),
    )
}

#[tokio::test]
async fn an_outage_pays_for_no_escalation_even_when_the_vote_is_split() {
    let verifiers = json!([{"type": "webhook", "name": "dead"}]);
    let input =
        json!({"prompt": "?", "strategy": "bon", "verifiers": verifiers, "escalate_to": "strong"});
    let rig = rig_with_dead_webhook(&["1", "2", "3", "4"]);
    let output = rig.output("router/solve", input).await;
    assert_eq!((&output["unchecked"], rig.calls()), (&json!(true), 4));
}

#[tokio::test]
async fn an_outage_leaves_a_reply_unverified_and_pays_for_no_escalation() {
    let verifiers =
        json!([{"type": "webhook", "name": "dead"}, {"type": "answer", "expected": 50}]);
    for strategy in ["bon", "reflexion"] {
        let input = json!({"prompt": "?", "strategy": strategy, "verifiers": verifiers, "escalate_to": "strong"});
        let unchecked = rig_with_dead_webhook(&["50"])
            .output("router/solve", input.clone())
            .await;
        assert!(
            unchecked["verified"].is_null() && unchecked["escalated_to"].is_null(),
            "{unchecked}"
        );
        assert!(unchecked["warnings"].to_string().contains("`dead`"));

        // What another verifier has failed is wrong, whatever the webhook would have said.
        let wrong = rig_with_dead_webhook(&["49"])
            .output("router/solve", input)
            .await;
        assert!(
            wrong["verified"] == false && wrong["escalated_to"] == "strong",
            "{wrong}"
        );
    }
}
