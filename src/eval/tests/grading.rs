//! What counts as a right reply, live and in a replay of the record.

use serde_json::{Value, json};

use super::fixture::Fixture;
use crate::eval::options::Options;
use crate::eval::reading::ReadingOptions;
use crate::eval::report::Report;
use crate::testing::Scripted;

/// The accuracy of one call that gives `reply`. A replay must agree, and a rerun must cost nothing.
async fn accuracy(row: &Value, reply: &str) -> f64 {
    let fixture = Fixture::with_rows([row.clone()]);
    let record = fixture.0.path().join("record.jsonl");
    let model = Scripted::saying([reply]);
    let mut accuracies = Vec::new();
    for is_replay in [false, false, true] {
        let mut options = Options {
            is_replay,
            ..fixture.options(&["single"])
        };
        if is_replay {
            options.file = record.clone();
        } else {
            options.record = Some(record.clone());
        }
        accuracies.push(fixture.run(&model, options).await.unwrap().strategies[0].accuracy);
    }
    assert_eq!(model.asked().len(), 1, "{row}");
    assert_eq!(accuracies, [accuracies[0]; 3], "{row}");
    accuracies[0]
}

#[tokio::test]
async fn every_form_of_gold_answer_tells_right_from_wrong() {
    let options = json!({"question": "Sides of a cube?", "choices": ["4", "6", "8"], "gold": "B"});
    let chat =
        json!([{"role": "system", "content": "Count."}, {"role": "user", "content": "Eyes?"}]);
    for (row, right, wrong) in [
        (
            options.clone(),
            "The answer is B.",
            "I count 6.\nThe answer is C.",
        ),
        (options, "6", "8"),
        (json!({"question": "Wet?", "gold": true}), "Yes.", "No."),
        (
            json!({"question": "Where?", "gold": ["UK", "Britain"]}),
            "Britain",
            "France",
        ),
        (
            json!({"question": "Where?", "gold": "icontains: st. malo"}),
            "In St. Malo, I think",
            "Sty Malo",
        ),
        (
            json!({"question": "Which?", "gold": "contains-all: tin, zinc"}),
            "zinc and tin",
            "tin",
        ),
        (json!({"input": chat, "ideal": "2"}), "2", "3"),
    ] {
        assert_eq!(accuracy(&row, right).await, 1.0, "{row}");
        assert_eq!(accuracy(&row, wrong).await, 0.0, "{row}");
    }
}

async fn replay(rows: Vec<Value>, strategies: &[&str], reading: Value) -> Report {
    let fixture = Fixture::with_rows(rows);
    let options = Options {
        is_replay: true,
        reading: serde_json::from_value(reading).unwrap(),
        ..fixture.options(strategies)
    };
    fixture
        .run(&Scripted::saying(["unused"]), options)
        .await
        .unwrap()
}

#[tokio::test]
async fn labels_give_a_confusion_table_and_doubt_goes_to_review() {
    let row = |gold, samples: [&str; 3]| json!({"question": "?", "gold": gold, "samples": samples});
    let rows = vec![
        row("Spam", ["spam", "**Spam**", "Label: spam"]),
        row("spam", ["<ham>", "<ham>", "spam"]),
        row("<ham>", ["Hmm", "Hmm", "Hmm"]),
        row("<ham>", ["<ham>", "<ham>", "<ham>"]),
    ];
    let report = replay(rows, &["bon:n=3"], json!({"labels": ["spam", "<ham>"]})).await;
    let vote = &json!(report)["strategies"][0];
    assert_eq!(
        vote["confusion"]["counts"],
        json!([[1.0, 1.0, 0.0], [0.0, 1.0, 1.0]])
    );
    let strictest = json!({"review_below": 1.0, "share_reviewed": 0.5, "accuracy_of_rest": 1.0});
    assert_eq!(
        (&vote["accuracy"], &vote["by_review"][4]),
        (&json!(0.5), &strictest)
    );
    assert!(
        report.table().contains("Gold   spam  <ham>  (none)"),
        "{}",
        report.table()
    );
    let page = report.page().unwrap();
    assert!(page.contains("<td>&lt;ham&gt;</td>") && !page.contains("<ham>"));
}

