use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Desk, figures, slow_starter};
use crate::eval::{Drawing, Options};
use crate::testing::{Line, Scripted};

impl Desk {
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
    let desk = Desk::of(3);
    let model = Scripted::new(|asked| {
        if asked.index == 1 {
            Line::cut_off("7")
        } else {
            Line::from("7")
        }
        .after(500)
    });
    let strategies = ["single", "bon:n=3", "bon:n=16,early_stop=true"];
    let live = desk.run(&model, desk.recording(&strategies)).await.unwrap();
    let options = Options {
        file: desk.record(),
        is_replay: true,
        ..desk.options(&strategies)
    };
    let replayed = desk.run(&model, options).await.unwrap();
    assert_eq!(json!(replayed.strategies), json!(live.strategies));
    assert_eq!((live.spent.calls, replayed.spent.calls), (13, 0));
}

#[tokio::test(start_paused = true)]
async fn a_killed_run_loses_nothing_and_resumes() {
    let desk = Desk::of(2);
    let uneven = Scripted::new(|asked| {
        Line::from("7").after(if asked.call.chat.candidate == Some(0) {
            9000
        } else {
            10
        })
    });
    let killed = tokio::time::timeout(
        Duration::from_secs(1),
        desk.run(&uneven, desk.recording(&["bon:n=3"])),
    );
    assert!(killed.await.is_err());
    let torn = std::fs::read_to_string(desk.record()).unwrap() + r#"{"sample_of":0,"index":0,"te"#;
    std::fs::write(desk.record(), torn).unwrap();

    let model = slow_starter();
    let report = desk
        .run(&model, desk.recording(&["bon:n=3"]))
        .await
        .unwrap();
    assert_eq!(
        (model.asked().len(), figures(&report)),
        (2, vec![(1.0, 3.0)])
    );
    assert_eq!(
        desk.recorded_samples(),
        [json!(["3", "7", "7"]), json!(["3", "7", "7"])]
    );
}

#[tokio::test]
async fn copies_of_a_question_keep_their_own_samples_through_a_shorter_run() {
    let desk = Desk::with(vec![json!({"question": "Same?", "gold": 7}); 2]);
    let model = Scripted::saying(["1", "2", "3"]);
    desk.run(&model, desk.recording(&["single"])).await.unwrap();
    desk.run(
        &model,
        Options {
            limit: 1.try_into().ok(),
            ..desk.recording(&["bon:n=2"])
        },
    )
    .await
    .unwrap();
    assert_eq!(desk.recorded_samples(), [json!(["1", "3"]), json!(["2"])]);
}

#[tokio::test]
async fn a_record_takes_no_other_samples_and_replaces_no_other_file() {
    let (desk, model) = (Desk::of(1), Scripted::saying(["7"]));
    desk.run(&model, desk.recording(&["single"])).await.unwrap();
    let drawing = Drawing {
        temperature: Some(1.0),
        ..Drawing::default()
    };
    let error = desk
        .run(
            &model,
            Options {
                drawing,
                ..desk.recording(&["single"])
            },
        )
        .await
        .unwrap_err();
    assert!(
        error.contains(r#"were drawn with {"model":"scripted"}"#),
        "{error}"
    );

    let options = Options {
        record: Some(desk.options(&[]).file),
        ..desk.options(&["single"])
    };
    assert!(
        desk.run(&model, options)
            .await
            .unwrap_err()
            .contains("was not written by --record")
    );
    assert_eq!(
        (model.asked().len(), desk.recorded_samples()),
        (1, vec![json!(["7"])])
    );
}
