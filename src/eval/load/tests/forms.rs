//! Tests of the forms in which people save question files.

use std::io::Write;

use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::testing::seeded;

/// Each question's line, text and gold answer.
fn load(name: &str, content: impl AsRef<[u8]>) -> Result<Vec<(usize, String, String)>> {
    let questions = load_with(name, content, ColumnOptions::default())?.questions;
    Ok(questions
        .into_iter()
        .map(|it| (it.line, it.text, it.answer_key.gold.concat()))
        .collect())
}

#[test]
fn every_saved_form_reads_alike() {
    let clean = "question,gold\n\"Déjà 7, halved; so?\",3.5\nTwice 9?,18\n";
    let french = "Mon test;\r\n;\r\nÉnoncé ; Réponse attendue;\r\n\
                  \"Déjà 7, halved; so?\";3,5;\r\n;;\r\nTwice 9?;18;";
    let tabbed = "Prompt\tAnswer\nDéjà 7, halved; so?\t3.5\nTwice 9?\t18\n";
    let rows = json!([
        {"Problem": "Déjà 7, halved; so?", "target": 3.5},
        {"input": "Twice 9?", "answer": "9+9\n#### 18"},
    ]);
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    zipped.write_all(clean.as_bytes()).unwrap();
    let forms: [(&str, Vec<u8>); 11] = [
        ("clean.csv", clean.into()),
        ("mac.CSV", clean.replace('\n', "\r").into()),
        (
            "padded.csv",
            "\u{feff}sep=,\nGOLD , Question\n3.5, \"Déjà 7, halved; so?\" \n18, Twice 9?\n".into(),
        ),
        (
            "french.csv",
            encoding_rs::WINDOWS_1252.encode(french).0.into(),
        ),
        (
            "unicode.txt",
            format!("\u{feff}{tabbed}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect(),
        ),
        ("clean.csv.gz", zipped.finish().unwrap()),
        (
            "lines.jsonl",
            format!("// mine\n{}\r\n\r\n\u{feff}{}", rows[0], rows[1]).into(),
        ),
        (
            "indented.jsonl",
            format!("{:#}\n{:#}\n", rows[0], rows[1]).into(),
        ),
        ("array.json", format!("{rows:#}").into()),
        (
            "wrapped.json",
            json!({"name": "mine", "questions": rows})
                .to_string()
                .into(),
        ),
        ("pasted.json", format!("```json\n{rows}\n```\n").into()),
    ];
    for (name, content) in forms {
        let read = load(name, content).unwrap_or_else(|cause| panic!("{name}: {cause}"));
        let read: Vec<(&str, &str)> = read
            .iter()
            .map(|(_, text, gold)| (&**text, &**gold))
            .collect();
        assert_eq!(
            read,
            [("Déjà 7, halved; so?", "3.5"), ("Twice 9?", "18")],
            "{name}"
        );
    }
}

#[test]
fn lines_are_counted_through_titles_blanks_and_cells_of_several_lines() {
    let read = load(
        "q.csv",
        "Title\r\n\r\nquestion,gold\r\n\"a\r\nb\",1\r\n\r\n\"Hamlet\" has how many acts?,5\r\n",
    )
    .unwrap();
    assert_eq!(
        read,
        [
            (4, "a\nb".into(), "1".into()),
            (7, "\"Hamlet\" has how many acts?".into(), "5".into())
        ]
    );
}

#[test]
fn the_column_settles_what_a_comma_means() {
    assert_eq!(golds("question;gold\na;1,250\nb;3,5\n"), ["1.250", "3.5"]);
    assert_eq!(golds("question;gold\na;1,250\nb;3.5\n"), ["1,250", "3.5"]);
    assert_eq!(golds("question,gold\na,\"1,250\"\n"), ["1,250"]);
}

#[test]
fn wide_digits_are_digits() {
    assert_eq!(golds("question,gold\na,５0\nb,2²\n"), ["50", "2²"]);
}

#[test]
fn doubts_about_a_file_are_noted() {
    let notes = notes("question,gold,answer,prompt\na,1,,Say a\nb,2\nc,n/a\nd,4\n");
    for note in [
        "`answer` is not used",
        "`prompt` is not sent",
        "\"n/a\" at line 4",
    ] {
        assert!(notes.contains(note), "{notes}");
    }
}

#[test]
fn gold_wins_over_a_models_answer() {
    assert_eq!(golds("question,answer,gold\na,1,2\n"), ["2"]);
}

#[test]
fn what_is_broken_or_ambiguous_is_refused_with_its_line_and_cause() {
    let good = r#"{"question": "a", "gold": 1}"#;
    for (content, message) in [
        (
            "question;gold\na;2\nb;1,250\n".to_owned(),
            "line 3: the answer 1,250 is ambiguous",
        ),
        (
            "question;gold\na;2,5\nb;1.250\n".into(),
            "line 3: the answer 1.250 is ambiguous",
        ),
        (
            "question,gold\na,3,5\n".into(),
            "line 2: 3 cells under a header of 2",
        ),
        (
            "question,gold\n\"a,1\n\"b\",2\n".into(),
            "line 2: a quote opens a cell",
        ),
        (
            "question,gold\na,1\nb,\"2\nc,3\n".into(),
            "line 3: a quote opens a cell",
        ),
        (
            "question,gold\na,#DIV/0!\n".into(),
            "line 2: `gold` is #DIV/0!",
        ),
        (
            "question,gold\na,(5)\n".into(),
            "line 2: the answer (5) may be negative",
        ),
        (
            "question,gold\na,1\nTotal,1\n".into(),
            "line 3: this is a row of totals",
        ),
        (
            "question,gold,Gold\na,1,2\n".into(),
            "line 1: two columns are named `gold`",
        ),
        (
            "question,gold,kind\na,many,number\n".into(),
            "line 2: \"many\": the expected answer cannot be read",
        ),
        (
            "question,gold\na,\n,2\n".into(),
            "line 2: no gold answer: give `gold` or `verifiers`, or name its column with --gold\n  \
             line 3: no question",
        ),
        ("a,1\nb,2\n".into(), "no header names"),
        ("question,gold\n".into(), "holds no questions"),
        ("PK\x03\x04".into(), "is a workbook"),
        (
            format!("{good}\n{{\"question\": \"b\"\n{good}\n"),
            "line 2: not valid JSON",
        ),
        (
            format!("[\n{good},\n]"),
            "line 3: not valid JSON (trailing comma",
        ),
        (format!("[\n{good},\n7]"), "line 3: a row must be an object"),
        (
            format!("{good}\n{}", r#"{"question": "b", "gold": [1, 2]}"#),
            "line 2: the gold answer is a list",
        ),
        (
            r#"{"question": "b", "gold": 123456789012345678901234}"#.into(),
            "line 1: put quotes around",
        ),
    ] {
        let cause = load("questions", &content).unwrap_err().detail;
        assert!(cause.starts_with(message), "{content:?} gave {cause}");
    }
}

#[test]
fn a_title_that_reads_as_a_header_and_a_markdown_rule_are_no_questions() {
    assert_eq!(golds("Questions, answers\n\nquestion,gold\nq,50\n"), ["50"]);
    assert_eq!(
        golds("| question | gold |\n| --- | ---: |\n| q | 50 |\n"),
        ["50"]
    );
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_table_and_json_agree_whatever_the_cells_hold(
        choices in r#"[AB12é'"|;.)\[\] ]{0,12}"#,
        gold in r#"[AB12é'"|;:)\[\] ]{1,4}"#,
    ) {
        let quoted = |cell: &str| format!("\"{}\"", cell.replace('"', "\"\""));
        let table = format!("question,choices,gold\nWhich?,{},{}", quoted(&choices), quoted(&gold));
        let row = json!({"question": "Which?", "choices": choices, "gold": gold});
        let [from_table, from_json] = [table, row.to_string()].map(|content| {
            let (_, text, gold) = load("questions", content).ok()?.pop()?;
            Some((text, gold))
        });
        prop_assert_eq!(from_table, from_json);
    }
}
