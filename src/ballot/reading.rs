//! The arguments that say how replies are read, and their checks.

use std::sync::Arc;

use serde::Deserialize;
use utoipa::ToSchema;

use super::labels::Labels;
use super::pointer::{IgnoredFields, Pointer};
use super::reader::BallotReader;
use crate::answer::{Kind, Reader};
use crate::run::{Error, Result};

// The arguments that say how a reply's final answer is found.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
pub struct Reading {
    /// What kind of final answer to read from each reply or text.
    #[serde(default)]
    #[schema(default = "auto")]
    pub answer_kind: Kind,
    /// A regular expression whose one group is the final answer.
    #[schema(max_length = 1000)]
    pub answer_pattern: Option<String>,
    /// The only answers allowed, for classifying.
    #[schema(min_items = 1, max_items = 256)]
    pub labels: Option<Vec<String>>,
    /// A JSON pointer, such as `/label`: the answer is that field of the reply's JSON.
    #[schema(max_length = 1000)]
    pub answer_path: Option<String>,
    /// JSON pointers to fields that do not count, with `*` for any item of a list.
    #[schema(max_items = 256)]
    pub ignore_fields: Option<Vec<String>>,
}

impl Reading {
    /// Fails on an argument that cannot be used, and names it.
    pub fn reader(&self) -> Result<BallotReader> {
        // A pattern finds a label as text, whatever the label looks like.
        let kind = match self.labels {
            Some(_) => Kind::Text,
            None => self.answer_kind,
        };
        let answers = Reader::new(kind, self.answer_pattern.as_deref())
            .map_err(|cause| Error::invalid(cause).at("answer_pattern"))?;
        let labels = self.labels.as_deref().map(Labels::new).transpose();
        let path = self.answer_path.as_deref().map(Pointer::to_one_field);
        let ignored = IgnoredFields::new(self.ignore_fields.as_deref().unwrap_or_default());
        Ok(BallotReader {
            answers,
            kind: self.answer_kind,
            has_pattern: self.answer_pattern.is_some(),
            labels: labels.map_err(|error| error.at("labels"))?.map(Arc::new),
            path: path.transpose().map_err(|error| error.at("answer_path"))?,
            ignored: ignored.map_err(|error| error.at("ignore_fields"))?,
        })
    }
}