#[tokio::test]
async fn fields_are_graded_exactly_unless_ignored() {
    let gold = json!({"town": "Nice", "note": "a", "stops": [{"at": 1}, {"at": 2}]});
    let row = |reply: Value| json!({"question": "?", "gold": gold, "samples": [reply.to_string()]});
    let rows = vec![
        row(json!({"town": "Nice", "note": "b", "stops": [{"at": 1.0}, {"at": 2}]})),
        row(json!({"town": "NICE", "note": "b", "stops": [{"at": 1}, {"at": 3}], "more": 0})),
    ];
    let report = replay(
        rows.clone(),
        &["single"],
        json!({"ignore_fields": ["/note"]}),
    )
    .await;
    let fields = json!({
        "/stops/*/at": {"values": 4.0, "accuracy": 0.75},
        "/town": {"values": 2.0, "accuracy": 0.5},
    });
    let by_field = report.strategies[0].by_field.as_ref().unwrap();
    assert_eq!((json!(by_field.fields), by_field.with_extra), (fields, 0.5));
    assert!((by_field.accuracy - 2.0 / 3.0).abs() < 1e-9);
    assert_eq!(report.strategies[0].accuracy, 0.5);
    for (reading, accuracy) in [(json!({}), 0.0), (json!({"answer_path": "/stops/0"}), 1.0)] {
        let report = replay(rows.clone(), &["single"], reading).await;
        assert_eq!(report.strategies[0].accuracy, accuracy);
    }
}

#[tokio::test]
async fn a_record_remembers_how_replies_are_read_and_a_gold_answer_must_be_a_label() {
    let fixture = Fixture::with_rows([json!({"question": "?", "gold": "low"})]);
    let model = Scripted::saying([r#"{"was": "high", "risk": "low"}"#]);
    let file = fixture.0.path().join("record.jsonl");
    let live = |labels: [&str; 2]| Options {
        record: Some(file.clone()),
        reading: ReadingOptions {
            labels: Some(labels.map(String::from).into()),
            answer_path: Some("/risk".into()),
            ..ReadingOptions::default()
        },
        ..fixture.options(&["single"])
    };
    let error = fixture
        .run(&model, live(["high", "none"]))
        .await
        .unwrap_err();
    assert!(
        error.detail.contains("line 1") && model.asked().is_empty(),
        "{error}"
    );
    fixture.run(&model, live(["high", "low"])).await.unwrap();
    let error = fixture.run(&model, live(["mid", "low"])).await.unwrap_err();
    assert!(error.detail.contains("were drawn with"), "{error}");

    let replay = Options {
        file: file.clone(),
        is_replay: true,
        ..fixture.options(&["single"])
    };
    assert_eq!(
        fixture.run(&model, replay).await.unwrap().strategies[0].accuracy,
        1.0
    );
}

#[tokio::test]
async fn a_replay_holds_a_plain_vote_where_a_model_would_group_the_samples() {
    let samples = ["Lisbon", "Porto", "Faro", "Porto", "Braga"];
    let rows = vec![json!({"question": "Which town?", "gold": "Porto", "samples": samples})];
    let report = replay(rows, &["bon:n=5"], json!({})).await;
    let vote = &report.strategies[0];
    assert_eq!((vote.accuracy, vote.mean_calls), (1.0, 5.0));
    assert_eq!((vote.ungrouped, vote.cut_short), (1, 0));
    assert!(report.notes[0].contains("a plain vote stood in"));
}

#[tokio::test]
async fn samples_are_not_shared_when_the_labels_go_in_another_field() {
    for (labels, calls) in [(None, 2), (Some(vec!["low".to_owned()]), 4)] {
        let fixture = Fixture::with_rows([json!({"question": "?", "gold": "low"})]);
        let model = Scripted::saying([r#"{"risk": "low"}"#]);
        let mut options = fixture.options(&["bon:n=2", "bon:n=2,answer_path=/risk"]);
        options.reading.labels = labels;
        fixture.run(&model, options).await.unwrap();
        assert_eq!(model.asked().len(), calls);
    }
}
