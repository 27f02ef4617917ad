use std::sync::Arc;

use indicatif::ProgressBar;
use serde_json::json;

use super::findings::Verdict;
use super::{TuneOptions, TuneReport, tune};
use crate::eval::options::{KeyUse, Options};
use crate::eval::tests::fixture::{Fixture, PRICES};
use crate::run::{Budget, Result};
use crate::testing::{Line, Scripted};

fn tuning() -> TuneOptions {
    TuneOptions {
        models: vec!["cheap".into(), "strong".into()],
        reference: None,
        cost_ratio: 0.5,
        max_error: None,
        samples: 2,
        wants_logprobs: true,
        name: "tuned".into(),
    }
}

fn priced(fixture: Fixture) -> Fixture {
    fixture.configure(PRICES);
    fixture
}

fn live(fixture: &Fixture) -> Options {
    Options {
        key_use: KeyUse::Optional,
        record: Some(fixture.path("record.jsonl")),
        ..fixture.options(&[])
    }
}

async fn run(
    fixture: &Fixture,
    model: &Arc<Scripted>,
    options: Options,
    tuning: TuneOptions,
) -> Result<TuneReport> {
    let (settings, llm) = fixture.setup(model);
    tune(
        settings,
        llm,
        options,
        tuning,
        ProgressBar::hidden(),
        std::future::pending(),
    )
    .await
}

/// `strong` is right. So is `cheap`, apart from one question in five, on which it is unsure too.
fn unsure_when_wrong() -> Arc<Scripted> {
    Scripted::new(|asked| {
        let is_hard = asked.text().contains("0?") || asked.text().contains("5?");
        match asked.model_name() {
            "cheap" if is_hard => Line::from("3").with_logprob(-1.0),
            "cheap" => Line::from("7").with_logprob(-0.001),
            _ => "7".into(),
        }
    })
}

#[tokio::test]
async fn a_tuned_profile_serves_as_it_was_measured() {
    let fixture = priced(Fixture::with_questions(100));
    let (model, mut options) = (unsure_when_wrong(), live(&fixture));
    options.sampling.system = Some("Be brief.\nGive a number.".into());
    let report = run(&fixture, &model, options, tuning()).await.unwrap();
    assert_eq!(
        (report.verdict, report.cascade.accuracy),
        (Verdict::Cascade, 1.0)
    );
    assert!(report.cascade.cost_ratio < 0.31, "{}", report.table());
    assert!(report.page().unwrap().matches("<svg").count() == 3);

    fixture.configure(&format!("{PRICES}{}", report.profile));
    let replay = || Options {
        file: fixture.path("record.jsonl"),
        is_replay: true,
        ..fixture.options(&["profile:tuned"])
    };
    let served = &fixture.run(&model, replay()).await.unwrap().strategies[0];
    assert_eq!(
        (served.accuracy, served.mean_calls),
        (1.0, report.mean_calls)
    );

    let all_recorded = TuneOptions {
        models: Vec::new(),
        ..tuning()
    };
    let replayed = run(&fixture, &model, replay(), all_recorded).await.unwrap();
    assert_eq!(
        (replayed.profile, model.asked().len()),
        (report.profile, 400)
    );
}

#[tokio::test]
async fn without_gold_the_reference_stands_in() {
    let rows = (1..=100).map(|number| json!({"question": format!("Question {number}?")}));
    let fixture = priced(Fixture::with_rows(rows));
    let report = run(&fixture, &unsure_when_wrong(), live(&fixture), tuning())
        .await
        .unwrap();
    assert_eq!((report.has_gold, &*report.reference), (false, "strong"));
    assert_eq!(
        (report.models[0].figures.accuracy, report.cascade.accuracy),
        (0.8, 1.0)
    );
}

#[tokio::test]
async fn a_stopped_run_resumes_and_pays_for_nothing_twice() {
    let fixture = priced(Fixture::with_questions(30));
    let model = unsure_when_wrong();
    let options = Options {
        budget: Budget {
            max_calls: Some(70),
            ..Budget::default()
        },
        ..live(&fixture)
    };
    let partial = run(&fixture, &model, options, tuning()).await.unwrap();
    assert!(
        partial.notes[0].starts_with("Stopped after"),
        "{:?}",
        partial.notes
    );
    let whole = run(&fixture, &model, live(&fixture), tuning())
        .await
        .unwrap();
    assert_eq!(
        (whole.questions, whole.verdict),
        (30, Verdict::TooFewQuestions)
    );
    assert_eq!(model.asked().len(), 120);
}

#[tokio::test]
async fn it_says_when_the_reference_alone_is_best() {
    let fixture = priced(Fixture::with_questions(100));
    let model = Scripted::new(|asked| match asked.model_name() {
        "cheap" => (asked.index + 10).to_string(),
        _ => "7".into(),
    });
    for cost_ratio in [0.5, 2.0] {
        let tuning = TuneOptions {
            cost_ratio,
            ..tuning()
        };
        let report = run(&fixture, &model, live(&fixture), tuning).await.unwrap();
        assert_eq!(report.verdict, Verdict::ReferenceAlone, "{}", report.reason);
    }
}

#[tokio::test]
async fn what_cannot_work_is_refused_before_much_is_spent() {
    let refusal = async |fixture: Fixture, model: &str| {
        let (fixture, scripted) = (
            priced(fixture),
            Scripted::new(|asked| match asked.model_name() {
                "cheap" => Line::refusal("no such model"),
                _ => "7".into(),
            }),
        );
        let tuning = TuneOptions {
            models: vec![model.into(), "scripted".into()],
            ..tuning()
        };
        let error = run(&fixture, &scripted, live(&fixture), tuning)
            .await
            .unwrap_err();
        (error.detail, scripted.asked().len())
    };
    let some_without_gold = [
        json!({"question": "?", "gold": 1}),
        json!({"question": "?"}),
    ];
    for (fixture, model, words, most_calls) in [
        (Fixture::with_questions(4), "strong", "too few questions", 0),
        (Fixture::with_questions(9), "unlisted", "has no price", 0),
        (Fixture::with_questions(9), "scripted", "costs nothing", 0),
        (
            Fixture::with_rows(some_without_gold),
            "strong",
            "line 2: no gold",
            0,
        ),
        (Fixture::with_questions(500), "cheap", "no such model", 80),
    ] {
        let (detail, calls) = refusal(fixture, model).await;
        assert!(
            detail.contains(words) && calls <= most_calls,
            "{detail} {calls}"
        );
    }
}
