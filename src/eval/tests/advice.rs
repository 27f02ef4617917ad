//! Tests of what an evaluation recommends, and of how it shows a miss.

use serde_json::json;

use super::fixture::{Fixture, PRICES};
use crate::answer::Kind;
use crate::eval::options::Options;
use crate::eval::recommend::Conclusion;
use crate::testing::{Line, Scripted};

fn priced(questions: usize) -> Fixture {
    let fixture = Fixture::with_questions(questions);
    fixture.configure(PRICES);
    fixture
}

#[tokio::test(start_paused = true)]
async fn a_free_vote_is_cheaper_than_a_paid_call_and_a_change_of_model_is_said() {
    let fixture = priced(200);
    let options = || fixture.options(&["bon:n=3", "single:model=strong"]);
    let report = fixture
        .run(&Scripted::saying(["7"]), options())
        .await
        .unwrap();
    let advice = report.recommendation;
    assert_eq!(advice.strategy.as_deref(), Some("bon:n=3"));
    assert!(
        advice
            .reason
            .contains("bon:n=3 scored 100.0%, for 3.0 calls and $0.00"),
        "{advice:?}"
    );

    let model = Scripted::new(|asked| {
        if asked.model_name() == "strong" {
            "7"
        } else {
            "3"
        }
    });
    let reason = fixture
        .run(&model, options())
        .await
        .unwrap()
        .recommendation
        .reason;
    assert!(
        reason.starts_with("Use single:model=strong. This changes the model"),
        "{reason}"
    );
}

#[tokio::test(start_paused = true)]
async fn what_did_not_work_is_neither_recommended_nor_a_witness() {
    let fixture = priced(200);
    let strong_is_down = Scripted::new(|asked| match asked.model_name() {
        "strong" => Line::refusal("down"),
        _ => "7".into(),
    });
    for model in [strong_is_down, Scripted::saying(["3"])] {
        let options = fixture.options(&["bon:n=3", "single:model=strong"]);
        let advice = fixture.run(&model, options).await.unwrap().recommendation;
        assert_eq!(
            (advice.conclusion, advice.strategy),
            (Conclusion::NothingToCompare, None)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_miss_shows_its_reply_and_its_cause() {
    let verifiers = json!([{"type": "regex", "pattern": "because"}]);
    let row = |number| json!({"question": format!("Q{number}"), "gold": 7, "kind": "number", "verifiers": verifiers});
    let fixture = Fixture::with_rows((0..5).map(row));
    let model = Scripted::saying([
        "3 <b>".into(),
        "Blue.".into(),
        Line::cut_off("It is"),
        "7".into(),
        Line::refusal("too long"),
    ]);
    let report = fixture
        .run(&model, fixture.options(&["single"]))
        .await
        .unwrap();
    let missed = json!(report.missed);
    let results = missed
        .as_array()
        .unwrap()
        .iter()
        .map(|it| &it["results"][0]);
    assert_eq!(
        json!(
            results
                .map(|it| [&it["cause"], &it["reply"]])
                .collect::<Vec<_>>()
        ),
        json!([
            ["wrong", "3 <b>"],
            ["unreadable", "Blue."],
            ["cut_off", "It is"],
            ["verifier", "7"],
            ["failed", null]
        ])
    );
    let page = report.page().unwrap();
    assert!(
        page.contains("3 &lt;b&gt;")
            && page.contains("Did not pass a verifier: ")
            && page.contains("too long")
    );
}

#[tokio::test(start_paused = true)]
async fn the_recommended_strategy_s_misses_come_first() {
    let fixture = priced(200);
    let model = Scripted::new(|asked| {
        let is_last = asked.text().contains("Question 200?");
        if (asked.model_name() == "strong") == is_last {
            "3"
        } else {
            "7"
        }
    });
    let options = fixture.options(&["single", "single:model=strong"]);
    assert_eq!(
        fixture.run(&model, options).await.unwrap().missed[0].line,
        200
    );
}

#[tokio::test(start_paused = true)]
async fn the_flag_s_kind_applies_to_a_record() {
    let fixture = Fixture::with_questions(1);
    let (model, record) = (Scripted::saying(["7.0"]), fixture.path("record.jsonl"));
    let recording = Options {
        record: Some(record.clone()),
        ..fixture.options(&["single"])
    };
    fixture.run(&model, recording).await.unwrap();
    for (answer_kind, accuracy) in [(None, 1.0), (Some(Kind::Text), 0.0)] {
        let options = Options {
            file: record.clone(),
            is_replay: true,
            answer_kind,
            ..fixture.options(&["single"])
        };
        let report = fixture.run(&model, options).await.unwrap();
        assert_eq!(report.strategies[0].accuracy, accuracy);
    }
}
