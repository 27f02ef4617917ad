//! Reads a reply as a ballot, by the caller's arguments.

use std::sync::Arc;

use serde_json::Value;

use super::code::Code;
use super::content::{Content, Form};
use super::document::{answer_field, has_fields, is_broken_object, main_document};
use super::labels::Labels;
use super::object::{Object, key_of};
use super::pointer::{IgnoredFields, Pointer, is_of_modest_size};
use super::text;
use crate::answer::{Answer, Kind, Reader, declines, json_in, visible};

#[derive(Clone, Debug)]
pub struct BallotReader {
    pub(super) answers: Reader,
    pub(super) kind: Kind,
    pub(super) has_pattern: bool,
    pub(super) labels: Option<Arc<Labels>>,
    pub(super) path: Option<Pointer>,
    pub(super) ignored: IgnoredFields,
}

impl BallotReader {
    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn labels(&self) -> Option<&Arc<Labels>> {
        self.labels.as_ref()
    }

    pub fn answer_path(&self) -> Option<&str> {
        self.path.as_ref().map(Pointer::as_str)
    }

    /// Whether a reply without a final answer may still be what was asked for.
    fn allows_free_text(&self) -> bool {
        matches!(self.kind, Kind::Auto | Kind::Text) && self.labels.is_none() && self.path.is_none()
    }

    pub fn read_text(&self, reply: &str) -> Content {
        let shown = visible(reply).trim();
        if let Some(path) = &self.path {
            return match field_at(reply, path) {
                Some(field) => self.read_field(&field, path),
                None => refusal_or_nothing(shown),
            };
        }
        if let Some(labels) = &self.labels {
            return self.read_label(labels, shown);
        }
        if ends_on_announced_number(shown)
            && let Some(answer) = self.answers.read(reply).filter(|answer| !answer.is_text())
        {
            return self.value_or_object(answer);
        }
        if let Some(content) = self.read_document(shown).or_else(|| self.read_code(shown)) {
            return content;
        }
        match self.answers.read(reply) {
            // "(D) It cannot be determined" picks an option.
            Some(answer) if is_option_letter(&answer) => Content::Value(answer),
            // "The 1903 report does not say" does not answer 1903.
            _ if declines(shown) => Content::Refusal,
            Some(answer) if !answer.is_text() => self.value_or_object(answer),
            Some(answer)
                if self.allows_free_text() && text::is_short(shown) && !shown.contains('{') =>
            {
                Content::Words(answer)
            }
            Some(answer) => Content::Value(answer),
            None if !self.allows_free_text() || shown.starts_with('{') => Content::Nothing,
            None if text::is_short(shown) => Content::Sentence(Form {
                key: text::folded(shown.trim_end_matches(['.', '!'])),
                shown: shown.into(),
            }),
            None => Content::Essay,
        }
    }

    /// What a reply that reads as a refusal says, if it only picks an option that `question` lists,
    /// such as "unknown".
    pub fn read_option(&self, question: &str, reply: &str) -> Option<Content> {
        if self.labels.is_some() {
            return None;
        }
        let field = match &self.path {
            Some(path) => field_at(reply, path),
            None => main_document(reply).and_then(|json| answer_field(&json).cloned()),
        };
        let said = field
            .as_ref()
            .and_then(Value::as_str)
            .unwrap_or(visible(reply));
        let option = text::possible_options(said)
            .find(|option| declines(option) && text::is_offered_in(question, option))?;
        Some(Content::Exact(Form {
            shown: option.into(),
            key: text::folded(option),
        }))
    }

    /// The field that `answer_path` points at.
    pub(super) fn read_field(&self, field: &Value, path: &Pointer) -> Content {
        if let Some(labels) = &self.labels {
            return match field {
                Value::String(text) => self.read_label(labels, text),
                other => labels.given_in_json(other).map_or(Content::Nothing, label),
            };
        }
        let text = match field {
            Value::String(text) => text.trim().to_owned(),
            Value::Number(number) => number.to_string(),
            other => return self.read_json(other, path.as_str()),
        };
        let takes_anything = matches!(self.kind, Kind::Auto | Kind::Json) && !self.has_pattern;
        if !takes_anything {
            let answer = self.answers.read(&text);
            return answer.map_or_else(|| refusal_or_nothing(&text), Content::Value);
        }
        if declines(&text) {
            return Content::Refusal;
        }
        whole_field(text)
    }

