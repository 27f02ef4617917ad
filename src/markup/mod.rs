//! Formats what a model wrote: Markdown, LaTeX, code and reasoning.
//!
//! The result is a tree of elements and never a string of HTML, so a page can show it without
//! parsing any. HTML in a reply stays text, and so does whatever is too long or too deep to format.

mod delimiters;
mod formula;
mod markdown;
#[cfg(test)]
mod tests;
mod tree;

use serde::de::IgnoredAny;

pub use self::tree::Node;
use crate::answer::{reasoning, visible};
use crate::ballot::is_bare_code;

const MAX_FORMATTED_BYTES: usize = 128 << 10;

/// A whole reply, with its reasoning folded away above it.
pub fn format_reply(reply: &str) -> Vec<Node> {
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

/// A final answer or a vote. It may be LaTeX with no delimiters, and `1.` or `#2` is no list or
/// heading there.
pub fn format_answer(answer: &str) -> Vec<Node> {
    if answer.contains('\n') || is_code(answer) {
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
    if text.len() <= MAX_FORMATTED_BYTES
        && !is_code(text)
        && let Some(nodes) = markdown::format(text)
    {
        return nodes;
    }
    vec![Node::with_text("pre", text)]
}

fn is_code(text: &str) -> bool {
    let is_json = text.starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(text).is_ok();
    is_json || is_bare_code(text)
}
