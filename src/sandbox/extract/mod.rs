//! Extracts the Python from a model's reply, and tells the solution from drafts and examples.
//!
//! Everything here is pure, and takes time in proportion to the length of the text.

mod fenced;
mod illustrations;
mod syntax;
mod unfenced;

use std::collections::HashSet;

use fenced::{Block, fenced_blocks};
use illustrations::{SortedBlocks, separate_illustrations};
use syntax::{dedent, definitions, is_name_part};
use unfenced::unfenced_code;

/// The Python of a reply.
#[derive(Default)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Code {
    /// In the order to run them.
    pub blocks: Vec<String>,
    /// The index of the block that must run whole. Only the definitions of the others are used.
    pub solution: usize,
}

/// The tests without the fence or the margin that they were pasted with.
pub fn plain_tests(tests: &str) -> String {
    let tests = tests.trim_start_matches('\u{feff}');
    if !tests.trim_start().starts_with(['`', '~']) {
        return dedent(tests);
    }
    let mut code = String::new();
    for block in fenced_blocks(tests) {
        if block.is_python() || block.language.is_empty() {
            code += &dedent(&block.text);
        }
    }
    if code.is_empty() { tests.into() } else { code }
}

/// Returns `None` if the reply holds no code. The names in `tests` help to choose the solution.
pub fn find_code(reply: &str, tests: &str) -> Option<Code> {
    let reply = after_reasoning(reply);
    let SortedBlocks {
        illustrations,
        mut others,
    } = separate_illustrations(python_blocks(reply));
    if illustrations.is_empty() && others.is_empty() {
        others.push(unfenced_code(reply));
    }
    let solution = choose_solution(&others, tests).map(|index| illustrations.len() + index);
    // A later definition replaces an earlier one, so the illustrations go first.
    let mut blocks = illustrations;
    blocks.append(&mut others);
    if blocks.iter().all(|block| block.trim().is_empty()) {
        return None;
    }
    Some(match solution {
        Some(solution) => Code { blocks, solution },
        None => Code {
            blocks: vec![blocks.join("\n")],
            solution: 0,
        },
    })
}

fn python_blocks(reply: &str) -> Vec<Block> {
    let mut blocks = fenced_blocks(reply);
    let any_is_marked = blocks.iter().any(Block::is_python);
    blocks.retain(|block| {
        if !block.language.is_empty() {
            return block.is_python();
        }
        // Beside a block that is marked as Python, an unmarked one is most often its output.
        !any_is_marked || definitions(&block.text).next().is_some()
    });
    blocks
}

/// The index of the block that defines the most names that the tests use. A block that defines
/// nothing but tests and `main` is never chosen.
fn choose_solution(blocks: &[String], tests: &str) -> Option<usize> {
    let names_in_tests: HashSet<&str> = tests.split(|c| !is_name_part(c)).collect();
    let mut solution = None;
    let mut most_used = 0;
    for (index, block) in blocks.iter().enumerate() {
        let names: Vec<&str> = definitions(block)
            .filter(|name| !name.to_lowercase().starts_with("test") && *name != "main")
            .collect();
        let used = names
            .iter()
            .filter(|&name| names_in_tests.contains(name))
            .count();
        // The last among equals wins, since a correction follows its draft.
        if !names.is_empty() && used >= most_used {
            solution = Some(index);
            most_used = used;
        }
    }
    solution
}

/// The reply without a reasoning model's thinking, whose code is only a draft.
fn after_reasoning(reply: &str) -> &str {
    let reply = reply.trim_start_matches('\u{feff}');
    for (open, close) in [("<think>", "</think>"), ("<thinking>", "</thinking>")] {
        if reply.trim_start().starts_with(open) {
            return reply.split_once(close).map_or("", |(_, answer)| answer);
        }
        // Some chat templates put the opening tag in the prompt.
        if let Some((_, answer)) = reply.split_once(&format!("\n{close}")) {
            return answer;
        }
    }
    reply
}
