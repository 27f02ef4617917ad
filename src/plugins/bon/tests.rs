use proptest::prelude::*;
use serde_json::{Value, json};

use crate::testing::{Line, Rig, Scripted, paused, seeded};

const BON: &str = "bon/best_of_n";
const ESSAYS: [&str; 3] = [
    "Autumn comes slowly to the valley, and the light goes gold over the fields.\n\nNobody hurries home.",
    "The river remembers every stone it has turned, though it never says so.\n\nWe listen anyway.",
    "A city wakes in layers, first the bakers and then the trams and the bells.\n\nThen everyone else.",
];

/// Three essays, then a judge who answers with `judge`, given the request.
fn judged(judge: impl Fn(&str) -> String + Send + Sync + 'static) -> Rig {
    Rig::new(Scripted::new(move |asked| {
        match asked.call.chat.candidate {
            Some(index) => ESSAYS[index % 3].to_owned(),
            None => judge(&asked.text()),
        }
    }))
}

fn has_warning(output: &Value, words: &str) -> bool {
    output["warnings"].to_string().contains(words)
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn reply_timing_never_changes_the_outcome(
        samples in prop::collection::vec((48..51u32, 0..500u64), 1..12),
        early_stop in any::<bool>(),
    ) {
        let outcome = |is_timed: bool| {
            let (n, samples) = (samples.len(), samples.clone());
            let rig = Rig::new(Scripted::new(move |asked| {
                let index = asked.call.chat.candidate.unwrap();
                let (answer, millis) = samples[index];
                Line::from(format!("Sample {index}. The answer is {answer}.")).after(if is_timed { millis } else { 0 })
            }));
            paused().block_on(rig.output(BON, json!({"prompt": "?", "n": n, "early_stop": early_stop})))
        };
        prop_assert_eq!(outcome(true), outcome(false));
    }
}

