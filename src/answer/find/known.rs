//! Reads a text that is known to be an answer, though it may be a whole sentence. An answer's
//! canonical text, read here again, gives the same answer.

use super::{document, prose};
use crate::answer::compare::{Answer, Kind};
use crate::answer::parse::choice::{self, Expecting};
use crate::answer::parse::phrase::{comma_for, narrow_to_kind, read_structured};
use crate::answer::parse::{math, short_text};
use crate::answer::text::markup::strip_markup;
use crate::answer::text::sentence;
use crate::answer::text::spacing::respace;

/// Reads text that is known to be an answer: a box, a JSON field, a pattern's group or an expected
/// answer.
pub fn read(text: &str, kind: Kind) -> Option<Answer> {
    if kind == Kind::Json {
        return Some(Answer::from_json(&document::json_in(text).ok()?));
    }
    if text.len() > sentence::MAX_BYTES {
        return None;
    }
    let text = &*respace(text);
    match kind {
        Kind::Text | Kind::Json => short_text::read(text),
        Kind::Choice => {
            let text = choice::plain_text(text);
            choice::alone(&text)
                .or_else(|| choice::leading(&text, Expecting::Choice))
                .or_else(|| choice::named_in(&text))
        }
        Kind::Number => {
            let answer = match math::read(whole_hour(text).unwrap_or(text), comma_for(kind)) {
                Some(answer) => answer,
                None => prose::asserted_quantity(text, "")?.answer,
            };
            narrow_to_kind(answer, kind)
        }
        Kind::Math | Kind::Auto => {
            read_structured(text, comma_for(kind)).or_else(|| short_text::read(text))
        }
    }
}

/// The `3` of `3:00 pm`. A time on the hour can answer a question that wants a number.
fn whole_hour(text: &str) -> Option<&str> {
    let (hour, period) = strip_markup(text).split_once(":00")?;
    sentence::is_any(period.trim(), &["am", "pm", "a.m", "p.m"]).then_some(hour)
}
