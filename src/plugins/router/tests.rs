use serde_json::json;

use crate::testing::{Line, Rig, Scripted};

const SOLVE: &str = "router/solve";
const AGENT: &str = "router/agent";
const VOTE: (&str, &str) = ("bon__best_of_n", r#"{"prompt": "?", "n": 2}"#);

/// A model that says `turn(step)` when it is offered tools, and "50" as a sample.
fn agent(turn: impl Fn(usize) -> Line + Send + Sync + 'static) -> Rig {
    Rig::new(Scripted::new(move |asked| {
        match asked.call.chat.extra.tools.first() {
            Some(_) => turn(
                asked
                    .roles()
                    .iter()
                    .filter(|role| **role == "assistant")
                    .count(),
            ),
            None => "50".into(),
        }
    }))
}

#[tokio::test(start_paused = true)]
async fn auto_chooses_by_the_verifiers_at_no_cost() {
    let rig = Rig::new(Scripted::saying(["50"]));
    let plain = rig.output("router/choose", json!({"prompt": "?"})).await;
    assert_eq!(
        (&plain["strategy"], &plain["arguments"]),
        (
            &json!("bon"),
            &json!({"prompt": "?", "n": 16, "early_stop": true})
        )
    );
    let checked =
        json!({"prompt": "?", "n": 9, "k": 2, "verifiers": [{"type": "answer", "expected": 50}]});
    let checked = rig.output("router/choose", checked).await;
    assert_eq!(
        (
            &checked["strategy"],
            &checked["arguments"]["k"],
            checked["arguments"].get("n")
        ),
        (&json!("reflexion"), &json!(2), None)
    );
    assert_eq!(rig.calls(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_profile_gives_defaults_that_the_request_overrides() {
    let rig = Rig::configured(
        Scripted::saying(["50"]),
        "[profiles.cheap]\nstrategy = 'bon'\nn = 2\ntemperature = 0.3",
    );
    rig.output(SOLVE, json!({"prompt": "?", "profile": "cheap"}))
        .await;
    assert_eq!(
        (
            rig.calls(),
            rig.model.asked()[0].call.chat.sampling.temperature
        ),
        (2, Some(0.3))
    );
    rig.output(SOLVE, json!({"prompt": "?", "profile": "cheap", "n": 5}))
        .await;
    assert_eq!(rig.calls(), 7);
    assert!(
        rig.error(SOLVE, json!({"prompt": "?", "profile": "dear"}))
            .await
            .1
            .contains("cheap")
    );
}

#[tokio::test(start_paused = true)]
async fn the_strong_model_is_paid_only_in_doubt_and_its_failure_loses_nothing() {
    for (cheap, strong, answer, calls) in [
        (["50", "50", "50", "49"], Line::from("7"), "50", 4),
        (["48", "48", "49", "49"], Line::from("50"), "50", 8),
        (["48", "48", "49", "49"], Line::refusal("down"), "48", 8),
    ] {
        let rig = Rig::new(Scripted::new(move |asked| match &*asked.call.model {
            "strong" => strong.clone(),
            _ => cheap[asked.index].into(),
        }));
        let output = rig
            .output(
                SOLVE,
                json!({"prompt": "?", "strategy": "bon", "escalate_to": "strong"}),
            )
            .await;
        assert_eq!(
            (output["answer"].as_str(), rig.calls()),
            (Some(answer), calls)
        );
    }
}

#[tokio::test]
async fn a_store_that_is_down_is_only_a_warning() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let rig = Rig::configured(
        Scripted::saying(["50"]),
        &format!(
            "database_url = 'sqlite://{}/under-a-file.db'",
            file.path().display()
        ),
    );
    let output = rig
        .output(SOLVE, json!({"prompt": "?", "namespace": "trains"}))
        .await;
    assert!(
        output["answer"] == "50" && output["warnings"].to_string().contains("No lessons"),
        "{output}"
    );
}

#[tokio::test(start_paused = true)]
async fn the_agent_recovers_from_bad_calls_made_beside_a_good_one() {
    let calls = [
        ("bon__best_of_n", "{\"prompt\": "),
        ("memory__forget", r#"{"id": "1"}"#),
        ("router__agent", "{}"),
        VOTE,
    ];
    let rig = agent(move |step| {
        if step == 0 {
            Line::calling(&calls)
        } else {
            "It is 50.".into()
        }
    });
    let output = rig
        .output(AGENT, json!({"prompt": "?", "model": "chosen"}))
        .await;
    let failed: Vec<bool> = output["trace"]
        .as_array()
        .unwrap()
        .iter()
        .map(|call| call["error"].is_string())
        .collect();
    assert_eq!(
        (&output["answer"], &output["stop"], failed),
        (
            &json!("50"),
            &json!("completed"),
            vec![true, true, true, false]
        )
    );
    let asked = rig.model.asked();
    assert_eq!(
        asked[3].roles(),
        ["user", "assistant", "tool", "tool", "tool", "tool"]
    );
    assert!(asked.iter().all(|asked| &*asked.call.model == "chosen"));
}

#[tokio::test(start_paused = true)]
async fn an_agent_that_never_answers_ends_with_a_tool_s_answer() {
    let fresh = |step: usize| {
        Line::calling(&[(
            VOTE.0,
            &json!({"prompt": format!("{step}?"), "n": 2}).to_string(),
        )])
    };
    for (rig, input, stop, calls) in [
        (
            agent(|_| Line::calling(&[VOTE])),
            json!({"prompt": "?"}),
            "exhausted",
            4,
        ),
        (
            agent(fresh),
            json!({"prompt": "?", "max_steps": 2}),
            "exhausted",
            6,
        ),
        (
            agent(fresh),
            json!({"prompt": "?", "budget": {"max_calls": 5}}),
            "budget",
            5,
        ),
    ] {
        let output = rig.output(AGENT, input).await;
        assert_eq!(
            (&output["answer"], output["stop"].as_str(), rig.calls()),
            (&json!("50"), Some(stop), calls)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_agent_that_repeats_a_doubtful_answer_keeps_its_support() {
    for (last_turn, support, needs_review) in [
        (Line::from("The answer is 38."), json!(0.5), true),
        (Line::calling(&[VOTE]), json!(0.5), true),
        (Line::from("The answer is 7."), json!(null), false),
    ] {
        let rig = Rig::new(Scripted::saying([
            Line::calling(&[VOTE]),
            "38".into(),
            "50".into(),
            last_turn,
        ]));
        let output = rig.output(AGENT, json!({"prompt": "?"})).await;
        assert_eq!(output["support"], support, "{output}");
        assert_eq!(output["needs_review"], needs_review);
    }
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_mentions_a_tool_is_no_call() {
    for answer in [
        r#"I used "bon__best_of_n". The answer is 50."#,
        r#"{"name": "Socrates", "arguments": ["a"]}"#,
    ] {
        assert_eq!(
            agent(move |_| answer.into())
                .output(AGENT, json!({"prompt": "?"}))
                .await["trace"],
            json!([])
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_model_that_refuses_tools_gets_them_in_the_prompt() {
    let written = format!(
        r#"<tool_call>[{{"name": "{}", "arguments": {}}}]</tool_call>"#,
        VOTE.0, VOTE.1
    );
    let lines = [
        Line::refusal("this model does not support tools"),
        written.into(),
        "50".into(),
        "50".into(),
        "So, 50.".into(),
    ];
    let rig = Rig::new(Scripted::saying(lines));
    let output = rig.output(AGENT, json!({"prompt": "?"})).await;
    assert_eq!(
        (&output["text"], &output["trace"][0]["function"]),
        (&json!("So, 50."), &json!("bon/best_of_n"))
    );
    assert_eq!(
        rig.model.asked()[4].roles(),
        ["system", "user", "assistant", "user"]
    );
}

#[tokio::test(start_paused = true)]
async fn the_router_passes_on_its_strategy_s_arguments_and_warns_of_any_other() {
    let profiles = "[profiles.either]\nn = 2\nk = 2\nreflect = false\nanswer_kind = 'number'";
    let rig = Rig::configured(Scripted::saying(["50"]), profiles);
    let input = json!({"prompt": "?", "strategy": "tree", "depth": 1, "confidence": 0.9});
    let plan = rig.output("router/choose", input.clone()).await;
    assert_eq!(plan["arguments"], json!({"prompt": "?", "depth": 1}));
    let warning = "`confidence` was not used: the strategy `tree` does not take it.";
    assert_eq!(plan["warnings"], json!([warning]));
    assert_eq!(rig.output(SOLVE, input).await["warnings"], json!([warning]));

    // A profile's own `auto` is expected to leave some arguments unused, unlike a strategy that
    // replaces it.
    let input = json!({"prompt": "?", "profile": "either", "answer_kind": "auto"});
    let plan = rig.output("router/choose", input).await;
    assert!(
        plan["arguments"]["answer_kind"] == "auto" && plan["warnings"].is_null(),
        "{plan}"
    );
    let input = json!({"prompt": "?", "profile": "either", "strategy": "reflexion"});
    assert!(
        rig.output("router/choose", input).await["warnings"]
            .to_string()
            .contains("`n`")
    );
}

#[tokio::test(start_paused = true)]
async fn the_agent_s_tools_run_on_the_caller_s_model_and_privacy_fields() {
    let judge = json!([{"type": "judge", "rubric": "Right.", "model": "dear"}]);
    let refine =
        json!({"prompt": "?", "k": 2, "critic_model": "dear", "extra_body": {"store": true}});
    let check = json!({"text": "50", "verifiers": judge});
    let (refine, check) = (refine.to_string(), check.to_string());
    let rig = agent(move |step| match step {
        0 => Line::calling(&[("reflexion__refine", &refine), ("verify__check", &check)]),
        _ => "It is 50.".into(),
    });
    rig.output(
        AGENT,
        json!({"prompt": "?", "model": "chosen", "extra_body": {"store": false}}),
    )
    .await;
    assert_eq!(rig.calls(), 6);
    for asked in rig.model.asked() {
        assert_eq!(&*asked.call.model, "chosen");
        assert_eq!(json!(asked.call.chat.extra.fields), json!({"store": false}));
    }
}

#[tokio::test(start_paused = true)]
async fn a_result_that_needs_review_is_escalated_and_code_is_not_taken_for_a_lost_answer() {
    let query = "SELECT 1 FROM trips";
    for (replies, text) in [(["7", "I cannot tell."], query), (["7", "7"], "7")] {
        let rig = Rig::new(Scripted::new(move |asked| match &*asked.call.model {
            "wise" => query,
            _ => replies[asked.index % 2],
        }));
        let input = json!({"prompt": "?", "strategy": "bon", "escalate_to": "wise"});
        let output = rig.output("router/solve", input).await;
        assert_eq!(
            (&output["text"], &output["support"]),
            (&json!(text), &json!(1.0))
        );
    }
}
