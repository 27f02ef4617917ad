//! Separates a model's reasoning from what it says. Nothing inside a reasoning block is ever taken
//! for an answer, and a tag inside a code fence or a string is only text.

use super::control;
use super::tag::{QUOTES, Tag, may_have_tags, opens_with_bare_channel, tags};

/// How far after a tag the string that holds it may end.
const MAX_STRING_BYTES: usize = 200;

/// The reply without its reasoning, and without control tokens at either end.
///
/// That is what follows the last closing tag, up to any tag that never closes. A closing tag needs
/// no opening one, which a chat template may have swallowed. When nothing but reasoning follows the
/// answer, it is what precedes that reasoning.
pub fn visible(reply: &str) -> &str {
    if !may_have_tags(reply) {
        return reply.trim();
    }
    let mut scanner = Scanner::new(reply);
    // Where the visible text that is being read starts. It is `None` inside reasoning.
    let mut visible_start = (!opens_with_bare_channel(reply)).then_some(0);
    let mut earlier_visible = "";
    for tag in tags(reply) {
        scanner.advance_to(tag.start);
        let is_text = match visible_start {
            Some(_) => scanner.is_text_outside_reasoning(&tag),
            None => scanner.is_text_inside_reasoning(&tag),
        };
        if is_text {
            scanner.context.has_opening_tag_as_text = !tag.is_closing;
            continue;
        }
        scanner.restart_at(tag.end);
        if tag.is_closing {
            visible_start = Some(tag.end);
        } else if let Some(start) = visible_start.take() {
            let text = control::trim(&reply[start..tag.start]);
            if !text.is_empty() {
                earlier_visible = text;
            }
        }
    }
    match visible_start.map(|start| control::trim(&reply[start..])) {
        None | Some("") => earlier_visible,
        Some(text) => text,
    }
}

/// What [`visible`] leaves out, without its tags.
pub fn reasoning(reply: &str) -> String {
    let shown = visible(reply);
    // The reasoning may quote the visible text, so that is found by its address.
    let start = match shown {
        "" => reply.len(),
        _ => shown.as_ptr().addr() - reply.as_ptr().addr(),
    };
    let mut pieces = Vec::new();
    for hidden in [&reply[..start], &reply[start + shown.len()..]] {
        let mut at = 0;
        for tag in tags(hidden) {
            pieces.push(control::trim(&hidden[at..tag.start]));
            at = tag.end;
        }
        pieces.push(control::trim(&hidden[at..]));
    }
    pieces.retain(|piece| !piece.is_empty());
    pieces.join("\n\n")
}

/// Follows the code fences and strings of a reply, to tell a real tag from one that is only text.
struct Scanner<'a> {
    reply: &'a str,
    last_closing_tag: usize,
    last_fence: usize,
    at: usize,
    context: Context,
}

/// What is open at a place in the reply.
#[derive(Default)]
struct Context {
    in_fence: bool,
    quote: Option<u8>,
    /// Whether the last tag was an opening one that was only text.
    has_opening_tag_as_text: bool,
}

impl<'a> Scanner<'a> {
    fn new(reply: &'a str) -> Self {
        let last_closing_tag = tags(reply).filter(|tag| tag.is_closing).last();
        Self {
            reply,
            last_closing_tag: last_closing_tag.map_or(0, |tag| tag.start),
            last_fence: reply.rfind("```").unwrap_or(0),
            at: 0,
            context: Context::default(),
        }
    }

    /// No fence or string carries on past a real tag.
    fn restart_at(&mut self, at: usize) {
        self.at = at;
        self.context = Context::default();
    }

    fn advance_to(&mut self, end: usize) {
        let context = &mut self.context;
        while self.at < end {
            let (before, rest) = self.reply.as_bytes().split_at(self.at);
            if rest.starts_with(b"```") {
                context.in_fence = !context.in_fence;
                context.quote = None;
                self.at += 3;
                continue;
            }
            let byte = rest[0];
            if byte == b'\n' || context.quote == Some(byte) {
                context.quote = None;
            } else if context.quote.is_none()
                && QUOTES.contains(&char::from(byte))
                && may_open_string(before)
            {
                context.quote = Some(byte);
            }
            self.at += 1;
        }
    }

    fn is_text_outside_reasoning(&self, tag: &Tag) -> bool {
        // Reasoning whose opening tag was swallowed may have left a fence open.
        let ends_reasoning = tag.is_closing
            && !self.context.has_opening_tag_as_text
            && (self.reply[..tag.start].ends_with('\n') || self.last_fence < tag.start);
        self.is_in_string(tag) || (self.context.in_fence && !ends_reasoning)
    }

    fn is_text_inside_reasoning(&self, tag: &Tag) -> bool {
        // Reasoning may leave a fence or a quote open, and must still end.
        if tag.start >= self.last_closing_tag {
            return false;
        }
        let is_in_code =
            self.context.in_fence && (!tag.is_closing || self.context.has_opening_tag_as_text);
        is_in_code || self.is_in_string(tag)
    }

    /// Whether a string is open before the tag, and closes soon after it on the same line.
    fn is_in_string(&self, tag: &Tag) -> bool {
        let Some(quote) = self.context.quote else {
            return false;
        };
        self.reply[tag.end..]
            .bytes()
            .take(MAX_STRING_BYTES)
            .take_while(|byte| *byte != b'\n')
            .any(|byte| byte == quote)
    }
}

/// A quote that follows a word is an apostrophe, unless the word is a prefix as in `r'...'`.
fn may_open_string(before: &[u8]) -> bool {
    let mut words = before.rsplit(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric());
    matches!(words.next(), Some(b"" | b"r" | b"f" | b"b" | b"rf" | b"fr"))
}
