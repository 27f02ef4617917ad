//! Separates a model's reasoning from what it says. Nothing inside a reasoning block is ever taken for an answer, and a
//! tag inside a code fence or a string is only text.

const TAGS: [&str; 3] = ["think>", "thinking>", "reasoning>"];
const QUOTES: [char; 3] = ['`', '"', '\''];
/// How far after a tag the string that holds it may end.
const STRING_BYTES: usize = 200;

struct Tag {
    start: usize,
    end: usize,
    closes: bool,
}

/// The reply without its reasoning: what follows the last closing tag, whose opening tag a chat template may have
/// swallowed, up to any tag that never closes. When only reasoning follows the answer, what precedes it.
pub fn visible(reply: &str) -> &str {
    if !reply.contains('<') && !reply.contains("THINK]") {
        return reply.trim();
    }
    let last_closing = tags(reply)
        .filter(|tag| tag.closes)
        .last()
        .map_or(0, |tag| tag.start);
    let last_fence = reply.rfind("```").unwrap_or(0);
    let mut said = "";
    let mut start = Some(0);
    let mut context = Context::default();
    for tag in tags(reply) {
        context.advance(reply, tag.start);
        let is_text = match start {
            // Reasoning may leave a fence or a quote open, and must still end.
            None => {
                let is_shown = context.fenced && (!tag.closes || context.shows_opening);
                (is_shown || context.in_string(&reply[tag.end..])) && tag.start < last_closing
            }
            Some(_) => {
                let ends_reasoning = tag.closes
                    && !context.shows_opening
                    && (reply[..tag.start].ends_with('\n') || last_fence < tag.start);
                context.in_string(&reply[tag.end..]) || context.fenced && !ends_reasoning
            }
        };
        if is_text {
            context.shows_opening = !tag.closes;
            continue;
        }
        context = Context {
            at: tag.end,
            ..Context::default()
        };
        if tag.closes {
            start = Some(tag.end);
        } else if let Some(before) = start
            .take()
            .map(|start| reply[start..tag.start].trim())
            .filter(|s| !s.is_empty())
        {
            said = before;
        }
    }
    start
        .map(|start| reply[start..].trim())
        .filter(|after| !after.is_empty())
        .unwrap_or(said)
}

fn tags(reply: &str) -> impl Iterator<Item = Tag> {
    reply
        .bytes()
        .enumerate()
        .filter(|(_, byte)| matches!(byte, b'<' | b'['))
        .filter_map(|(start, bracket)| {
            let rest = &reply[start + 1..];
            let name = rest.strip_prefix('/').unwrap_or(rest);
            let is_named = |tag: &&str| {
                name.get(..tag.len())
                    .is_some_and(|name| name.eq_ignore_ascii_case(tag))
            };
            let after = if bracket == b'[' {
                name.strip_prefix("THINK]")?
            } else {
                &name[TAGS.into_iter().find(is_named)?.len()..]
            };
            let is_quoted = reply[..start].ends_with(QUOTES) && after.starts_with(QUOTES);
            (!is_quoted).then_some(Tag {
                start,
                end: reply.len() - after.len(),
                closes: rest.starts_with('/'),
            })
        })
}

/// The fence and the string that are open at a place in the reply.
#[derive(Default)]
struct Context {
    at: usize,
    fenced: bool,
    quote: Option<u8>,
    /// Whether the last tag was an opening one that was only text.
    shows_opening: bool,
}

impl Context {
    fn advance(&mut self, reply: &str, end: usize) {
        let bytes = reply.as_bytes();
        while self.at < end {
            let (before, rest) = bytes.split_at(self.at);
            self.at += 1;
            match rest {
                [b'`', b'`', b'`', ..] => {
                    (self.fenced, self.quote, self.at) = (!self.fenced, None, self.at + 2)
                }
                [b'\n', ..] => self.quote = None,
                [byte, ..] if self.quote == Some(*byte) => self.quote = None,
                [byte @ (b'`' | b'"' | b'\''), ..] if self.quote.is_none() => {
                    // A mark that follows a word is an apostrophe, unless the word is the prefix of r'...'.
                    let mut word =
                        before.rsplit(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric());
                    self.quote =
                        matches!(word.next(), Some(b"" | b"r" | b"f" | b"b" | b"rf" | b"fr"))
                            .then_some(*byte);
                }
                _ => {}
            }
        }
    }

    fn in_string(&self, after: &str) -> bool {
        let mut line = after
            .bytes()
            .take(STRING_BYTES)
            .take_while(|byte| *byte != b'\n');
        self.quote
            .is_some_and(|quote| line.any(|byte| byte == quote))
    }
}