#[tokio::test(start_paused = true)]
async fn unreadable_cut_off_and_failed_samples_do_not_vote() {
    let wrong = [
        Line::cut_off("So far 57"),
        Line::cut_off("So far 57"),
        Line::cut_off("So far 57"),
        Line::refusal("no"),
    ];
    let rest = ["Sorry, I cannot say.", "49", "50", "The answer is 50.0."].map(Line::from);
    let output = Rig::new(Scripted::saying(wrong.into_iter().chain(rest)))
        .output(BON, json!({"prompt": "?", "n": 8}))
        .await;
    assert_eq!(
        output["votes"],
        json!([{"answer": "50", "count": 2}, {"answer": "49", "count": 1}])
    );
    assert_eq!(
        (
            &output["agreement"],
            output["candidates"].as_array().unwrap().len()
        ),
        (&json!(2.0 / 3.0), 7)
    );
    assert_eq!(output["warnings"].as_array().unwrap().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn partial_scores_rank_candidates_when_none_passes() {
    let verifiers = json!([{"type": "regex", "pattern": "km"}, {"type": "answer", "expected": 50}]);
    let output = Rig::new(Scripted::saying(["49", "49", "48 km"]))
        .output(BON, json!({"prompt": "?", "verifiers": verifiers}))
        .await;
    assert_eq!(
        (&output["text"], &output["verified"]),
        (&json!("48 km"), &json!(false))
    );
}

#[tokio::test(start_paused = true)]
async fn early_stopping_draws_no_more_than_it_must() {
    let is_50 = json!([{"type": "answer", "expected": 50}]);
    for (replies, more, calls, stop) in [
        (&["50"][..], json!({}), 4, "consensus"),
        (&["49", "50"], json!({}), 7, "consensus"),
        (&["50"], json!({"confidence": 0.875}), 2, "consensus"),
        (
            &["49", "49", "50"],
            json!({"verifiers": is_50}),
            3,
            "verified",
        ),
        (&["49"], json!({"verifiers": is_50}), 40, "exhausted"),
        (
            &["49", "50"],
            json!({"budget": {"max_calls": 5}}),
            5,
            "budget",
        ),
    ] {
        let (rig, mut input) = (Rig::new(Scripted::saying(replies)), more);
        (input["prompt"], input["n"], input["early_stop"]) = (json!("?"), json!(40), json!(true));
        assert_eq!(
            (rig.output(BON, input).await["stop"].as_str(), rig.calls()),
            (Some(stop), calls),
            "{replies:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn the_deadline_returns_what_has_come_and_with_nothing_is_an_error() {
    let rig = Rig::new(Scripted::saying([
        Line::from("50"),
        Line::from("49").after(9000),
    ]));
    let input = json!({"prompt": "?", "budget": {"timeout_ms": 1000}});
    let run = rig.invoke(BON, input.clone()).await.unwrap();
    assert_eq!(
        (&run["output"]["answer"], &run["output"]["stop"]),
        (&json!("50"), &json!("deadline"))
    );
    assert_eq!(
        (&run["usage"]["calls"], &run["usage"]["estimated"]),
        (&json!(3), &json!(true))
    );
    assert_eq!(rig.error(BON, input).await.0, "deadline_exceeded");
}

#[tokio::test(start_paused = true)]
async fn a_judge_sees_each_essay_once_and_its_choice_wins() {
    let rig = judged(|request| {
        format!(
            "BEST: {}",
            request[..request.find("The river").unwrap()]
                .matches("<reply>")
                .count()
        )
    });
    let output = rig.output(BON, json!({"prompt": "Write.", "n": 6})).await;
    assert_eq!(
        (&output["text"], &output["agreement"], &output["warnings"]),
        (&json!(ESSAYS[1]), &json!(null), &json!([]))
    );
    assert_eq!(
        (
            rig.calls(),
            rig.model.asked()[7].text().matches("<reply>").count()
        ),
        (8, 3)
    );
}

#[tokio::test(start_paused = true)]
async fn a_judge_that_goes_by_position_or_makes_no_sense_is_reported() {
    for position in 1..=3 {
        let output = judged(move |_| format!("BEST: {position}"))
            .output(BON, json!({"prompt": "Write."}))
            .await;
        assert!(has_warning(&output, "changed with the order"), "{output}");
    }
    let output = judged(|_| "zzz".into())
        .output(BON, json!({"prompt": "Write."}))
        .await;
    assert!(
        output["text"] == ESSAYS[0] && has_warning(&output, "the earliest sample wins"),
        "{output}"
    );
}

#[tokio::test(start_paused = true)]
async fn early_stopping_gives_up_voting_on_free_text() {
    let rig = judged(|_| "BEST: 1".into());
    rig.output(
        BON,
        json!({"prompt": "Write.", "n": 40, "early_stop": true}),
    )
    .await;
    assert_eq!(rig.calls(), 4 + 2);
}

#[tokio::test(start_paused = true)]
async fn tool_calls_are_voted_on_by_value() {
    let (paris, lyon) = (
        ("go", r#"{"to":"Paris","days":1}"#),
        ("go", r#"{"to":"Lyon"}"#),
    );
    let replies = [
        Line::calling(&[lyon]),
        Line::calling(&[paris, lyon]),
        Line::calling(&[lyon, ("go", r#"{"days": 1.0, "to": "Paris"}"#)]),
    ];
    let output = Rig::new(Scripted::saying(replies))
        .output(BON, json!({"prompt": "?"}))
        .await;
    assert_eq!(
        (
            &output["votes"][0]["count"],
            &output["tool_calls"][0]["function"]["arguments"]
        ),
        (&json!(2), &json!(paris.1))
    );
}

#[tokio::test(start_paused = true)]
async fn verifiers_see_a_tool_call_s_arguments() {
    let rig =
        Rig::new(Scripted::saying(["Lyon", "Lyon", "Paris"].map(|city| {
            Line::calling(&[("go", &json!({"to": city}).to_string())])
        })));
    let output = rig
        .output(
            BON,
            json!({"prompt": "?", "verifiers": [{"type": "regex", "pattern": "Paris"}]}),
        )
        .await;
    assert!(
        output["verified"] == true && output["tool_calls"].to_string().contains("Paris"),
        "{output}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_is_only_reasoning_is_tried_again_and_is_no_candidate() {
    let rig = Rig::new(Scripted::saying(["<think>49?</think>", "50"]));
    let envelope = rig
        .invoke(BON, json!({"prompt": "?", "n": 1}))
        .await
        .unwrap();
    assert_eq!(envelope["output"]["answer"], "50");
    assert_eq!(
        envelope["usage"]["completion_tokens"], 10,
        "both attempts are billed"
    );

    let rig = Rig::new(Scripted::saying(["<think>50?</think>"]));
    assert_eq!(
        rig.error(BON, json!({"prompt": "?"})).await.0,
        "upstream_failed"
    );
}

#[tokio::test(start_paused = true)]
async fn several_models_take_the_samples_in_turn_and_are_billed_apart() {
    let rig = Rig::new(Scripted::new(|asked| {
        if asked.model_name() == "a" {
            "49"
        } else {
            "50"
        }
    }));
    for (n, turns) in [(Value::Null, "abc"), (json!(5), "abcab")] {
        let input = json!({"prompt": "?", "models": ["a", "b", "c"], "n": n});
        let envelope = rig.invoke(BON, input).await.unwrap();
        let candidates = envelope["output"]["candidates"].as_array().unwrap();
        let models: String = candidates
            .iter()
            .map(|it| it["model"].as_str().unwrap())
            .collect();
        assert_eq!(
            (&*models, &envelope["output"]["answer"]),
            (turns, &json!("50"))
        );
        assert_eq!(
            envelope["usage"]["models"]["a"]["calls"],
            turns.matches('a').count()
        );
    }
    let both = json!({"prompt": "?", "model": "a", "models": ["b"]});
    assert!(rig.error(BON, both).await.1.contains("not both"));
}

#[tokio::test(start_paused = true)]
async fn a_request_s_model_and_an_escalation_replace_several_models() {
    let profile = "profiles.mixed = { strategy = 'bon', models = ['a', 'b'] }";
    let rig = Rig::configured(Scripted::new(|asked| asked.index.to_string()), profile);
    let input = json!({"prompt": "?", "profile": "mixed", "escalate_to": "big"});
    rig.output("router/solve", input.clone()).await;
    rig.output(
        "process/run",
        json!({"process": "solve_and_learn", "input": input}),
    )
    .await;
    let input = json!({"prompt": "?", "profile": "mixed", "model": "c", "n": 1});
    rig.output("router/solve", input).await;
    let asked = rig.model.asked();
    let models: Vec<&str> = asked.iter().map(|asked| asked.model_name()).collect();
    assert_eq!(
        models,
        ["a", "b", "big", "big", "a", "b", "big", "big", "c"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_stalled_call_is_abandoned_only_when_it_cannot_change_the_winner() {
    let passes = json!([{"type": "regex", "pattern": "0"}]);
    let fails = json!([{"type": "regex", "pattern": "9"}]);
    for (replies, reply_ms, more, seconds) in [
        (["50", "50", "50", "50"], 100, json!({}), 10),
        (["50", "50", "50", "50"], 20_000, json!({}), 40),
        (["50", "50", "50", "40"], 100, json!({}), 10),
        (["50", "50", "40", "30"], 100, json!({}), 200),
        (
            ["50", "50", "50", "50"],
            100,
            json!({"select": "judge"}),
            200,
        ),
        (
            ["50", "50", "50", "50"],
            100,
            json!({"verifiers": passes}),
            10,
        ),
        (
            ["50", "50", "50", "50"],
            100,
            json!({"verifiers": fails}),
            200,
        ),
    ] {
        let rig = Rig::new(Scripted::new(move |asked| match replies.get(asked.index) {
            Some(reply) => Line::from(reply).after(reply_ms),
            None => Line::from("50").after(200_000),
        }));
        let mut input = more.clone();
        (input["prompt"], input["n"]) = (json!("?"), json!(5));
        let run = rig.invoke(BON, input).await.unwrap();
        let (output, case) = (&run["output"], format!("{replies:?} {more}"));
        assert_eq!(
            run["elapsed_ms"].as_u64().unwrap() / 1000,
            seconds,
            "{case}"
        );
        assert_eq!(has_warning(output, "abandoned"), seconds < 200, "{case}");
        let backers =
            replies.iter().filter(|reply| **reply == "50").count() + usize::from(seconds == 200);
        assert_eq!(output["support"], backers as f64 / 5.0, "{case}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_waits_out_a_rate_limit_is_no_straggler() {
    let rig = Rig::new(Scripted::new(|asked| match asked.index {
        7 => Line::rate_limit(Some(std::time::Duration::from_secs(40))),
        _ => Line::from("50").after(100),
    }));
    let output = rig.output(BON, json!({"prompt": "?", "n": 8})).await;
    assert_eq!(
        (&output["support"], &output["warnings"]),
        (&json!(1.0), &json!([]))
    );
}
