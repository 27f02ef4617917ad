//! Tests of whole evaluations: shared samples, grading, limits, failures and the report.

use serde_json::json;

use super::fixture::{Fixture, figures, wrong_at_first};
use crate::eval::options::Options;
use crate::run::Budget;
use crate::testing::{Line, Rig, Scripted};

#[tokio::test(start_paused = true)]
async fn samples_are_paid_for_once_and_charged_to_each_strategy() {
    let fixture = Fixture::with_questions(3);
    let model = wrong_at_first();
    let report = fixture
        .run(
            &model,
            fixture.options(&["single", "bon:n=8", "bon:n=8,early_stop=true"]),
        )
        .await
        .unwrap();
    assert_eq!(figures(&report), [(0.875, 1.0), (1.0, 8.0), (1.0, 6.0)]);
    assert_eq!((model.asked().len(), report.spent.calls), (24, 24));
    let costs: Vec<_> = report
        .strategies
        .iter()
        .map(|it| (it.mean_tokens, it.mean_elapsed_ms))
        .collect();
    assert_eq!(
        costs,
        [
            (15.0, Some(1000.0)),
            (120.0, Some(1000.0)),
            (90.0, Some(2000.0))
        ]
    );
    assert_eq!(report.strategies[1].gain.unwrap().mean, 0.125);
}

#[tokio::test(start_paused = true)]
async fn other_sampling_settings_and_later_attempts_get_fresh_samples() {
    let fixture = Fixture::with_rows([
        json!({"question": "Q?", "gold": 7, "verifiers": [{"type": "regex", "pattern": "7"}]}),
    ]);
    let model = wrong_at_first();
    let strategies = [
        "bon:n=2",
        "bon:n=2,temperature=0.2",
        "reflexion:reflect=false",
    ];
    let report = fixture
        .run(&model, fixture.options(&strategies))
        .await
        .unwrap();
    assert_eq!(figures(&report), [(1.0, 2.0); 3]);
    assert_eq!(model.asked().len(), 2 + 2 + 1);
}

#[tokio::test]
async fn strategies_never_see_the_key() {
    let right = json!([{"type": "answer", "expected": 4242}]);
    let secret = json!([{"type": "regex", "pattern": "4242"}]);
    let samples = json!(["1", "1", "4242"]);
    let fixture = Fixture::with_rows([
        json!({"question": "A?", "gold": 4242, "samples": samples}),
        json!({"question": "B?", "verifiers": right, "samples": samples}),
        json!({"question": "C?", "hidden_verifiers": secret, "samples": samples}),
        json!({"question": "D?", "verifiers": secret, "samples": samples}),
    ]);
    let report = fixture.replay(&["bon:n=3"]).await.unwrap();
    assert_eq!(
        report.strategies[0].missed,
        [1, 2, 3],
        "only the last row's verifier may pick the winner"
    );
    assert!(
        report.notes[0].starts_with("On 1 questions the strategies were given the very verifiers")
    );

    let model = Scripted::saying(["1"]);
    let options = Options {
        hides_verifiers: true,
        ..fixture.options(&["reflexion", "refine", "auto"])
    };
    assert_eq!(
        fixture.run(&model, options).await.unwrap().strategies[0].accuracy,
        0.0
    );
    assert!(
        model
            .asked()
            .iter()
            .all(|asked| !asked.text().contains("4242"))
    );
}

#[tokio::test]
async fn replay_keeps_each_rows_samples_and_never_wraps_around() {
    let row = |samples: &[&str]| json!({"question": "Same?", "gold": 7, "samples": samples});
    let fixture = Fixture::with_rows([row(&["3", "7", "7"]), row(&["3", "3"])]);
    let report = fixture.replay(&["single", "bon:n=3"]).await.unwrap();
    assert_eq!(figures(&report), [(0.25, 1.0), (0.5, 2.5)]);
    assert!(
        report.notes[0].contains("more samples than were recorded, or a judge, on 1 of 2"),
        "{:?}",
        report.notes
    );
    for (strategy, cause) in [
        ("bon:n=4", "no question has more than 3"),
        ("reflexion", "needs fresh calls"),
        ("bon:select=judge", "needs fresh calls"),
        ("single:temperature=0", "temperature=0 needs fresh samples"),
    ] {
        assert!(
            fixture
                .replay(&[strategy])
                .await
                .unwrap_err()
                .detail
                .contains(cause),
            "{strategy}"
        );
    }
}

#[tokio::test]
async fn bad_strategies_and_verifiers_are_refused_before_any_call() {
    let fixture = Fixture::with_questions(2);
    let model = wrong_at_first();
    for (strategy, cause) in [
        ("best", "must be one of single, bon"),
        ("bon:8", "name=value"),
        ("bon:n=0", "n: 0 is less than"),
        ("bon:m=2", "unknown field `m`"),
        (
            "bon:answer_pattern=(a),(b)",
            "exactly one group around the answer, not 2",
        ),
        ("auto:namespace=x", "would carry lessons"),
    ] {
        let error = fixture
            .run(&model, fixture.options(&["single", strategy]))
            .await
            .unwrap_err()
            .detail;
        assert!(error.contains(cause), "{error}");
    }
    let broken = json!({"question": "B?", "verifiers": [{"type": "regex", "pattern": "("}]});
    let fixture = Fixture::with_rows([json!({"question": "A?", "gold": 1}), broken]);
    assert!(
        fixture
            .run(&model, fixture.options(&[]))
            .await
            .unwrap_err()
            .detail
            .contains("line 2: verifiers[0]: pattern")
    );
    assert!(model.asked().is_empty());
}

