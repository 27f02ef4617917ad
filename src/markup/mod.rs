//! Formats what a model wrote: Markdown, LaTeX, code and reasoning.
//!
//! The result is a tree of elements and never a string of HTML, so a page can show it without
//! parsing any. HTML in a reply stays text, and so does whatever is too long or too deep to format.

mod delimiters;
mod formula;
mod markdown;
mod normalise;
#[cfg(test)]
mod tests;
mod tree;
mod unfenced;

pub use self::tree::Node;
use self::unfenced::Piece;
use crate::answer::{reasoning, visible};
use crate::offload::with_stack;

const MAX_FORMATTED_BYTES: usize = 128 << 10;

/// A whole reply, with its reasoning folded away above it.
pub fn format_reply(reply: &str) -> Vec<Node> {
    with_a_deep_stack(reply, reply_to_nodes)
}

/// A final answer or a vote. It may be LaTeX with no delimiters, and `1.` or `#2` is no list or
/// heading there.
pub fn format_answer(answer: &str) -> Vec<Node> {
    with_a_deep_stack(answer, answer_to_nodes)
}

fn with_a_deep_stack(text: &str, to_nodes: fn(&str) -> Vec<Node>) -> Vec<Node> {
    match with_stack(formula::STACK_BYTES, || to_nodes(text)) {
        Ok(Ok(nodes)) => nodes,
        _ => as_written(text),
    }
}

fn reply_to_nodes(reply: &str) -> Vec<Node> {
    let mut nodes = Vec::new();
    let reasoning = reasoning(reply);
    if !reasoning.is_empty() {
        let mut folded = vec![Node::with_text("summary", "Reasoning")];
        folded.extend(format_text(&reasoning));
        nodes.push(Node::element("details", folded));
    }
    nodes.extend(format_text(visible(reply)));
    nodes
}

fn answer_to_nodes(answer: &str) -> Vec<Node> {
    if answer.contains('\n') || unfenced::is_code(answer) {
        return format_text(answer);
    }
    if delimiters::is_bare_formula(answer)
        && let Some(formula) = formula::format(answer, formula::Display::Inline)
    {
        return vec![formula];
    }
    match format_text(answer).pop() {
        Some(Node::Element(paragraph)) if paragraph.tag == "p" => paragraph.children,
        _ => vec![Node::Text(answer.into())],
    }
}

fn format_text(text: &str) -> Vec<Node> {
    if text.len() > MAX_FORMATTED_BYTES {
        return as_written(text);
    }
    let mut nodes = Vec::new();
    for piece in unfenced::split(text) {
        nodes.extend(match piece {
            Piece::Prose(prose) => markdown::format(prose).unwrap_or_else(|| as_written(prose)),
            Piece::Code(code) => as_written(code),
        });
    }
    nodes
}

fn as_written(text: &str) -> Vec<Node> {
    vec![Node::with_text("pre", text)]
}
