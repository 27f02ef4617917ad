//! The markers that each family of models puts around its reasoning.

use super::control;
use crate::answer::text::sentence::starts_with_ignoring_case;

pub const QUOTES: [char; 3] = ['`', '"', '\''];

/// The names of the tags that are written `<name>` and `</name>`. Their case does not count.
const NAMES: [&str; 12] = [
    "think",
    "thinking",
    "thought",
    "thoughts",
    "reasoning",
    "scratchpad",
    "thought_process",
    "chain_of_thought",
    "inner_monologue",
    "seed:think",
    "mm:think",
    "longcat_think",
];
const OPENINGS: [&str; 11] = [
    "<|begin_of_think|>",
    "<|think_start|>",
    "[THINK]",
    "◁think▷",
    "<|channel|>analysis",
    "<|channel>thought",
    "<|begin_of_thought|>",
    "<|START_THINKING|>",
    "<|thinking|>",
    "<|think|>",
    "<|inner_prefix|>",
];
const CLOSINGS: [&str; 11] = [
    "<|end_of_think|>",
    "<|think_end|>",
    "[/THINK]",
    "◁/think▷",
    "<channel|>",
    "<|end_of_thought|>",
    "<|END_THINKING|>",
    "<|/thinking|>",
    "<|/think|>",
    "<|inner_suffix|>",
    "[BEGIN FINAL RESPONSE]",
];
/// The tags that some models put around all that they say after reasoning.
const WRAPPERS: [&str; 4] = ["output", "response", "final", "solution"];
/// A model that goes on after one of these is talking to itself.
const TURN_ENDS: [&str; 5] = [
    "<|im_end|>",
    "<|eot_id|>",
    "<|end|>",
    "<|endoftext|>",
    "<end_of_turn>",
];

/// gpt-oss answers in this channel, after a header that ends with [`MESSAGE`].
const FINAL_CHANNEL: &str = "<|channel|>final";
const MESSAGE: &str = "<|message|>";
const MAX_HEADER_BYTES: usize = 48;
/// What is left of its two channels when a server drops the control tokens.
const BARE_ANALYSIS: &str = "analysis";
const BARE_FINAL: &str = "assistantfinal";

pub struct Tag {
    pub start: usize,
    pub end: usize,
    pub is_closing: bool,
}

/// A quick test that most replies fail.
pub fn may_have_tags(reply: &str) -> bool {
    let has_square_tag = reply.contains(']')
        && ["THINK]", "RESPONSE]", "INST]", "|]"]
            .iter()
            .any(|end| reply.contains(end));
    has_square_tag
        || reply.contains('<')
        || reply.contains('◁')
        || reply.contains(BARE_FINAL)
        || opens_with_bare_channel(reply)
}

/// Whether the reply opens like "analysisWe need", and not like "analysis shows" or "analysisId = 5".
pub fn opens_with_bare_channel(reply: &str) -> bool {
    let reply = reply.trim_start();
    let channel = reply.strip_prefix("assistant").unwrap_or(reply);
    let Some(rest) = channel.strip_prefix(BARE_ANALYSIS) else {
        return false;
    };
    let after_word = rest
        .trim_start_matches(char::is_alphabetic)
        .strip_prefix(' ');
    rest.starts_with(char::is_uppercase)
        && after_word.is_some_and(|next| next.starts_with(char::is_alphanumeric))
}

/// The tags of a reply, in order, apart from those with quotes right around them.
pub fn tags(reply: &str) -> impl Iterator<Item = Tag> {
    let bare_final = reply.rfind(BARE_FINAL);
    let mut last_end = 0;
    reply
        .char_indices()
        .filter(move |(at, c)| matches!(c, '<' | '[' | '◁') || Some(*at) == bare_final)
        .filter_map(move |(start, _)| {
            let tag = tag_at(reply, start).filter(|_| start >= last_end)?;
            last_end = tag.end;
            Some(tag)
        })
}

fn tag_at(reply: &str, start: usize) -> Option<Tag> {
    let (before, text) = reply.split_at(start);
    let closed = after_closing(text);
    let after = closed
        .or_else(|| after_opening(text))
        .or_else(|| after_turn_end(before, text))?;
    if before.ends_with(QUOTES) && after.starts_with(QUOTES) {
        return None;
    }
    Some(Tag {
        start,
        end: reply.len() - after.len(),
        is_closing: closed.is_some(),
    })
}

fn after_opening(text: &str) -> Option<&str> {
    after_name(text, "<", &NAMES).or_else(|| after_any(text, &OPENINGS))
}

/// A token that ends a turn touches the text before it, or leads to another token. Otherwise the
/// reply is talking about it.
fn after_turn_end<'a>(before: &str, text: &'a str) -> Option<&'a str> {
    let rest = after_any(text, &TURN_ENDS)?;
    let touches = before.ends_with(|c: char| c.is_alphanumeric() || ".!?*}".contains(c));
    (touches || control::strip_first(rest.trim_start()).is_some()).then_some(rest)
}

/// The inside of a reply that is all in one `<output>` or the like. Any other reply is unchanged.
pub fn unwrapped(reply: &str) -> &str {
    let Some(body) = after_name(reply, "<", &WRAPPERS) else {
        return reply;
    };
    match body.find("</").map(|end| body.split_at(end)) {
        Some((inside, end)) if after_name(end, "</", &WRAPPERS) == Some("") => inside.trim(),
        _ => reply,
    }
}

fn after_closing(text: &str) -> Option<&str> {
    if let Some(header) = text.strip_prefix(FINAL_CHANNEL) {
        let length = header[..header.floor_char_boundary(MAX_HEADER_BYTES)].find(MESSAGE);
        return Some(&header[length.map_or(0, |length| length + MESSAGE.len())..]);
    }
    after_name(text, "</", &NAMES)
        .or_else(|| after_any(text, &CLOSINGS))
        .or_else(|| text.strip_prefix(BARE_FINAL))
}

fn after_name<'a>(text: &'a str, bracket: &str, names: &[&str]) -> Option<&'a str> {
    let rest = text.strip_prefix(bracket)?;
    let mut names = names
        .iter()
        .filter(|name| starts_with_ignoring_case(rest, name));
    names.find_map(|name| rest[name.len()..].strip_prefix('>'))
}

fn after_any<'a>(text: &'a str, markers: &[&str]) -> Option<&'a str> {
    markers.iter().find_map(|marker| text.strip_prefix(marker))
}