#[tokio::test(start_paused = true)]
async fn the_total_budget_holds_and_unfinished_questions_are_left_out() {
    let fixture = Fixture::with_questions(20);
    let model = wrong_at_first();
    let budget = Budget {
        max_calls: Some(10),
        ..Budget::default()
    };
    let report = fixture
        .run(
            &model,
            Options {
                budget,
                ..fixture.options(&["bon:n=4"])
            },
        )
        .await
        .unwrap();
    assert_eq!(
        (model.asked().len(), report.questions, figures(&report)),
        (10, 2, vec![(1.0, 4.0)])
    );
    assert!(
        report.notes[0].starts_with("Stopped after 2 of 20 questions") && report.failure.is_none()
    );
}

#[tokio::test(start_paused = true)]
async fn failed_samples_are_paid_for_and_count_against_one_call() {
    let fixture = Fixture::with_questions(4);
    let flaky = Scripted::new(|asked| {
        if asked.call.chat.candidate == Some(1) {
            Line::refusal("no")
        } else {
            "7".into()
        }
    });
    let report = fixture
        .run(&flaky, fixture.options(&["single", "bon:n=4"]))
        .await
        .unwrap();
    assert_eq!(
        (figures(&report), flaky.asked().len()),
        (vec![(0.75, 1.0), (1.0, 4.0)], 16)
    );
}

#[tokio::test(start_paused = true)]
async fn a_failed_run_is_reported_and_a_dead_provider_stops_everything() {
    let fixture = Fixture::with_questions(100);
    let picky = Scripted::new(|asked| {
        if asked.text().contains("n 2?") {
            Line::refusal("too long")
        } else {
            "7".into()
        }
    });
    let report = fixture
        .run(&picky, fixture.options(&["single"]))
        .await
        .unwrap();
    assert_eq!(
        (report.strategies[0].failed, report.strategies[0].accuracy),
        (1, 0.99)
    );
    assert!(report.notes[0].ends_with("line 2: too long"));

    let dead = Scripted::saying([Line::refusal("the key was refused")]);
    assert!(
        fixture
            .run(&dead, fixture.options(&["single"]))
            .await
            .unwrap_err()
            .detail
            .contains("the key was refused")
    );
    assert!(dead.asked().len() < 20);

    let dying = Scripted::new(|asked| {
        if asked.index < 30 {
            "7".into()
        } else {
            Line::refusal("out of credit")
        }
    });
    let report = fixture
        .run(&dying, fixture.options(&["single"]))
        .await
        .unwrap();
    assert_eq!((report.questions, report.strategies[0].accuracy), (30, 1.0));
    assert!(
        report
            .failure
            .unwrap()
            .detail
            .contains("30 of 100 questions: out of credit")
    );
}

#[tokio::test]
async fn the_recommended_profile_runs_as_it_was_measured() {
    let samples = ["3", "7", "7", "7", "7", "7", "7", "7"];
    let rows = (0..100).map(|number| {
        json!({"question": format!("{number}?"), "gold": 7, "kind": "number", "samples": samples})
    });
    let strategies = [
        "bon:n=1",
        "bon:n=8,early_stop=true,confidence=0.8",
        "bon:n=8",
    ];
    let report = Fixture::with_rows(rows).replay(&strategies).await.unwrap();
    assert_eq!(
        report.recommendation.strategy.as_deref(),
        Some(strategies[1])
    );

    let rig = Rig::configured(
        Scripted::saying(samples),
        &report.recommendation.profile.unwrap(),
    );
    let output = rig
        .output(
            "router/solve",
            json!({"prompt": "0?", "profile": "recommended"}),
        )
        .await;
    assert_eq!(
        (&output["answer"], rig.calls() as f64),
        (&json!("7"), report.strategies[1].mean_calls)
    );
}

#[tokio::test]
async fn questions_stay_text_on_the_page_and_in_the_terminal() {
    let question = "</td><script>alert(1)</script> {{ 6 * 7 }} \u{1b}[2J";
    let fixture = Fixture::with_rows([
        json!({"id": "<b>", "question": question, "gold": "<i>", "samples": ["1", "2"]}),
    ]);
    let report = fixture.replay(&[]).await.unwrap();
    let page = report.page().unwrap();
    assert!(
        page.contains("&lt;script&gt;alert(1)")
            && page.contains("{{ 6 * 7 }}")
            && page.contains("<svg")
    );
    assert!(
        !["<script", "<b>", "<i>", "NaN"]
            .iter()
            .any(|markup| page.contains(markup))
    );
    assert!(report.table().contains("<script>") && !report.table().contains('\u{1b}'));
}

#[tokio::test]
async fn the_example_file_is_read_whole() {
    let fixture = Fixture::with_questions(0);
    let model = Scripted::saying(["18"]);
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/questions.csv").into();
    let report = fixture
        .run(
            &model,
            Options {
                file,
                ..fixture.options(&["single"])
            },
        )
        .await
        .unwrap();
    assert_eq!((report.questions, report.notes.len()), (24, 0));
}
