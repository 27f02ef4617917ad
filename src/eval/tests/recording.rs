//! Tests of recording samples, resuming from them and replaying them.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use super::fixture::{Fixture, figures, wrong_at_first};
use crate::eval::options::{Options, SamplingOptions};
use crate::testing::{Line, Scripted};

impl Fixture {
    fn record(&self) -> PathBuf {
        self.0.path().join("record.jsonl")
    }

    fn recording(&self, strategies: &[&str]) -> Options {
        Options {
            record: Some(self.record()),
            ..self.options(strategies)
        }
    }

    fn recorded_samples(&self) -> Vec<Value> {
        let text = std::fs::read_to_string(self.record()).unwrap();
        text.lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap()["samples"].take())
            .collect()
    }
}

#[tokio::test(start_paused = true)]
async fn a_replay_gives_what_the_recorded_run_gave() {
    let fixture = Fixture::with_questions(3);
    let model = Scripted::new(|asked| {
        if asked.index == 1 {
            Line::cut_off("7")
        } else {
            Line::from("7")
        }
        .after(500)
    });
    let strategies = ["single", "bon:n=3", "bon:n=16,early_stop=true"];
    let live = fixture
        .run(&model, fixture.recording(&strategies))
        .await
        .unwrap();
    let options = Options {
        file: fixture.record(),
        is_replay: true,
        ..fixture.options(&strategies)
    };
    let replayed = fixture.run(&model, options).await.unwrap();
    assert_eq!(json!(replayed.strategies), json!(live.strategies));
    assert_eq!((live.spent.calls, replayed.spent.calls), (13, 0));
}

#[tokio::test(start_paused = true)]
async fn a_killed_run_loses_nothing_and_resumes() {
    let fixture = Fixture::with_questions(2);
    let uneven = Scripted::new(|asked| {
        Line::from("7").after(if asked.call.chat.candidate == Some(0) {
            9000
        } else {
            10
        })
    });
    let killed = tokio::time::timeout(
        Duration::from_secs(1),
        fixture.run(&uneven, fixture.recording(&["bon:n=3"])),
    );
    assert!(killed.await.is_err());
    // Lets the killed run's tasks be dropped, which frees the record.
    tokio::task::yield_now().await;
    let torn =
        std::fs::read_to_string(fixture.record()).unwrap() + r#"{"sample_of":0,"index":0,"te"#;
    std::fs::write(fixture.record(), torn).unwrap();

    let model = wrong_at_first();
    let report = fixture
        .run(&model, fixture.recording(&["bon:n=3"]))
        .await
        .unwrap();
    assert_eq!(
        (model.asked().len(), figures(&report)),
        (2, vec![(1.0, 3.0)])
    );
    assert_eq!(
        fixture.recorded_samples(),
        [json!(["3", "7", "7"]), json!(["3", "7", "7"])]
    );
}

#[tokio::test]
async fn copies_of_a_question_keep_their_own_samples_through_a_shorter_run() {
    let fixture = Fixture::with_rows(vec![json!({"question": "Same?", "gold": 7}); 2]);
    let model = Scripted::saying(["1", "2", "3"]);
    fixture
        .run(&model, fixture.recording(&["single"]))
        .await
        .unwrap();
    fixture
        .run(
            &model,
            Options {
                limit: 1.try_into().ok(),
                ..fixture.recording(&["bon:n=2"])
            },
        )
        .await
        .unwrap();
    assert_eq!(
        fixture.recorded_samples(),
        [json!(["1", "3"]), json!(["2"])]
    );
}

#[tokio::test]
async fn a_record_takes_no_other_samples_and_replaces_no_other_file() {
    let fixture = Fixture::with_questions(1);
    let model = Scripted::saying(["7"]);
    fixture
        .run(&model, fixture.recording(&["single"]))
        .await
        .unwrap();
    let sampling = SamplingOptions {
        temperature: Some(1.0),
        ..SamplingOptions::default()
    };
    let error = fixture
        .run(
            &model,
            Options {
                sampling,
                ..fixture.recording(&["single"])
            },
        )
        .await
        .unwrap_err()
        .detail;
    assert!(
        error.contains(r#"were drawn with {"model":"scripted"}"#),
        "{error}"
    );

    let options = Options {
        record: Some(fixture.options(&[]).file),
        ..fixture.options(&["single"])
    };
    assert!(
        fixture
            .run(&model, options)
            .await
            .unwrap_err()
            .detail
            .contains("was not written by --record")
    );
    assert_eq!(
        (model.asked().len(), fixture.recorded_samples()),
        (1, vec![json!(["7"])])
    );
}

#[tokio::test(start_paused = true)]
async fn two_commands_cannot_record_to_one_file() {
    let (fixture, model) = (Fixture::with_questions(1), wrong_at_first());
    let run = || fixture.run(&model, fixture.recording(&["single"]));
    let (first, second) = tokio::join!(run(), run());
    let error = first.and(second).unwrap_err();
    assert!(
        error.detail.contains("another command is recording"),
        "{error}"
    );
    assert_eq!(fixture.recorded_samples(), [json!(["3"])]);
}

#[tokio::test]
async fn a_record_whose_samples_name_no_model_opens_whole() {
    let fixture = Fixture::with_questions(1);
    let row = json!({
        "question": "Question 1?", "gold": "7", "kind": "auto", "drawn_with": {"model": "scripted"},
        "samples": [null, "2"], "sample_details": [null, {"elapsed_ms": 5}],
    });
    let appended = json!({"sample_of": 0, "index": 3, "text": "4", "details": {}});
    std::fs::write(fixture.record(), format!("{row}\n{appended}\n")).unwrap();
    let model = Scripted::new(|asked| match asked.model_name() {
        "other" => "9".to_owned(),
        _ => (asked.call.chat.repeat + 1).to_string(),
    });
    let options = fixture.recording(&["single:model=other", "bon:n=5"]);
    fixture.run(&model, options).await.unwrap();
    assert_eq!(model.asked().len(), 4);
    assert_eq!(
        fixture.recorded_samples(),
        [json!(["1", "2", "3", "4", "9", "5"])]
    );
}
