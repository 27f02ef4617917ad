use serde_json::{Value, json};
use tempfile::TempDir;

use crate::app::App;
use crate::testing::{Line, Rig, Scripted, settings_in};

const CASCADE: &str = "router/cascade";
/// One vote of `cheap` has a probability of 0.73 at its usual confidence, and of 0.98 at its surest.
const TUNED: &str = r#"
    [profiles.tuned]
    strategy = "cascade"
    review_below = 0.9
    stages = [{ model = "cheap", accept = 0.95 }, { model = "strong" }]
    weights.calls = ["cheap", "strong"]
    weights.models = [
      { model = "cheap", vote = 1, confidence = { mean = 0, deviation = 1, weight = 1 } },
      { model = "strong", vote = 2 },
    ]
    weights.none_right = { base = 0, samples = 0, answers = 0 }
    weights.calibration = { intercept = 0, slope = 1 }
"#;

fn two_stages() -> Value {
    json!({"prompt": "?", "stages": [{"model": "cheap", "n": 3}, {"model": "strong"}]})
}

fn with(mut input: Value, name: &str, value: Value) -> Value {
    input[name] = value;
    input
}

fn models_asked(rig: &Rig) -> Vec<String> {
    let asked = rig.model.asked();
    asked
        .iter()
        .map(|asked| asked.model_name().into())
        .collect()
}

