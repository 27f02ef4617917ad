//! How each sort of reply is voted on, and what the outcome says of the doubt that is left.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::testing::{Line, Rig, Scripted, paused, seeded};

const BON: &str = "bon/best_of_n";

/// The outcome of best-of-N on `replies`, which repeat, and the text of each call that is no
/// sample. Those calls are answered with `verdict`.
async fn vote_with<L: Into<Line>>(
    replies: impl IntoIterator<Item = L>,
    verdict: &'static str,
    mut input: Value,
) -> (Value, Vec<String>) {
    let replies: Vec<Line> = replies.into_iter().map(Into::into).collect();
    for (name, default) in [("prompt", json!("?")), ("n", json!(replies.len()))] {
        input
            .as_object_mut()
            .unwrap()
            .entry(name)
            .or_insert(default);
    }
    let rig = Rig::new(Scripted::new(move |asked| {
        match asked.call.chat.candidate {
            Some(index) => replies[index % replies.len()].clone(),
            None => verdict.into(),
        }
    }));
    let outcome = rig.output(BON, input).await;
    let mut side_calls = rig.model.asked();
    side_calls.retain(|asked| asked.call.chat.candidate.is_none());
    (
        outcome,
        side_calls.iter().map(|asked| asked.text()).collect(),
    )
}

/// A vote that must make no call but its samples.
async fn vote<L: Into<Line>>(replies: impl IntoIterator<Item = L>, input: Value) -> Value {
    let (outcome, side_calls) = vote_with(replies, "", input).await;
    assert_eq!(side_calls, [""; 0]);
    outcome
}

#[track_caller]
fn assert_has(outcome: &Value, expected: Value) {
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(&outcome[name], value, "{name} of {outcome}");
    }
}

fn samples_in(outcome: &Value) -> usize {
    outcome["candidates"].as_array().unwrap().len()
}

fn booking(guest: &str, nights: u32, wording: u32) -> String {
    let remark = format!(
        "The guest would like a quiet room far from the lift if there is one, take {wording}."
    );
    json!({"guest": guest, "nights": nights, "remark": remark}).to_string()
}

#[tokio::test(start_paused = true)]
async fn the_model_is_told_the_labels_only_when_the_messages_lack_one() {
    for (prompt, roles) in [("Is it ripe or not ripe?", 1), ("Is it not ripe?", 2)] {
        let rig = Rig::new(Scripted::saying(["RIPE!"]));
        let input = json!({"prompt": prompt, "labels": ["Ripe", "not ripe"], "n": 1});
        assert_eq!(rig.output(BON, input).await["answer"], "Ripe");
        assert_eq!(rig.model.asked()[0].roles().len(), roles);
    }
}

#[tokio::test(start_paused = true)]
async fn an_object_is_backed_as_far_as_its_weakest_field_that_counts() {
    let replies = [
        booking("Ada", 3, 0),
        booking("Ada", 2, 1),
        booking(" ADA", 2, 2),
        "No JSON.".into(),
    ];
    let outcome = vote(replies.clone(), json!({"answer_kind": "json"})).await;
    assert_has(
        &outcome,
        json!({"text": replies[1], "support": 0.5, "needs_review": true}),
    );
    assert_has(
        &outcome["fields"],
        json!({
            "/guest": {"value": "Ada", "support": 0.75, "alternatives": []},
            "/nights": {"value": 2, "support": 0.5, "alternatives": [{"value": 3, "count": 1}]},
        }),
    );
    assert_eq!(outcome["fields"]["/remark"]["support"], 0.25);
    let ignoring = json!({"answer_kind": "json", "ignore_fields": ["/nights"]});
    assert_eq!(vote(replies, ignoring).await["support"], 0.75);
}

