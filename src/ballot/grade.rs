//! Grades a reply against a known answer. The `answer` verifier and eval both go by it.
//!
//! Grading is stricter than a vote: prose counts, and so does the case of an object's strings.

use serde_json::{Value, json};

use super::content::Content;
use super::document::answer_field;
use super::pointer::{Pointer, is_of_modest_size, leaves};
use super::reader::BallotReader;
use super::text::folded;
use crate::answer::{Answer, Expected, Kind, Reader, json_in};
use crate::run::{Error, Result};

/// A known right answer, with the way in which replies are read for it.
#[derive(Clone, Debug)]
pub struct Gold {
    reader: BallotReader,
    target: Target,
}

#[derive(Clone, Debug)]
enum Target {
    Label(String),
    /// A list or an object, without its ignored fields.
    Document(Answer),
    /// What `answer_path` must point at, as written and by value.
    Field(String, Option<Expected>),
    FinalAnswer(Expected),
}

pub struct Grade {
    pub is_right: bool,
    /// What the reply was found to give.
    pub found: Content,
}

impl Gold {
    /// With `answer_path`, `expected` is that field's value, or a whole document that has the
    /// field. No error holds the expected answer, which must not leak.
    pub fn new(expected: &str, reader: &BallotReader) -> Result<Self> {
        let mut json = serde_json::from_str::<Value>(expected).ok();
        let mut text = expected.to_owned();
        if let (Some(path), Some(document)) = (&reader.path, &json)
            && let Some(field) = document.pointer(path.as_str()).cloned()
        {
            text = as_text(&field);
            json = Some(field);
        }
        let document = json
            .as_ref()
            .filter(|json| json.is_object() || json.is_array());
        let is_partial = reader.path.is_some() || !reader.ignored.is_empty();

        let target = if let Some(labels) = &reader.labels {
            let label = labels.exactly(&text);
            let unlisted = || Error::invalid("the expected answer is not one of the `labels`");
            Target::Label(label.ok_or_else(unlisted)?.into())
        } else if let Some(document) = document.filter(|_| is_partial) {
            Target::Document(reader.without_ignored(document))
        } else if reader.path.is_some() {
            let by_value = match reader.kind {
                Kind::Auto | Kind::Json => Expected::new(&text, Kind::Auto).ok(),
                kind => Some(Expected::new(&text, kind).map_err(Error::invalid)?),
            };
            // Under `answer_kind: "json"` a string may come in its quotes.
            let written = json
                .filter(Value::is_string)
                .map_or(text, |json| as_text(&json));
            Target::Field(folded(&written), by_value)
        } else {
            Target::FinalAnswer(Expected::new(&text, reader.kind).map_err(Error::invalid)?)
        };
        Ok(Self {
            reader: reader.clone(),
            target,
        })
    }

    /// The right label, spelt as in the list. None without `labels`.
    pub fn label(&self) -> Option<&str> {
        match &self.target {
            Target::Label(label) => Some(label),
            _ => None,
        }
    }

    pub fn grade(&self, reply: &str) -> Grade {
        let reader = &self.reader;
        if let Target::FinalAnswer(expected) = &self.target {
            let (is_right, found) = expected.check(&reader.answers, reply);
            let found = found.map_or(Content::Nothing, Content::Value);
            return Grade { is_right, found };
        }
        let part = reader.graded_part(reply);
        let found = match (&reader.path, &part) {
            (Some(path), Some(field)) => reader.read_field(field, path),
            _ => reader.read_text(reply),
        };
        let is_right = match (&self.target, &part) {
            (Target::Label(label), _) => found.answer() == Some(label),
            (Target::Document(expected), Some(part)) => {
                let inner = answer_field(part)
                    .filter(|_| reader.kind == Kind::Auto && reader.path.is_none());
                let mut documents = [part].into_iter().chain(inner);
                documents.any(|document| expected.same(&reader.without_ignored(document)))
            }
            (Target::Field(key, by_value), Some(field)) => {
                *key == folded(&as_text(field))
                    || by_value
                        .as_ref()
                        .is_some_and(|expected| reader.field_matches(field, expected))
            }
            _ => false,
        };
        Grade { is_right, found }
    }
}

impl BallotReader {
    /// The leaves of a reply's JSON by their pointers, without the ignored ones. With
    /// `answer_path`, only those at or under it. None for a reply without such JSON.
    pub fn graded_leaves(&self, reply: &str) -> Option<Vec<(String, Value)>> {
        let part = self.graded_part(reply).filter(is_of_modest_size)?;
        let leaves = leaves(&part, self.answer_path().unwrap_or_default()).into_iter();
        let counted = leaves.filter(|(pointer, leaf)| !self.ignored.contains(pointer, leaf));
        Some(
            counted
                .map(|(pointer, leaf)| (pointer, leaf.clone()))
                .collect(),
        )
    }

    /// The reply's JSON, or the field of it that `answer_path` names.
    fn graded_part(&self, reply: &str) -> Option<Value> {
        let document = json_in(reply).ok()?;
        let Some(path) = self.path.as_ref().map(Pointer::as_str) else {
            return Some(document);
        };
        let in_arguments = tool_arguments(&document).and_then(|arguments| arguments.pointer(path));
        in_arguments.or(document.pointer(path)).cloned()
    }

    fn without_ignored(&self, json: &Value) -> Answer {
        if !is_of_modest_size(json) {
            return Answer::from_json(json);
        }
        let mut kept = self
            .ignored
            .removed_from(json, self.answer_path().unwrap_or_default());
        if let Some(arguments) = tool_arguments(&kept) {
            kept["arguments"] = self.ignored.removed_from(arguments, "");
        }
        Answer::from_json(&kept)
    }

    fn field_matches(&self, field: &Value, expected: &Expected) -> bool {
        if self.has_pattern {
            return expected.check(&self.answers, &as_text(field)).0;
        }
        let kind = if self.kind == Kind::Json {
            Kind::Auto
        } else {
            self.kind
        };
        // The field is read as the `answer` field of any reply is.
        let reply = json!({"answer": field}).to_string();
        Reader::new(kind, None).is_ok_and(|reader| expected.check(&reader, &reply).0)
    }
}

/// Verifiers see a tool call as `{"name", "arguments"}`, and pointers lead into its arguments.
fn tool_arguments(json: &Value) -> Option<&Value> {
    let fields = json.as_object()?;
    let is_call = fields.len() == 2 && fields.contains_key("name");
    fields.get("arguments").filter(|_| is_call)
}

fn as_text(json: &Value) -> String {
    json.as_str().map_or_else(|| json.to_string(), String::from)
}
