use std::sync::Arc;

use indicatif::ProgressBar;
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::{BatchOptions, BatchSummary, batch};
use crate::eval::options::{KeyUse, Options};
use crate::eval::tests::fixture::Fixture;
use crate::run::{Budget, Result};
use crate::testing::{Line, Scripted};

/// A folder with an input, and what to do with it.
struct Batch {
    fixture: Fixture,
    output: &'static str,
    spec: &'static str,
    max_calls: Option<u64>,
}

impl Batch {
    fn new(input: impl AsRef<[u8]>, output: &'static str) -> Self {
        let batch = Self {
            fixture: Fixture::with_questions(0),
            output,
            spec: "single",
            max_calls: None,
        };
        batch.write_input(input);
        batch
    }

    fn numbered(count: usize) -> Self {
        let rows: String = (0..count).map(|it| format!("Question {it}?\n")).collect();
        Self::new(format!("question\n{rows}"), "out.jsonl")
    }

    fn write_input(&self, input: impl AsRef<[u8]>) {
        std::fs::write(self.fixture.options(&[]).file, input).unwrap();
    }

    async fn run(&self, model: &Arc<Scripted>) -> Result<BatchSummary> {
        self.run_until(model, std::future::pending()).await
    }

    async fn run_until(
        &self,
        model: &Arc<Scripted>,
        interrupt: impl Future<Output = ()>,
    ) -> Result<BatchSummary> {
        let (settings, llm) = self.fixture.setup(model);
        let options = Options {
            key_use: KeyUse::Ignored,
            budget: Budget {
                max_calls: self.max_calls,
                ..Budget::default()
            },
            ..self.fixture.options(&[])
        };
        let own = BatchOptions {
            spec: self.spec.into(),
            output: self.fixture.path(self.output),
        };
        batch(
            settings,
            llm,
            options,
            own,
            ProgressBar::hidden(),
            interrupt,
        )
        .await
    }

    fn written(&self) -> String {
        std::fs::read_to_string(self.fixture.path(self.output)).unwrap()
    }

    fn column(&self, name: &str) -> Vec<Value> {
        let rows = self.written();
        let rows = rows
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap());
        rows.map(|row| row[name].clone()).collect()
    }
}

/// Answers "Question 12?" with 12.
fn echo() -> Arc<Scripted> {
    Scripted::new(|asked| asked.text().replace(|it: char| !it.is_ascii_digit(), ""))
}

#[tokio::test]
async fn a_table_keeps_its_cells_its_separator_and_its_line_ends() {
    let input = b"Tickets\r\nid;text;note;note\r\n007;\"caf\xe9;\r\n2\"; +33 ;=A1\r\n";
    let batch = Batch::new(input, "out.csv");
    batch.run(&Scripted::saying(["-5"])).await.unwrap();
    assert_eq!(
        batch.written(),
        "\u{feff}id;text;note;note;answer;support;chance;needs_review;thinktwice_text;calls;cost_usd;error\r\n\
         007;\"café;\n2\"; +33 ;=A1;-5;1;;false;-5;1;;\r\n"
    );
}

#[tokio::test]
async fn text_never_becomes_a_formula() {
    let batch = Batch::new(
        r#"{"question": "@what", "=name": -123456789012345678901}"#,
        "out.csv",
    );
    batch
        .run(&Scripted::saying(["=cmd|' /C calc'!A0"]))
        .await
        .unwrap();
    let written = batch.written();
    assert!(
        written.starts_with("question,'=name,")
            && written.contains("\n'@what,-123456789012345678901,"),
        "{written}"
    );
    assert!(
        written.contains(",'=cmd") && !written.contains(",="),
        "{written}"
    );
}

#[tokio::test]
async fn a_json_row_is_kept_as_written() {
    let input =
        "[{\n\"id\": 123456789012345678901234567890,\n\"question\": \"1?\", \"answer\": [1.0]}]";
    let batch = Batch::new(input, "out.jsonl");
    batch.run(&echo()).await.unwrap();
    let start = r#"{"id": 123456789012345678901234567890, "question": "1?", "answer": [1.0],"thinktwice_answer":"1","#;
    assert!(batch.written().starts_with(start), "{}", batch.written());
}

#[tokio::test]
async fn failed_rows_are_marked_and_only_they_are_asked_again() {
    let batch = Batch::new(
        "id,question\n1,Question 1?\n2,\n3,Question 3?\n",
        "out.jsonl",
    );
    let flaky = Scripted::new(|asked| match asked.text().contains('3') {
        true => Line::refusal("overloaded"),
        false => "1".into(),
    });
    assert!(batch.run(&flaky).await.unwrap().failure().is_some());
    let errors = json!(batch.column("error")).to_string();
    assert!(
        errors.starts_with("[null,\"no question") && errors.contains("overloaded"),
        "{errors}"
    );

    let model = echo();
    batch.run(&model).await.unwrap();
    assert_eq!(
        (json!(batch.column("answer")), model.asked().len()),
        (json!(["1", null, "3"]), 1)
    );
}

#[tokio::test]
async fn rows_that_always_fail_do_not_keep_the_others_from_their_turn() {
    let batch = Batch::numbered(120);
    let model = Scripted::new(|asked| match asked.text().contains("Question 119?") {
        true => Line::from("119"),
        false => Line::refusal("filtered"),
    });
    let first = batch.run(&model).await.unwrap();
    assert!(first.stop_cause.is_some() && first.answered == 0);
    batch.run(&model).await.unwrap();
    batch.run(&model).await.unwrap();
    assert_eq!(batch.column("answer")[119], "119");
}