fn pick<const N: usize>(output: &Value, names: [&str; N]) -> Value {
    names.iter().map(|name| output[name].clone()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_stage_that_agrees_ends_the_cascade() {
    let rig = Rig::new(Scripted::saying(["50"]));
    let output = rig.output(CASCADE, two_stages()).await;
    assert_eq!(
        pick(&output, ["answer", "stage", "stop", "chance", "warnings"]),
        json!(["50", 0, "consensus", null, []])
    );
    assert_eq!(models_asked(&rig), ["cheap"; 3]);
}

#[tokio::test(start_paused = true)]
async fn a_stage_in_doubt_hands_over_and_only_the_last_one_s_samples_count() {
    let rig = Rig::new(Scripted::saying(["49", "49", "48", "50"]));
    let events = rig.events(CASCADE, two_stages()).await;
    let stages = events.iter().filter(|(name, _)| *name == "stage");
    let stages: Vec<Value> = stages
        .map(|(_, it)| pick(it, ["index", "models", "accepted"]))
        .collect();
    assert_eq!(
        json!(stages),
        json!([[0, ["cheap"], false], [1, ["strong"], true]])
    );

    let envelope = &events.last().unwrap().1;
    assert_eq!(
        pick(&envelope["output"], ["answer", "stage", "support"]),
        json!(["50", 1, 1.0])
    );
    assert_eq!(envelope["output"]["candidates"][3]["model"], "strong");
    assert_eq!(envelope["usage"]["models"]["cheap"]["prompt_tokens"], 30);
}

#[tokio::test(start_paused = true)]
async fn a_lower_accept_takes_a_majority() {
    let rig = Rig::new(Scripted::saying(["49", "49", "48", "50"]));
    let mut input = two_stages();
    input["stages"][0]["accept"] = json!(0.6);
    assert_eq!(
        pick(&rig.output(CASCADE, input).await, ["answer", "stage"]),
        json!(["49", 0])
    );
}

#[tokio::test(start_paused = true)]
async fn with_verifiers_a_pass_ends_it_and_agreement_does_not() {
    let verifiers = json!([{"type": "answer", "expected": 50}]);
    for (lines, stage) in [(["49", "49", "50", "50"], 0), (["49", "49", "49", "50"], 1)] {
        let rig = Rig::new(Scripted::saying(lines));
        let output = rig
            .output(CASCADE, with(two_stages(), "verifiers", verifiers.clone()))
            .await;
        assert_eq!(
            pick(&output, ["answer", "stage", "stop"]),
            json!(["50", stage, "verified"])
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_stage_that_is_down_is_passed_over_and_is_not_the_next_one_s_judge() {
    let rig = Rig::new(Scripted::new(|asked| match asked.model_name() {
        "cheap" => Line::refusal("no such model"),
        _ => "50\nVERDICT: PASS".into(),
    }));
    let judged = with(
        two_stages(),
        "verifiers",
        json!([{"type": "judge", "rubric": "Right?"}]),
    );
    let output = rig.output(CASCADE, judged).await;
    assert_eq!(pick(&output, ["stage", "verified"]), json!([1, true]));
    assert!(
        output["warnings"][0]
            .as_str()
            .unwrap()
            .contains("no such model")
    );
}

#[tokio::test(start_paused = true)]
async fn an_earlier_stage_stands_when_the_last_gives_nothing() {
    for last in [Line::refusal("down"), Line::cut_off("The answer")] {
        let rig = Rig::new(Scripted::saying([
            "49".into(),
            "49".into(),
            "48".into(),
            last,
        ]));
        let output = rig.output(CASCADE, two_stages()).await;
        assert_eq!(
            pick(&output, ["answer", "stage", "stop"]),
            json!(["49", 0, "exhausted"])
        );
    }
    let rig = Rig::new(Scripted::saying([Line::refusal("down")]));
    assert_eq!(rig.error(CASCADE, two_stages()).await.0, "upstream_failed");
}

#[tokio::test(start_paused = true)]
async fn one_budget_holds_for_all_the_stages() {
    for (max_calls, calls) in [(3, 3), (1, 1)] {
        let rig = Rig::new(Scripted::saying(["49", "49", "48"]));
        let input = with(two_stages(), "budget", json!({"max_calls": max_calls}));
        let output = rig.output(CASCADE, input).await;
        assert_eq!(pick(&output, ["answer", "stop"]), json!(["49", "budget"]));
        assert_eq!(rig.calls(), calls);
    }
}

#[tokio::test(start_paused = true)]
async fn one_sample_is_a_failover_but_the_survivor_of_several_is_not() {
    let rig = Rig::new(Scripted::saying(["50"]));
    let input = json!({"prompt": "?", "stages": [{"model": "a"}, {"model": "b"}]});
    let output = rig.output(CASCADE, input).await;
    assert_eq!(
        (
            rig.calls(),
            output["warnings"].to_string().contains("failover")
        ),
        (1, true)
    );

    let lines = [
        "49".into(),
        Line::refusal("no"),
        Line::refusal("no"),
        "50".into(),
    ];
    let rig = Rig::new(Scripted::saying(lines));
    assert_eq!(rig.output(CASCADE, two_stages()).await["answer"], "50");
}

#[tokio::test(start_paused = true)]
async fn no_judge_is_paid_for_a_stage_that_is_passed_over() {
    let rig = Rig::new(Scripted::new(|asked| {
        format!("```sql\nSELECT c{} FROM t\n```", asked.index)
    }));
    assert_eq!(rig.output(CASCADE, two_stages()).await["stage"], 1);
    assert_eq!(rig.calls(), 4);
}

#[tokio::test(start_paused = true)]
async fn refusals_of_earlier_stages_do_not_make_the_last_one_s_decline() {
    let rig = Rig::new(Scripted::saying(["49", "48", "47", "I cannot tell."]));
    let output = rig.output(CASCADE, two_stages()).await;
    assert_eq!(
        pick(&output, ["declined", "needs_review"]),
        json!([true, true])
    );
}

#[tokio::test(start_paused = true)]
async fn bad_stages_are_refused_before_any_call() {
    let rig = Rig::configured(Scripted::saying(["50"]), "limits.n = 4");
    for (stages, words) in [
        (json!([]), "stages"),
        (
            json!([{"model": "a", "models": ["b"]}]),
            "stages[0]: give either",
        ),
        (json!([{"models": ["a", " "]}]), "stages[0]: models[1]"),
        (json!([{"n": 3}, {"n": 2}]), "5 samples in all"),
    ] {
        let (_, detail) = rig
            .error(CASCADE, json!({"prompt": "?", "stages": stages}))
            .await;
        assert!(detail.contains(words), "{detail}");
    }
    let routed = with(
        with(two_stages(), "strategy", json!("cascade")),
        "escalate_to",
        json!("x"),
    );
    assert!(
        rig.error("router/solve", routed)
            .await
            .1
            .contains("escalate_to")
    );
    assert_eq!(rig.calls(), 0);
}

#[tokio::test(start_paused = true)]
async fn weights_give_a_chance_and_use_log_probabilities() {
    let solve = async |logprob: f64| {
        let lines = [Line::from("49").with_logprob(logprob), "50".into()];
        let rig = Rig::configured(Scripted::saying(lines), TUNED);
        let output = rig
            .output("router/solve", json!({"prompt": "?", "profile": "tuned"}))
            .await;
        let wants: Vec<bool> = rig
            .model
            .asked()
            .iter()
            .map(|it| it.wants_logprobs())
            .collect();
        (
            pick(&output, ["answer", "stage", "chance", "needs_review"]),
            wants,
        )
    };
    // The chances are 1 / (1 + e^-4), and e^2 / (e^2 + e + 1).
    assert_eq!(
        solve(-1e-6).await,
        (json!(["49", 0, 0.982, false]), vec![true])
    );
    assert_eq!(
        solve(-1.0).await,
        (json!(["50", 1, 0.6652, true]), vec![true, false])
    );
}

#[tokio::test(start_paused = true)]
async fn under_weights_an_answer_that_fails_the_verifiers_neither_stops_nor_wins() {
    let lines = [Line::from("49").with_logprob(-1e-6), "50".into()];
    let rig = Rig::configured(Scripted::saying(lines), TUNED);
    let verifiers = json!([{"type": "answer", "expected": 50}]);
    let input = json!({"prompt": "?", "profile": "tuned", "verifiers": verifiers});
    let output = rig.output("router/solve", input).await;
    assert_eq!(pick(&output, ["answer", "verified"]), json!(["50", true]));
}

#[test]
fn weights_that_do_not_match_their_stages_stop_start_up() {
    for (from, to, words) in [
        (
            r#"{ model = "strong" }]"#,
            r#"{ model = "other" }]"#,
            "`other`, which has no weight",
        ),
        (
            r#", { model = "strong" }]"#,
            "]",
            "fitted to calls to cheap, strong",
        ),
        (
            "accept = 0.95",
            "n = 2",
            "the stages call cheap, cheap, strong",
        ),
        ("slope = 1", "slope = 0", "not above 0"),
        ("base = 0, ", "", "base"),
    ] {
        let home = TempDir::new().unwrap();
        let settings = settings_in(&home, &TUNED.replace(from, to));
        let detail = App::new(&settings).err().unwrap().detail;
        assert!(
            detail.contains("profiles.tuned") && detail.contains(words),
            "{detail}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn the_router_takes_a_cascade_when_it_is_given_stages() {
    let rig = Rig::new(Scripted::saying(["50"]));
    let output = rig.output("router/solve", two_stages()).await;
    assert_eq!(pick(&output, ["strategy", "stage"]), json!(["cascade", 0]));
}

#[tokio::test(start_paused = true)]
async fn a_stage_that_is_only_ever_rate_limited_leaves_time_for_the_next() {
    let rig = Rig::new(Scripted::new(|asked| match asked.model_name() {
        "main" => Line::rate_limit(None),
        _ => Line::from("50").after(5000),
    }));
    let stages = json!([{"model": "main"}, {"model": "backup"}]);
    let input = json!({"prompt": "?", "stages": stages, "budget": {"timeout_ms": 15_000}});
    let runs = (0..10).map(async |turn| {
        tokio::time::sleep(std::time::Duration::from_secs(2 * turn)).await;
        assert_eq!(
            rig.output("router/cascade", input.clone()).await["answer"],
            "50"
        );
    });
    futures_util::future::join_all(runs).await;
}
