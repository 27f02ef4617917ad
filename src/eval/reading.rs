//! How the replies of an evaluation are read, both by strategies and in grading.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::file::non_null_fields;
use crate::answer::Kind;
use crate::ballot::{BallotReader, Reading};
use crate::run::Result;

/// The field in which a record keeps the [`ReadingOptions`], so that a replay needs no flags.
pub const READ_WITH_FIELD: &str = "read_with";

/// The fields are named as a strategy's arguments are.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ReadingOptions {
    pub labels: Option<Vec<String>>,
    pub answer_path: Option<String>,
    pub ignore_fields: Option<Vec<String>>,
}

impl ReadingOptions {
    /// Returns the options that are set, as a strategy's arguments.
    pub fn arguments(&self) -> Map<String, Value> {
        non_null_fields(self)
    }

    /// Takes from `defaults` each option that is not set.
    pub fn or(self, defaults: Self) -> Self {
        Self {
            labels: self.labels.or(defaults.labels),
            answer_path: self.answer_path.or(defaults.answer_path),
            ignore_fields: self.ignore_fields.or(defaults.ignore_fields),
        }
    }

    /// Whether they say that replies are JSON.
    pub fn points_into_json(&self) -> bool {
        self.answer_path.is_some() || self.ignore_fields.is_some()
    }

    pub fn readers(&self) -> Result<Readers> {
        Readers::new(|answer_kind| Reading {
            answer_kind,
            labels: self.labels.clone(),
            answer_path: self.answer_path.clone(),
            ignore_fields: self.ignore_fields.clone(),
            ..Reading::default()
        })
    }
}

/// A reader for each kind of question, built once, because labels and patterns are compiled.
pub struct Readers {
    auto: BallotReader,
    others: Vec<(Kind, BallotReader)>,
}

impl Readers {
    pub fn new(reading_for: impl Fn(Kind) -> Reading) -> Result<Self> {
        let auto = reading_for(Kind::Auto).reader()?;
        let mut others = Vec::new();
        for kind in [
            Kind::Number,
            Kind::Math,
            Kind::Choice,
            Kind::Text,
            Kind::Json,
        ] {
            others.push((kind, reading_for(kind).reader()?));
        }
        Ok(Self { auto, others })
    }

    pub fn of(&self, kind: Kind) -> &BallotReader {
        let found = self.others.iter().find(|(own, _)| *own == kind);
        found.map_or(&self.auto, |(_, reader)| reader)
    }
}