#[tokio::test]
async fn a_budget_stops_it_and_no_sample_is_paid_for_twice() {
    let mut batch = Batch::numbered(20);
    (batch.spec, batch.max_calls) = ("bon:n=3", Some(31));
    let model = echo();
    let stopped = batch.run(&model).await.unwrap();
    assert!(stopped.failure().is_none() && stopped.answered < 11);
    assert_eq!((batch.column("error").len(), model.asked().len()), (20, 31));

    batch.max_calls = None;
    batch.run(&model).await.unwrap();
    let expected: Vec<String> = (0..20).map(|it| it.to_string()).collect();
    assert_eq!(
        (json!(batch.column("answer")), model.asked().len()),
        (json!(expected), 60)
    );
}

#[tokio::test]
async fn an_interrupt_writes_what_there_is() {
    let batch = Batch::numbered(30);
    let reached = Arc::new(Notify::new());
    let signal = reached.clone();
    let model = Scripted::new(move |asked| {
        if asked.index < 20 {
            return Line::from("1");
        }
        if asked.index == 27 {
            signal.notify_one();
        }
        Line::from("1").after(100_000)
    });
    let summary = batch.run_until(&model, reached.notified()).await.unwrap();
    assert_eq!((summary.answered, summary.failure().is_some()), (20, true));
    assert_eq!(batch.column("error").len(), 30);
}

#[tokio::test]
async fn an_answer_follows_its_row_and_its_strategy() {
    let mut batch = Batch::numbered(2);
    let model = echo();
    batch.run(&model).await.unwrap();
    batch.write_input("question\nQuestion 9?\nQuestion 1?\nQuestion 1?\nQuestion 0?\n");
    batch.run(&model).await.unwrap();
    assert_eq!(
        (json!(batch.column("answer")), model.asked().len()),
        (json!(["9", "1", "1", "0"]), 4)
    );
    batch.spec = "bon:n=2";
    batch.run(&model).await.unwrap();
    assert_eq!(json!(batch.column("calls")), json!([2, 2, 2, 2]));
}

#[tokio::test]
async fn no_other_file_and_no_edit_is_lost() {
    let batch = Batch::numbered(1);
    let output = batch.fixture.path(batch.output);
    std::fs::write(&output, "mine").unwrap();
    assert!(
        batch
            .run(&echo())
            .await
            .err()
            .unwrap()
            .detail
            .contains("exists")
    );

    std::fs::remove_file(&output).unwrap();
    for _ in 0..2 {
        assert_eq!(batch.run(&echo()).await.unwrap().backup, None);
    }
    std::fs::write(&output, "reviewed").unwrap();
    let backup = batch.run(&echo()).await.unwrap().backup.unwrap();
    assert_eq!(std::fs::read_to_string(backup).unwrap(), "reviewed");
}

#[tokio::test]
async fn a_broken_file_is_refused_before_any_call() {
    let rows = "{\"question\": \"1?\"}\n".repeat(9000);
    let (batch, model) = (Batch::new(rows + "{oops}\n", "out.csv"), echo());
    let error = batch.run(&model).await.err().unwrap();
    assert!(
        error.detail.contains("line 9001") && model.asked().is_empty(),
        "{error}"
    );
}

#[tokio::test]
async fn a_row_that_lost_its_last_stage_is_marked_and_finished_later() {
    let mut batch = Batch::numbered(1);
    batch.spec = r#"cascade:stages=[{"model":"small","n":3},{"model":"large"}]"#;
    let outage = Scripted::saying(["1".into(), "1".into(), "2".into(), Line::refusal("down")]);
    assert!(batch.run(&outage).await.unwrap().failure().is_some());
    assert_eq!(
        json!([batch.column("answer"), batch.column("needs_review")]),
        json!([["1"], [true]])
    );

    let model = Scripted::saying(["7"]);
    batch.run(&model).await.unwrap();
    assert_eq!(
        (json!(batch.column("answer")), model.asked().len()),
        (json!(["7"]), 1)
    );
}

#[tokio::test]
async fn a_new_threshold_is_free_but_another_model_is_asked_anew() {
    let mut batch = Batch::numbered(1);
    batch.spec = "profile:mine";
    let model = Scripted::new(|asked| if asked.index % 3 == 0 { "1" } else { "2" });
    for (least, name, needs_review, calls) in [
        (0.5, "a", false, 3),
        (0.9, "a", true, 3),
        (0.9, "b", true, 6),
    ] {
        batch.fixture.configure(&format!(
            "profiles.mine = {{ strategy = 'bon', n = 3, model = '{name}', review_below = {least} }}"
        ));
        batch.run(&model).await.unwrap();
        assert_eq!(
            (batch.column("needs_review"), model.asked().len()),
            (vec![json!(needs_review)], calls)
        );
    }
}

#[tokio::test]
async fn an_input_that_shrinks_meanwhile_leaves_the_output_alone() {
    let batch = Batch::numbered(2);
    let input = batch.fixture.options(&[]).file;
    let model = Scripted::new(move |_| {
        std::fs::write(&input, "question\n").unwrap();
        "1"
    });
    assert!(
        batch
            .run(&model)
            .await
            .err()
            .unwrap()
            .detail
            .contains("changed while")
    );
    assert!(!batch.fixture.path(batch.output).exists());
}
