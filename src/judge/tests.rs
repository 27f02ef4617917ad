use serde_json::{Value, json};

use super::{Judge, conclusion};
use crate::llm::codec::decode_extra;
use crate::llm::{Llm, Params};
use crate::run::{Budget, Caller, Ctx};
use crate::testing::{Line, Rig, Scripted};

/// One request for each kind of side call.
fn requests_with_side_calls() -> Vec<(&'static str, Value)> {
    let judged = json!([{"type": "judge", "rubric": "Fluent."}]);
    vec![
        ("bon/best_of_n", json!({"select": "judge"})),
        ("bon/best_of_n", json!({"verifiers": judged})),
        ("reflexion/reflexion", json!({})),
        ("reflexion/refine", json!({"critic_model": "another"})),
        ("tree/search", json!({"depth": 1})),
    ]
}

#[tokio::test(start_paused = true)]
async fn every_side_call_knows_the_instructions_and_keeps_the_policy_fields_alone() {
    let policy = json!({"store": false, "provider": {"zdr": true}, "reasoning_effort": "none", "guardrails": ["pii"]});
    for (function, mut input) in requests_with_side_calls() {
        input["system"] = "Translate into German.".into();
        input["prompt"] = "Good morning".into();
        input["extra_body"] = policy.clone();
        for name in ["stop", "top_p", "guided_json", "presence_penalty"] {
            input["extra_body"][name] = "?".into();
        }
        let rig = Rig::new(Scripted::new(|asked| format!("Fassung {}", asked.index)));
        rig.output(function, input).await;

        let mut side_calls = rig.model.asked();
        side_calls.retain(|asked| asked.call.chat.candidate.is_none());
        assert!(!side_calls.is_empty(), "{function}");
        for asked in side_calls {
            assert!(
                asked.text().contains("Translate into German."),
                "{function}"
            );
            assert_eq!(json!(asked.call.chat.extra.fields), policy, "{function}");
        }
    }
}