    fn read_label(&self, labels: &Labels, text: &str) -> Content {
        if let Some(name) = labels.exactly(text) {
            return label(name);
        }
        let given = if self.has_pattern {
            let matched = self.answers.read(text);
            matched.and_then(|answer| labels.given_in(answer.canonical()))
        } else if let Some(document) = main_document(text) {
            labels.given_in_json(&document)
        } else {
            labels.given_in(text)
        };
        match given {
            // "I cannot tell whether it is billing" gives no label, but "It is unknown" may.
            Some(name) if !declines(text) || declines(name) || labels.is_heading_of(text) => {
                label(name)
            }
            _ => refusal_or_nothing(text),
        }
    }

    /// A reply that is mainly a JSON document. None for most that have an `answer` field, which is
    /// then read as any final answer is.
    fn read_document(&self, reply: &str) -> Option<Content> {
        let document = match self.kind {
            _ if self.has_pattern => return None,
            Kind::Json => return Some(self.read_json(&json_in(reply).ok()?, "")),
            Kind::Auto => match main_document(reply) {
                Some(document) => document,
                // Its last number is no answer.
                None => return is_broken_object(reply).then_some(Content::Nothing),
            },
            _ => return None,
        };
        match answer_field(&document) {
            None => Some(self.read_json(&document, "")),
            Some(Value::Null) => Some(Content::Refusal),
            Some(Value::String(answer)) => self.read_code(answer.trim()),
            Some(_) => None,
        }
    }

    /// A pattern or an `answer` field may hold an object too.
    fn value_or_object(&self, answer: Answer) -> Content {
        if answer.canonical().starts_with(['{', '['])
            && let Ok(json) = serde_json::from_str(answer.canonical())
            && has_fields(&json)
        {
            return self.read_json(&json, "");
        }
        Content::Value(answer)
    }

    fn read_json(&self, json: &Value, root: &str) -> Content {
        if !is_of_modest_size(json) {
            Content::Value(Answer::from_json(json))
        } else if has_fields(json) {
            Content::Object(Object::new(json, root, &self.ignored).into())
        } else {
            Content::Value(Answer::from_json(&self.ignored.removed_from(json, root)))
        }
    }

    /// None for a reply without code, or whose code only leads up to an answer.
    fn read_code(&self, reply: &str) -> Option<Content> {
        if self.has_pattern || reply.starts_with('{') || reply.starts_with("```json") {
            return None;
        }
        let code = Code::find(reply)?;
        let is_free = self.allows_free_text();
        if code.leads_to_an_answer(!is_free, |words| self.answers.read(words.trim())) {
            return None;
        }
        Some(match is_free {
            true => Content::Code(code.form()),
            false => Content::Nothing,
        })
    }
}

/// A string is taken whole, since "order 5 was sent" and "order 5 was lost" are not both 5.
pub(super) fn whole_field(text: String) -> Content {
    let number = serde_json::from_str(&text).ok().filter(Value::is_number);
    Content::Exact(match number {
        Some(number) => Form {
            shown: key_of(&number),
            key: key_of(&number),
        },
        None => Form {
            key: key_of(&text.as_str().into()),
            shown: text,
        },
    })
}

fn field_at(reply: &str, path: &Pointer) -> Option<Value> {
    Some(json_in(reply).ok()?.pointer_mut(path.as_str())?.take())
}

/// The commonest sort of reply. It is no document, program or refusal, and is spared those tests.
fn ends_on_announced_number(reply: &str) -> bool {
    const CUES: [&str; 4] = ["The answer is", "Answer:", "\\boxed{", "La réponse est"];
    let before = reply.trim_end_matches(|c: char| c.is_ascii_digit() || " .,-*$}".contains(c));
    let has_number = reply[before.len()..].contains(|c: char| c.is_ascii_digit());
    has_number && (before.is_empty() || CUES.iter().any(|cue| before.ends_with(cue)))
}

fn is_option_letter(answer: &Answer) -> bool {
    !answer.is_text() && matches!(answer.canonical().as_bytes(), [b'A'..=b'Z'])
}

fn label(name: &str) -> Content {
    Content::Exact(Form {
        shown: name.into(),
        key: name.into(),
    })
}

fn refusal_or_nothing(text: &str) -> Content {
    match declines(text) {
        true => Content::Refusal,
        false => Content::Nothing,
    }
}