#[tokio::test(start_paused = true)]
async fn adding_fields_does_not_win_and_leaving_one_out_is_no_certainty() {
    let (plain, padded) = (r#"{"a": 1}"#, r#"{"a": 1, "b": 2}"#);
    let outcome = vote([padded, padded, plain, plain, plain], json!({})).await;
    assert_has(
        &outcome,
        json!({"text": plain, "support": 0.6, "warnings": []}),
    );
    let outcome = vote(
        [plain, padded, r#"{"a": 1, "b": 3}"#, r#"{"a": 1, "b": 4}"#],
        json!({}),
    )
    .await;
    assert_has(&outcome, json!({"text": plain, "support": 0.25}));
    assert!(outcome["warnings"][0].to_string().contains("/b"));
}

#[tokio::test(start_paused = true)]
async fn early_stopping_waits_for_every_field_that_counts() {
    for (first_nights, samples) in [(2, 4), (3, 7)] {
        let replies = (0..16).map(|i| booking("Ada", if i == 0 { first_nights } else { 2 }, i));
        let outcome = vote(replies, json!({"early_stop": true})).await;
        assert_eq!(
            (samples_in(&outcome), &outcome["stop"]),
            (samples, &json!("consensus"))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_merge_of_fields_stands_only_if_it_passes_the_verifiers() {
    let replies = [
        r#"{"a":0,"b":1,"c":1}"#,
        r#"{"a":1,"b":0,"c":1}"#,
        r#"{"a":1,"b":1,"c":0}"#,
    ];
    let outcome = vote(replies, json!({"select": "fields"})).await;
    assert_has(
        &outcome,
        json!({"text": r#"{"a":1,"b":1,"c":1}"#, "support": 2.0 / 3.0}),
    );
    assert_eq!(samples_in(&outcome), 3);
    let has_zero = json!([{"type": "regex", "pattern": "0"}]);
    let outcome = vote(replies, json!({"select": "fields", "verifiers": has_zero})).await;
    assert_has(&outcome, json!({"text": replies[0], "verified": true}));
}

#[tokio::test(start_paused = true)]
async fn what_to_do_is_decided_before_the_arguments() {
    let cancel = Line::calling(&[("cancel", r#"{"room": 4}"#)]);
    let find =
        |name: &str| Line::calling(&[("find", &json!({"name": name, "max": 1}).to_string())]);
    let outcome = vote(
        [
            cancel.clone(),
            cancel.clone(),
            find("a"),
            find("b"),
            find("c"),
        ],
        json!({}),
    )
    .await;
    assert_eq!(outcome["tool_calls"][0]["function"]["name"], "find");
    assert_eq!(
        (&outcome["fields"]["/max"]["support"], &outcome["support"]),
        (&json!(0.6), &json!(0.2))
    );

    let replies = [
        cancel,
        "For which night?".into(),
        "What date was it for?".into(),
    ];
    let (outcome, _) = vote_with(replies, "GROUPS: 1 2", json!({})).await;
    assert_has(
        &outcome,
        json!({"text": "For which night?", "tool_calls": null, "support": 2.0 / 3.0}),
    );
}

#[tokio::test(start_paused = true)]
async fn paraphrases_are_grouped_once_and_that_ends_the_sampling() {
    let replies = ["Copper", "Tin", "It is made of the metal tin", "Pure tin"];
    let prompt = format!("Opening. {} Of what?", "é ".repeat(2000));
    let input = json!({"prompt": prompt, "n": 16, "early_stop": true});
    let (outcome, side_calls) = vote_with(replies, "GROUPS: 1; 2 3 4", input).await;
    assert_has(
        &outcome,
        json!({"text": "Tin", "support": 0.75, "needs_review": false}),
    );
    assert_eq!((samples_in(&outcome), side_calls.len()), (4, 1));
    assert!(side_calls[0].contains("Of what?") && !side_calls[0].contains("Opening."));
}

#[tokio::test(start_paused = true)]
async fn without_groups_or_a_judge_the_most_frequent_text_wins() {
    for verdict in ["GROUPS: 1 9", "GROUPS: 1; 2; 3"] {
        let (outcome, side_calls) =
            vote_with(["Zinc", "Tin", "Tin", "Lead"], verdict, json!({})).await;
        assert_has(
            &outcome,
            json!({"text": "Tin", "support": 0.5, "agreement": null}),
        );
        assert_eq!(side_calls.len(), 3);
    }
}

#[tokio::test(start_paused = true)]
async fn programs_vote_when_two_are_alike_and_otherwise_have_no_support() {
    let [drop, keep] = [
        "DELETE FROM rooms WHERE floor = 2",
        "SELECT * FROM rooms WHERE floor = 2",
    ];
    let outcome = vote([drop, keep, keep], json!({})).await;
    assert_has(
        &outcome,
        json!({"text": keep, "answer": null, "support": 2.0 / 3.0}),
    );
    let (outcome, side_calls) = vote_with([drop, keep], "BEST: 1", json!({})).await;
    assert_has(
        &outcome,
        json!({"support": null, "needs_review": false, "votes": []}),
    );
    assert_eq!(side_calls.len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_majority_of_refusals_declines_unless_it_is_an_option_or_a_sample_passes() {
    let replies = [
        "12",
        "I cannot tell.",
        "I cannot tell from the 2019 figures.",
    ];
    let outcome = vote(replies, json!({"answer_kind": "number"})).await;
    assert_has(
        &outcome,
        json!({"text": replies[1], "answer": null, "declined": true, "needs_review": true}),
    );
    let outcome = vote(
        replies,
        json!({"verifiers": [{"type": "answer", "expected": 12}]}),
    )
    .await;
    assert_has(
        &outcome,
        json!({"answer": "12", "declined": false, "needs_review": false}),
    );
    let outcome = vote(
        ["yes", "unknown", "Unknown."],
        json!({"prompt": "Say yes, no or unknown."}),
    )
    .await;
    assert_has(&outcome, json!({"answer": "unknown", "declined": false}));
    let outcome = vote(["I cannot tell."], json!({"n": 16, "early_stop": true})).await;
    assert_eq!(
        (samples_in(&outcome), &outcome["stop"]),
        (4, &json!("completed"))
    );
}

#[tokio::test(start_paused = true)]
async fn a_leader_behind_the_silent_samples_is_no_consensus() {
    let input = json!({"n": 15, "early_stop": true, "answer_kind": "number"});
    let outcome = vote(["12", "Let me see.", "Good question."], input).await;
    assert_has(
        &outcome,
        json!({"stop": "exhausted", "agreement": 1.0, "support": 1.0 / 3.0}),
    );
}

#[tokio::test(start_paused = true)]
async fn review_below_replaces_the_default_line_even_for_a_verified_winner() {
    let is_7 = json!([{"type": "answer", "expected": 7}]);
    for (input, needs_review) in [
        (json!({}), true),
        (json!({"review_below": 0.5}), false),
        (json!({"verifiers": is_7}), false),
        (json!({"verifiers": is_7, "review_below": 0.6}), true),
    ] {
        assert_eq!(vote(["7", "8"], input).await["needs_review"], needs_review);
    }
}

#[tokio::test(start_paused = true)]
async fn votes_that_differ_only_in_their_unit_show_it() {
    let outcome = vote(["3 kg", "3 km", "3 km"], json!({})).await;
    assert_eq!(outcome["support"], 2.0 / 3.0);
    assert_ne!(outcome["votes"][0]["answer"], outcome["votes"][1]["answer"]);
}

#[tokio::test(start_paused = true)]
async fn judge_model_judges_groups_and_scores_but_does_not_reflect() {
    let judged = json!([{"type": "judge", "rubric": "Kind."}]);
    for (function, mut input) in [
        (BON, json!({})),
        (BON, json!({"verifiers": judged})),
        ("tree/search", json!({"branching": 3, "depth": 1})),
        ("reflexion/reflexion", json!({"k": 2})),
    ] {
        (input["prompt"], input["judge_model"]) = (json!("?"), json!("wise"));
        let rig = Rig::new(Scripted::new(|asked| {
            format!("Draft {}", "i".repeat(asked.index + 1))
        }));
        rig.output(function, input).await;
        for asked in rig.model.asked() {
            let is_judging = ["GROUPS:", "BEST:", "VERDICT:", "SCORE:"]
                .iter()
                .any(|cue| asked.text().contains(cue));
            assert_eq!(&*asked.call.model == "wise", is_judging, "{}", asked.text());
        }
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn any_mix_of_replies_gives_a_sound_outcome(
        picks in prop::collection::vec(0..10usize, 1..9),
        select in prop::sample::select(vec!["auto", "vote", "judge", "fields"]),
        early_stop in any::<bool>(),
    ) {
        let kinds: [Line; 10] = [
            "7".into(),
            "Tin".into(),
            "It could well be made of something else".into(),
            "I cannot tell.".into(),
            r#"{"a": 1, "b": []}"#.into(),
            r#"{"a": [2]}"#.into(),
            "SELECT a FROM t".into(),
            Line::cut_off("So"),
            Line::calling(&[("go", r#"{"a": 1}"#)]),
            Line::calling(&[("go", "{"), ("stop", "")]),
        ];
        let replies = picks.iter().map(|pick| kinds[*pick].clone());
        let input = json!({"select": select, "early_stop": early_stop});
        let (outcome, _) = paused().block_on(vote_with(replies, "GROUPS: 1 2", input));
        let votes = outcome["votes"].as_array().unwrap().iter();
        let votes: u64 = votes.map(|vote| vote["count"].as_u64().unwrap()).sum();
        prop_assert!(votes as usize <= samples_in(&outcome));
        let is_weak = outcome["support"].as_f64().is_some_and(|support| support <= 0.5);
        prop_assert_eq!(&outcome["needs_review"], is_weak);
        prop_assert!(outcome["declined"] == false || outcome["answer"].is_null());
    }
}

#[tokio::test(start_paused = true)]
async fn the_winner_is_spelt_as_most_of_its_group_spell_it() {
    let names = ["DE LA TOUR", "de la Tour", "Latour", "de la Tour"];
    let replies = names.map(|name| json!({"name": name}).to_string());
    for input in [
        json!({}),
        json!({"select": "fields"}),
        json!({"answer_path": "/name"}),
    ] {
        let outcome = vote(replies.each_ref().map(String::as_str), input).await;
        assert_has(&outcome, json!({"text": replies[1], "support": 0.75}));
    }
}

#[tokio::test(start_paused = true)]
async fn a_tie_of_yes_and_no_is_settled_by_more_samples() {
    let replies = ["No.", "Yes", "no"].into_iter().chain(["yes"; 13]);
    let outcome = vote(replies, json!({"early_stop": true})).await;
    assert_has(&outcome, json!({"text": "Yes", "stop": "consensus"}));
}

#[tokio::test(start_paused = true)]
async fn a_listed_option_is_an_answer_in_a_sentence_too() {
    let replies = [
        "Yes",
        "The answer is unknown.",
        "Unknown, the text does not say.",
    ];
    let outcome = vote(
        replies,
        json!({"prompt": "Is it open? Say yes, no or unknown."}),
    )
    .await;
    assert_has(&outcome, json!({"answer": "unknown", "declined": false}));
    let outcome = vote(
        replies,
        json!({"prompt": "Is the inn, unknown to guides, open?"}),
    )
    .await;
    assert_eq!(outcome["declined"], true);
}

#[tokio::test(start_paused = true)]
async fn a_tool_call_never_declines() {
    let call = || Line::calling(&[("set_status", r#"{"status": "unknown"}"#)]);
    let outcome = vote([call(), call()], json!({"answer_path": "/status"})).await;
    assert_has(
        &outcome,
        json!({"answer": "unknown", "declined": false, "support": 1.0}),
    );
}