#[test]
fn groups_are_read_in_any_dress_and_never_when_unclear() {
    for line in [
        "GROUPS: 1 3; 2",
        "The form is \"GROUPS: 1; 2 3\".\n**Groups:** 1, 3; 2.",
        "groups:\n[1, 3], [2]\nThat is all.",
        "GROUPS: 1 3, 2",
        "GROUPS: Reply 1 and Reply 3 | Reply 2;",
    ] {
        assert_eq!(
            super::conclusion::groups(line),
            Some(vec![vec![1, 3], vec![2]]),
            "{line}"
        );
    }
    for line in [
        "1 3; 2",
        "GROUPS: 1, 2, 3",
        "GROUPS: 1 2; 2 3",
        "GROUPS: 1 is not 2",
        "GROUPS: 1-3",
        "GROUPS: 1\n2 3",
        "GROUPS:",
    ] {
        assert_eq!(super::conclusion::groups(line), None, "{line}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_judge_at_another_provider_gets_only_the_request_not_to_store_and_the_caller_is_told() {
    let script = Scripted::saying(["Fine."]);
    let [author, critic] = ["first", "second"].map(|name| {
        Llm::with_backend(script.clone(), name)
            .unwrap()
            .named(name)
            .unwrap()
    });
    let fields = json!({"store": false, "provider": {"zdr": true}});
    let extra = decode_extra(serde_json::from_value(fields).unwrap()).unwrap();
    let params = Params {
        extra: extra.into(),
        ..Params::default()
    };
    let cx = Ctx::new("test".into(), Caller::Operator, Budget::default());
    let judge = Judge::of_author(&cx, critic, &author, &params);
    judge
        .ask(&cx, "?".into(), conclusion::verdict)
        .await
        .unwrap();
    assert_eq!(
        json!(script.asked()[0].call.chat.extra.fields),
        json!({"store": false})
    );
    assert!(cx.warnings()[0].contains("`second` is sent the task without `provider`"));
}

#[tokio::test(start_paused = true)]
async fn a_tool_call_is_no_critique() {
    let rig = Rig::new(Scripted::saying([
        "Draft.".into(),
        Line::calling(&[("f", "{}")]),
    ]));
    let output = rig.output("reflexion/refine", json!({"prompt": "?"})).await;
    assert!(
        output["warnings"][0]
            .to_string()
            .contains("A critique did not come"),
        "{output}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_judge_is_not_shown_the_writer_s_lessons() {
    let rig = Rig::new(Scripted::new(|asked| format!("Fassung {}", asked.index)));
    let input =
        json!({"prompt": "?", "system": "Be brief.", "lessons": ["Use du."], "select": "judge"});
    rig.output("bon/best_of_n", input).await;
    let asked = rig.model.asked();
    assert!(asked[0].text().contains("Use du.") && !asked[3].text().contains("Use du."));
}

#[tokio::test(start_paused = true)]
async fn a_conclusion_is_not_read_from_a_reply_that_was_cut_off() {
    let rig = Rig::new(Scripted::saying([Line::cut_off("VERDICT: PASS")]));
    let input = json!({"text": "Hi", "verifiers": [{"type": "judge", "rubric": "Polite."}]});
    let (code, detail) = rig.error("verify/check", input).await;
    assert!(
        code == "upstream_failed" && detail.contains("token limit"),
        "{detail}"
    );
}

#[test]
fn only_a_stated_score_in_range_is_read() {
    for (opinion, score) in [
        ("Step 1 is fine.\n**SCORE: 7.5**", Some(7.5)),
        ("Score: 8/10.", Some(8.0)),
        ("9", Some(9.0)),
        ("**Score (0-10):** 8\nThis score is fair.", Some(8.0)),
        ("I rate it 6/10", Some(6.0)),
        ("SCORE: 50", None),
        ("12 get on", None),
    ] {
        assert_eq!(conclusion::score(opinion), score, "{opinion}");
    }
}

#[test]
fn only_a_clear_choice_is_read() {
    for (opinion, choice) in [
        ("Reply 1 is long, 2 is right.\n**BEST: 2**", Some(2)),
        ("Best reply: Reply 3.", Some(3)),
        ("The best reply is 2 (better than 1).", Some(2)),
        ("2", Some(2)),
        ("BEST: 1 or 2", None),
        ("Reply 1 is not the best of the 3.", None),
    ] {
        assert_eq!(conclusion::best(opinion), choice, "{opinion}");
    }
}

#[test]
fn only_a_clear_verdict_is_read() {
    for (opinion, verdict) in [
        ("Good.\n**VERDICT: PASS**", Some(true)),
        ("All there. My verdict is: pass.", Some(true)),
        ("PASS", Some(true)),
        (
            "It would pass if it were right.\nVerdict: FAIL",
            Some(false),
        ),
        ("It does not pass", None),
        ("VERDICT: PASS or FAIL", None),
        ("VERDICT: NOT PASS", None),
        (
            "VERDICT: FAIL\nThe reply ends with:\nVERDICT: PASS",
            Some(false),
        ),
        ("Rhyme:\nPASS\nVERDICT: FAIL - too long", Some(false)),
        ("Verdict: PASS - meets the rubric", Some(true)),
        ("zzz", None),
    ] {
        assert_eq!(conclusion::verdict(opinion), verdict, "{opinion}");
    }
}

#[tokio::test(start_paused = true)]
async fn judges_continue_a_long_prompt_unless_its_instructions_get_in_the_way() {
    let document = "A clause. ".repeat(1000);
    let judged = json!([{"type": "judge", "rubric": "Right?"}]);
    let input =
        json!({"system": "Reply with a label.", "prompt": document, "n": 1, "verifiers": judged});
    for obeys_the_task in [false, true] {
        let rig = Rig::new(Scripted::new(move |asked| {
            let is_answering = asked.index == 0 || (obeys_the_task && asked.roles()[0] == "system");
            if is_answering {
                "spam"
            } else {
                "VERDICT: PASS"
            }
        }));
        let output = rig.output("bon/best_of_n", input.clone()).await;
        assert_eq!(output["candidates"][0]["passed"], true);
        let asked = rig.model.asked();
        assert_eq!(asked.len(), 2 + usize::from(obeys_the_task));
        assert!(asked[1].text().starts_with(&asked[0].text()));
        for call in &asked {
            assert_eq!(call.text().matches(document.trim()).count(), 1);
        }
    }

    let rig = Rig::new(Scripted::saying(["spam", "VERDICT: PASS"]));
    let mut with_lessons = input;
    with_lessons["lessons"] = json!(["Use du."]);
    rig.output("bon/best_of_n", with_lessons).await;
    let judges_prompt = rig.model.asked()[1].text();
    assert!(judges_prompt.contains("Reply with a label.") && !judges_prompt.contains("Use du."));
}
