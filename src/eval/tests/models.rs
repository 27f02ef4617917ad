//! Tests of evaluations on several models, of cascades, and of profiles and processes.

use serde_json::json;

use super::fixture::{Fixture, PRICES, figures, run_with};
use crate::eval::options::Options;
use crate::llm::{LOCAL, Llm};
use crate::testing::{Line, Scripted};

const CASCADE: &str = r#"cascade:stages=[{"model":"cheap","n":2},{"model":"strong"}]"#;

#[tokio::test(start_paused = true)]
async fn one_record_holds_several_models_and_replays_them_apart() {
    let fixture = Fixture::with_questions(2);
    fixture.configure(PRICES);
    let model = Scripted::new(|asked| match (asked.model_name(), asked.call.chat.repeat) {
        // The first of `cheap` comes last, so the record has to leave room for it.
        ("cheap", 0) => Line::from("1").after(500),
        ("cheap", _) => "2".into(),
        ("strong", _) => "7".into(),
        _ => "3".into(),
    });
    let strategies = [
        "single",
        CASCADE,
        "bon:models=strong,cheap",
        "single:model=cheap",
    ];
    let record = fixture.path("record.jsonl");
    let options = Options {
        record: Some(record.clone()),
        ..fixture.options(&strategies)
    };
    let live = fixture.run(&model, options).await.unwrap();
    assert_eq!(
        figures(&live),
        [(0.0, 1.0), (1.0, 3.0), (1.0, 2.0), (0.0, 1.0)]
    );
    assert_eq!(live.spent.calls, 2 * 4);

    let options = Options {
        file: record,
        is_replay: true,
        ..fixture.options(&strategies)
    };
    let replayed = fixture.run(&model, options).await.unwrap();
    assert_eq!(json!(replayed.strategies), json!(live.strategies));
    assert_eq!(json!(replayed.missed)[0]["results"][3]["answer"], "1");
}

#[tokio::test(start_paused = true)]
async fn a_replay_refuses_a_model_that_was_not_recorded() {
    let details = json!([{"model": "cheap"}, {"model": "cheap"}]);
    let row = json!({"question": "?", "gold": 7, "samples": ["7", "7"], "sample_details": details});
    let error = Fixture::with_rows([row])
        .replay(&[CASCADE])
        .await
        .unwrap_err();
    assert!(error.detail.contains("no samples of `strong`"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn a_cascade_fails_over_without_halting_the_evaluation() {
    let fixture = Fixture::with_questions(3);
    let model = Scripted::new(|asked| match asked.model_name() {
        "cheap" => Line::refusal("down"),
        _ => Line::from("7").after(100),
    });
    let report = fixture
        .run(&model, fixture.options(&[CASCADE]))
        .await
        .unwrap();
    assert_eq!(figures(&report), [(1.0, 3.0)]);
}

#[tokio::test]
async fn profiles_and_processes_are_graded_and_no_step_gets_another_s_sample() {
    let fixture = Fixture::with_questions(1);
    fixture.configure(
        r#"
        profiles.careful = { strategy = "bon", n = 2 }
        [processes.again]
        result = "{{ steps.second.text }}"
        steps = [
          { id = "first", call = "bon/best_of_n", args = { prompt = "{{ input.prompt }}", n = 1 }, next = [{ to = "second" }] },
          { id = "second", call = "bon/best_of_n", args = { prompt = "{{ input.prompt }}", n = 1 } },
        ]
        "#,
    );
    let options = fixture.options(&["process:again", "profile:careful"]);
    let report = fixture
        .run(&Scripted::saying(["3", "7"]), options)
        .await
        .unwrap();
    assert_eq!(figures(&report), [(1.0, 2.0), (1.0, 2.0)]);
}

#[tokio::test(start_paused = true)]
async fn a_named_model_is_asked_even_where_the_default_is_the_embedded_one() {
    let fixture = Fixture::with_questions(1);
    fixture.configure(PRICES);
    let (settings, _) = fixture.setup(&Scripted::saying(["unused"]));
    let model = Scripted::saying(["7"]);
    let llm = Llm::with_models(model.clone(), LOCAL, &settings.llm.models).unwrap();
    let options = fixture.options(&["single:model=cheap"]);
    let report = run_with(settings, llm, options);
    assert_eq!(report.await.unwrap().spent.cost_usd, Some(15e-6));
    assert_eq!(model.asked()[0].model_name(), "cheap");
}
