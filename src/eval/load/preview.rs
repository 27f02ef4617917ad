//! Shows how the first row was understood, so that a misread file is seen before it is paid for.

use super::row::ParsedRow;
use crate::eval::file::quote_names;
use crate::eval::format::without_middle;
use crate::eval::options::Options;
use crate::eval::question::{AnswerKey, Prompt, transcript};
use crate::llm::Message;
use crate::run::excerpt;

const MAX_ANSWER_CHARS: usize = 200;

pub fn preview(row: &ParsedRow, options: &Options) -> String {
    let question = &row.question;
    let mut sent = question.text.clone();
    if let Some(system) = &options.sampling.system {
        let mut messages = match &question.prompt {
            Prompt::Text(text) => vec![Message::user(text)],
            Prompt::Chat(messages) => messages.clone(),
        };
        Message::prepend_instruction(&mut messages, system.clone());
        sent = transcript(&messages);
    }
    let mut preview = format!("The first question (line {}) is sent as:\n", question.line);
    for line in without_middle(&sent).lines() {
        preview += &format!("  | {line}\n");
    }
    if let Some(labels) = &options.reading.labels {
        let labels = quote_names(labels);
        preview += &format!("Labels, added to the system message unless named: {labels}\n");
    }
    if !question.answer_key.is_empty() {
        preview += &format!("Expected: {}\n", expectation(&question.answer_key));
    }
    let left_out = quote_names(row.left_out.iter().map(|cell| cell.name));
    if !left_out.is_empty() {
        preview += &format!("Columns left out: {left_out}\n");
    }
    preview
}

fn expectation(key: &AnswerKey) -> String {
    let answer = key.shown_gold().filter(|_| !key.accepts_many_solutions());
    let answer = answer.map(|answer| excerpt(&answer, MAX_ANSWER_CHARS).into_owned());
    let types = key.all_verifiers().into_iter();
    let types = quote_names(types.filter_map(|verifier| verifier["type"].as_str()));
    match answer {
        Some(answer) if types.is_empty() || key.rule.is_some() => answer,
        Some(answer) => format!("{answer}, in a reply that passes {types}"),
        None => format!("a reply that passes {types}"),
    }
}
