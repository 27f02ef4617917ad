//! A question file and a scripted model, for tests that run a whole evaluation.

use std::path::PathBuf;
use std::sync::Arc;

use indicatif::ProgressBar;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::config::Settings;
use crate::eval::evaluate::evaluate;
use crate::eval::options::Options;
use crate::eval::report::Report;
use crate::llm::Llm;
use crate::run::Result;
use crate::testing::{Line, Scripted, settings_in};

/// A folder with a question file.
pub struct Fixture(pub TempDir);

impl Fixture {
    pub fn with_rows(rows: impl IntoIterator<Item = Value>) -> Self {
        let fixture = Self(TempDir::new().unwrap());
        std::fs::write(
            fixture.options(&[]).file,
            rows.into_iter()
                .map(|row| format!("{row}\n"))
                .collect::<String>(),
        )
        .unwrap();
        fixture
    }

    /// Questions whose answer is 7.
    pub fn with_questions(count: usize) -> Self {
        Self::with_rows(
            (1..=count).map(|number| json!({"question": format!("Question {number}?"), "gold": 7})),
        )
    }

    pub fn options(&self, strategies: &[&str]) -> Options {
        let strategies = strategies.iter().map(|spec| spec.to_string()).collect();
        Options {
            file: self.0.path().join("questions.jsonl"),
            strategies,
            ..Options::default()
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn configure(&self, toml: &str) {
        std::fs::write(self.path("thinktwice.toml"), toml).unwrap();
    }

    /// The folder's settings, with `model` answering for all their models.
    pub fn setup(&self, model: &Arc<Scripted>) -> (Settings, Llm) {
        let toml = std::fs::read_to_string(self.path("thinktwice.toml")).unwrap_or_default();
        let settings = settings_in(&self.0, &toml);
        let llm = Llm::with_models(model.clone(), "scripted", &settings.llm.models);
        (settings, llm.unwrap())
    }

    pub async fn run(&self, model: &Arc<Scripted>, options: Options) -> Result<Report> {
        let (settings, llm) = self.setup(model);
        run_with(settings, llm, options).await
    }

    pub async fn replay(&self, strategies: &[&str]) -> Result<Report> {
        let model = Scripted::saying(["unused"]);
        let report = self
            .run(
                &model,
                Options {
                    is_replay: true,
                    ..self.options(strategies)
                },
            )
            .await;
        assert!(model.asked().is_empty());
        report
    }
}

/// `cheap` costs a twentieth of `strong`.
pub const PRICES: &str = r#"
provider = "mock"
providers.mock.base_url = "http://127.0.0.1:9/v1"
models.scripted.price = { input = 0, output = 0 }
models.cheap.price = { input = 1, output = 1 }
models.strong.price = { input = 20, output = 20 }
"#;

/// Each strategy's accuracy and mean calls.
pub fn figures(report: &Report) -> Vec<(f64, f64)> {
    report
        .strategies
        .iter()
        .map(|summary| (summary.accuracy, summary.mean_calls))
        .collect()
}

/// Wrong on the first sample of each question, and right on the others. Each takes a second.
pub fn wrong_at_first() -> Arc<Scripted> {
    Scripted::new(|asked| {
        Line::from(if asked.call.chat.candidate == Some(0) {
            "3"
        } else {
            "7"
        })
        .after(1000)
    })
}

/// An evaluation with no progress bar, which nothing interrupts.
pub async fn run_with(settings: Settings, llm: Llm, options: Options) -> Result<Report> {
    let interrupt = std::future::pending();
    evaluate(settings, llm, options, ProgressBar::hidden(), interrupt).await
}
