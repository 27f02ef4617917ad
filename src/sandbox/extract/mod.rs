//! Extracts the Python from a model's reply, and tells the solution from drafts and examples.
//!
//! Everything here is pure, and takes time in proportion to the length of the text.

mod fenced;
mod illustrations;
mod syntax;
mod unfenced;

use std::collections::HashSet;

use fenced::{Block, fenced_blocks, first_bare_fence};
use illustrations::{SortedBlocks, separate_illustrations};
use syntax::{dedent, definitions, is_function_body, is_name_part};
use unfenced::unfenced_code;

/// The Python of a reply.
#[derive(Default)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Code {
    /// The start of the program, which the question gave. It may be empty.
    pub starter: String,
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
pub fn find_code(reply: &str, starter: &str, tests: &str) -> Option<Code> {
    let reply = after_reasoning(reply);
    let SortedBlocks {
        illustrations,
        mut others,
    } = separate_illustrations(python_blocks(reply));
    if illustrations.is_empty() && others.is_empty() {
        others.push(unfenced_code(reply));
    }
    let starter = starter_code(starter);
    let solution = choose_body(&others, &starter).or_else(|| choose_solution(&others, tests));
    let solution = solution.map(|index| illustrations.len() + index);
    // A later definition replaces an earlier one, so the illustrations go first.
    let mut blocks = illustrations;
    blocks.append(&mut others);
    if blocks.iter().all(|block| block.trim().is_empty()) {
        return None;
    }
    if solution.is_none() {
        blocks = vec![blocks.join("\n")];
    }
    Some(Code {
        starter,
        blocks,
        solution: solution.unwrap_or(0),
    })
}

/// A question may put words around the code that it gives.
fn starter_code(starter: &str) -> String {
    let blocks = python_blocks(starter);
    if blocks.is_empty() {
        return unfenced_code(starter);
    }
    blocks.iter().map(|block| dedent(&block.text)).collect()
}

/// Where a prompt ends in an opening fence, the reply has only the closing one. This puts the
/// opening fence back. It returns None for any other reply.
fn with_opening_fence(reply: &str) -> Option<String> {
    let fence_at = first_bare_fence(reply)?;
    let (before, from_fence) = reply.split_at(fence_at);
    let code = unfenced_code(before);
    let is_body = |line: &str| line.trim_start().starts_with("return ");
    let is_code = defines_something(&code) || code.lines().any(is_body);
    let next_block = fenced_blocks(from_fence).into_iter().next();
    let opens_code = next_block.is_some_and(|block| defines_something(&dedent(&block.text)));
    (is_code && !opens_code).then(|| format!("```python\n{code}\n{from_fence}"))
}

fn defines_something(code: &str) -> bool {
    definitions(code).next().is_some() || code.contains("= lambda")
}

fn python_blocks(reply: &str) -> Vec<Block> {
    let mut blocks = fenced_blocks(with_opening_fence(reply).as_deref().unwrap_or(reply));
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

/// The index of the last block that is a body for the starter's last function. Beside a whole
/// definition of that function, such a block only quotes some of its lines.
fn choose_body(blocks: &[String], starter: &str) -> Option<usize> {
    let function = definitions(starter).last()?;
    let mut names = blocks.iter().flat_map(|block| definitions(block));
    if names.any(|name| name == function) {
        return None;
    }
    blocks.iter().rposition(|block| is_function_body(block))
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
