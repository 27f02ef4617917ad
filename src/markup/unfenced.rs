//! Finds the code and the JSON that a model wrote without a fence, which Markdown would garble.

use serde::de::IgnoredAny;

use crate::ballot::is_bare_code;

/// Code is known by how it opens, so no more than this is looked at.
const OPENING_BYTES: usize = 2000;

pub enum Piece<'a> {
    Prose(&'a str),
    Code(&'a str),
}

/// Whether the text opens as a program, a query or JSON does.
pub fn is_code(text: &str) -> bool {
    let opening = &text[..text.floor_char_boundary(OPENING_BYTES)];
    let is_object = opening
        .strip_prefix('{')
        .is_some_and(|rest| rest.trim_start().starts_with('"'));
    let is_list = text.starts_with('[') && serde_json::from_str::<IgnoredAny>(text).is_ok();
    is_object || is_list || is_bare_code(opening)
}

/// Code begins at a paragraph or after a colon. It ends at the next paragraph that is neither code
/// nor indented.
pub fn split(text: &str) -> Vec<Piece<'_>> {
    // A model that fences its code fences all of it.
    if text.contains("```") && !text.starts_with('{') || text.contains("~~~") {
        return vec![Piece::Prose(text)];
    }
    let mut pieces = Vec::new();
    let (mut piece_start, mut is_in_code, mut at) = (0, false, 0);
    for paragraph in text.split_inclusive("\n\n") {
        let is_continuation = paragraph.starts_with([' ', '\t', '\n', '}', ']']);
        if is_in_code && !is_continuation && code_start(paragraph) != Some(0) {
            pieces.push(Piece::Code(text[piece_start..at].trim_end()));
            (piece_start, is_in_code) = (at, false);
        }
        if !is_in_code && let Some(start) = code_start(paragraph) {
            pieces.push(Piece::Prose(&text[piece_start..at + start]));
            (piece_start, is_in_code) = (at + start, true);
        }
        at += paragraph.len();
    }
    pieces.push(match is_in_code {
        true => Piece::Code(&text[piece_start..]),
        false => Piece::Prose(&text[piece_start..]),
    });
    pieces
}

fn code_start(paragraph: &str) -> Option<usize> {
    let after_lead_in = paragraph.find(":\n").map(|colon| colon + ":\n".len());
    let mut starts = [0].into_iter().chain(after_lead_in);
    starts.find(|&start| is_code(paragraph[start..].trim_end()))
}
