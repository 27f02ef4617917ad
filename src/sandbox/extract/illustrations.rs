//! Recognises code that only illustrates the solution, such as a bare signature or a mistake to
//! avoid, so that it does not replace the solution.

use std::collections::HashSet;

use super::fenced::Block;
use super::syntax::{dedent, definitions, indent, is_function_body, toggles_string};

/// A line that starts with one of these words introduces an illustration.
const LABELS: [&str; 5] = ["wrong", "incorrect", "bad", "buggy", "usage"];
/// So does a line that holds one of these phrases, once its punctuation has become spaces.
const PHRASES: [&str; 14] = [
    "common mistake",
    "common error",
    "common bug",
    "pitfall",
    "wrong way",
    "wrong version",
    "incorrect version",
    "buggy version",
    "would be wrong",
    "don t do",
    "not do this",
    "avoid this",
    "example usage",
    "how to use",
];
/// A word that starts with one of these shows that the line introduces a correction after all.
const CORRECTION_STEMS: [&str; 6] = ["fix", "correct", "right", "instead", "avoids", "again"];

/// The code of each block, in the order of the reply.
#[derive(Default)]
pub struct SortedBlocks {
    /// The blocks that redefine a name or a bare body only to illustrate it.
    pub illustrations: Vec<String>,
    pub others: Vec<String>,
}

pub fn separate_illustrations(blocks: Vec<Block>) -> SortedBlocks {
    let mut sorted = SortedBlocks::default();
    let mut defined = HashSet::new();
    let mut has_body = false;
    for block in blocks {
        let code = without_stubs(&dedent(&block.text), &defined);
        let is_body = is_function_body(&code);
        let is_illustration = (redefines(&code, &defined) || (is_body && has_body))
            && (introduces_illustration(&block.introduction)
                || opening_comment(&code).is_some_and(introduces_illustration));
        if is_illustration {
            sorted.illustrations.push(code);
        } else {
            defined.extend(definitions(&code).map(String::from));
            defined.extend(assigned_names(&code).map(String::from));
            has_body |= is_body;
            sorted.others.push(code);
        }
    }
    sorted
}

fn redefines(code: &str, defined: &HashSet<String>) -> bool {
    definitions(code).any(|name| defined.contains(name))
}

fn assigned_names(code: &str) -> impl Iterator<Item = &str> {
    code.lines()
        .filter_map(|line| line.split_once(" = "))
        .map(|(name, _)| name)
}

fn opening_comment(code: &str) -> Option<&str> {
    let first_line = code.trim_start().lines().next()?;
    first_line.starts_with('#').then_some(first_line)
}

/// Whether a line introduces what not to write, or how to call the code. When in doubt the answer
/// is no, because a line such as "that was wrong" leads to a correction.
fn introduces_illustration(line: &str) -> bool {
    let line = line.to_lowercase();
    let words: Vec<&str> = line
        .split(|c: char| !c.is_alphabetic())
        .filter(|word| !word.is_empty())
        .collect();
    let sentence = words.join(" ");
    let has_label = words.first().is_some_and(|word| LABELS.contains(word));
    let has_phrase = PHRASES.iter().any(|phrase| sentence.contains(phrase));
    let corrects = words
        .iter()
        .any(|word| CORRECTION_STEMS.iter().any(|stem| word.starts_with(stem)));
    (has_label || has_phrase) && !corrects
}

/// Drops the functions that repeat a `defined` name and have no body.
fn without_stubs(code: &str, defined: &HashSet<String>) -> String {
    let mut kept = String::new();
    for statement in top_level_statements(code) {
        if redefines(statement[0], defined) && is_stub(&statement) {
            continue;
        }
        for line in statement {
            kept.push_str(line);
            kept.push('\n');
        }
    }
    kept
}

/// The lines of each statement. A statement has at least one.
fn top_level_statements(code: &str) -> Vec<Vec<&str>> {
    let mut statements: Vec<Vec<&str>> = Vec::new();
    let mut in_string = false;
    let mut after_decorator = false;
    for line in code.lines() {
        let continues = in_string || after_decorator || indent(line) > 0 || line.is_empty();
        match statements.last_mut() {
            Some(statement) if continues => statement.push(line),
            _ => statements.push(vec![line]),
        }
        in_string ^= toggles_string(line);
        after_decorator = line.starts_with('@');
    }
    statements
}

/// Whether a definition is a function with nothing in it but a docstring and placeholders.
fn is_stub(definition: &[&str]) -> bool {
    let header = definition[0];
    if header.starts_with("class ") {
        return false;
    }
    let Some((_, after_parameters)) = header.split_once(')') else {
        return false;
    };
    if let Some((_, inline_body)) = after_parameters.split_once(':')
        && !is_placeholder(inline_body)
    {
        return false;
    }
    let mut in_string = false;
    for line in &definition[1..] {
        let is_docstring = in_string || line.trim_start().starts_with(['"', '\'']);
        if !is_docstring && !is_placeholder(line) {
            return false;
        }
        in_string ^= toggles_string(line);
    }
    true
}

fn is_placeholder(line: &str) -> bool {
    let code = line.split('#').next().unwrap_or("").trim();
    matches!(code, "" | "..." | "pass") || code.starts_with("raise NotImplementedError")
}
