//! Files that are read in many pieces, and files with no gold answers.

use serde_json::json;
use tempfile::TempDir;

use super::{assert_refused, load_with, read};
use crate::eval::load::load_questions;
use crate::eval::options::{ColumnOptions, KeyUse, Options};

const ROWS: usize = 1500;

/// Long enough for several pieces, with line ends and quotes inside it. Only the last has an accent.
fn question(number: usize) -> String {
    let word = if number == ROWS - 1 { "déjà" } else { "so" };
    format!(
        "Is {number} \"{word}\"?\n{}\nSay.",
        "x".repeat(number % 200)
    )
}

fn table() -> String {
    let row = |number| format!("\"{}\",{number}\n", question(number).replace('"', "\"\""));
    String::from("question,gold\n") + &(0..ROWS).map(row).collect::<String>()
}

#[test]
fn every_form_of_a_long_file_gives_the_same_rows() {
    let objects: Vec<_> = (0..ROWS)
        .map(|it| json!({"question": question(it), "gold": it}))
        .collect();
    let windows = table().replace('\n', "\r\n");
    let forms: [Vec<u8>; 7] = [
        table().into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        encoding_rs::WINDOWS_1252.encode(&windows).0.into(),
        objects
            .iter()
            .map(|it| format!("{it}\n"))
            .collect::<String>()
            .into(),
        objects
            .iter()
            .map(|it| format!("{it:#}\n"))
            .collect::<String>()
            .into(),
        format!("{:#}", json!(objects)).into(),
        format!("{}\n\n", json!({"questions": objects})).into(),
    ];
    let expected: Vec<_> = (0..ROWS).map(|it| [question(it), it.to_string()]).collect();
    for (index, form) in forms.into_iter().enumerate() {
        assert!(read(form) == expected, "form {index}");
    }
}

#[test]
fn lines_keep_their_numbers_across_pieces() {
    let set = load_with("questions.csv", table(), ColumnOptions::default()).unwrap();
    assert_eq!(set.questions[ROWS - 1].line, 3 * ROWS - 1);
    let unclosed = table() + "\"Open,1\n" + &"Next,2\n".repeat(20_000);
    let line = format!("line {}: a quote", 3 * ROWS + 2);
    assert_refused(unclosed, ColumnOptions::default(), &line);
}

#[test]
fn a_header_needs_no_gold_where_none_is_needed() {
    for (content, expected) in [
        ("question\n#1 is late\nWhy?\n", ["#1 is late", "Why?"]),
        (
            "Questions\nExported today\nid,question\n1,A?\n2,B?\n",
            ["A?", "B?"],
        ),
        (
            "type,text,topic\nquestion,A?,answer\nbug,B?,other\n",
            ["A?", "B?"],
        ),
    ] {
        let folder = TempDir::new().unwrap();
        let mut options = Options {
            file: folder.path().join("questions.csv"),
            key_use: KeyUse::Optional,
            ..Options::default()
        };
        std::fs::write(&options.file, content).unwrap();
        let questions = load_questions(&mut options).unwrap().questions;
        let texts: Vec<&str> = questions.iter().map(|it| &*it.text).collect();
        assert_eq!(texts, expected);
    }
}
