//! Keeps a block that only illustrates the solution, such as a signature or a mistake to avoid, from replacing it.

use std::collections::HashSet;

use super::{Block, dedent, definitions, indent, toggles_string};

/// A later definition replaces an earlier one, so a block that redefines a name only to illustrate it is moved to the
/// front. Also says how many were moved.
pub(super) fn asides_first(blocks: impl Iterator<Item = Block>) -> (Vec<String>, usize) {
    let (mut asides, mut others) = (Vec::new(), Vec::new());
    let mut defined = HashSet::new();
    for block in blocks {
        let text = without_stubs(&dedent(&block.text), &defined);
        let comment = text
            .trim_start()
            .lines()
            .next()
            .filter(|line| line.starts_with('#'))
            .unwrap_or("");
        let redefines = definitions(&text).any(|name| defined.contains(name));
        if redefines && (announces_aside(&block.lead) || announces_aside(comment)) {
            asides.push(text);
        } else {
            let assigned = text
                .lines()
                .filter_map(|line| Some(line.split_once(" = ")?.0));
            defined.extend(definitions(&text).chain(assigned).map(String::from));
            others.push(text);
        }
    }
    let count = asides.len();
    asides.append(&mut others);
    (asides, count)
}

/// Whether a line introduces what not to write, or how to call the code. In doubt it does not: "that was wrong" leads
/// to a correction.
fn announces_aside(line: &str) -> bool {
    const LABELS: [&str; 5] = ["wrong", "incorrect", "bad", "buggy", "usage"];
    const PHRASES: &str = "common mistake|common error|common bug|pitfall|wrong way|wrong version|incorrect version|\
                           buggy version|would be wrong|don t do|not do this|avoid this|example usage|how to use";
    const CURES: [&str; 6] = ["fix", "correct", "right", "instead", "avoids", "again"];
    let line = line.to_lowercase();
    let words: Vec<&str> = line
        .split(|c: char| !c.is_alphabetic())
        .filter(|word| !word.is_empty())
        .collect();
    let sentence = words.join(" ");
    (words.first().is_some_and(|word| LABELS.contains(word))
        || PHRASES.split('|').any(|cue| sentence.contains(cue)))
        && !words
            .iter()
            .any(|word| CURES.iter().any(|cure| word.starts_with(cure)))
}

/// Drops the functions that repeat a `defined` name and have no body.
fn without_stubs(block: &str, defined: &HashSet<String>) -> String {
    let mut statements: Vec<Vec<&str>> = Vec::new();
    let (mut in_string, mut decorated) = (false, false);
    for line in block.lines() {
        match statements.last_mut() {
            Some(lines) if in_string || decorated || indent(line) > 0 || line.is_empty() => {
                lines.push(line)
            }
            _ => statements.push(vec![line]),
        }
        in_string ^= toggles_string(line);
        decorated = line.starts_with('@');
    }
    statements.retain(|lines| {
        !(definitions(lines[0]).any(|name| defined.contains(name)) && is_stub(lines))
    });
    statements
        .into_iter()
        .flatten()
        .flat_map(|line| [line, "\n"])
        .collect()
}

fn is_stub(function: &[&str]) -> bool {
    let is_filler = |code: &str| {
        let code = code.split('#').next().unwrap_or("").trim();
        matches!(code, "" | "..." | "pass") || code.starts_with("raise NotImplementedError")
    };
    let after_parameters = function[0]
        .split_once(')')
        .map(|(_, rest)| rest.split_once(':').unwrap_or_default().1);
    let mut in_string = false;
    !function[0].starts_with("class ")
        && after_parameters.is_some_and(is_filler)
        && function[1..].iter().all(|line| {
            let is_docstring = in_string || line.trim_start().starts_with(['"', '\'']);
            in_string ^= toggles_string(line);
            is_docstring || is_filler(line)
        })
}
