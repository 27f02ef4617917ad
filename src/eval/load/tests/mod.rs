//! Question files, from their bytes to the questions that they hold.

mod columns;
mod forms;
mod long_files;
mod workbooks;

use tempfile::TempDir;

use super::{QuestionSet, load_questions};
use crate::eval::options::{ColumnOptions, Options};
use crate::run::Result;

fn load_with(name: &str, content: impl AsRef<[u8]>, columns: ColumnOptions) -> Result<QuestionSet> {
    let folder = TempDir::new().unwrap();
    let mut options = Options {
        file: folder.path().join(name),
        columns,
        ..Options::default()
    };
    std::fs::write(&options.file, content).unwrap();
    load_questions(&mut options)
}

/// Each question's text and gold answer.
fn read_with(content: impl AsRef<[u8]>, columns: ColumnOptions) -> Vec<[String; 2]> {
    let set = load_with("questions", content, columns).unwrap_or_else(|cause| panic!("{cause}"));
    let questions = set.questions.into_iter();
    questions
        .map(|it| [it.text, it.answer_key.shown_gold().unwrap_or_default()])
        .collect()
}

fn read(content: impl AsRef<[u8]>) -> Vec<[String; 2]> {
    read_with(content, ColumnOptions::default())
}

fn golds(content: impl AsRef<[u8]>) -> Vec<String> {
    read(content).into_iter().map(|[_, gold]| gold).collect()
}

fn notes(content: &str) -> String {
    let set = load_with("questions", content, ColumnOptions::default());
    set.unwrap().notes.join(" ")
}

#[track_caller]
fn assert_refused(content: impl AsRef<[u8]>, columns: ColumnOptions, message: &str) {
    let cause = load_with("questions", content, columns).err().unwrap();
    assert!(cause.detail.contains(message), "{cause}");
}
