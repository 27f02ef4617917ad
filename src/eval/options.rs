//! What the user asks of a command on a question file.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::file::non_null_fields;
use super::reading::ReadingOptions;
use crate::answer::Kind;
use crate::run::Budget;

#[derive(Default)]
pub struct Options {
    pub key_use: KeyUse,
    pub file: PathBuf,
    pub columns: ColumnOptions,
    /// As typed after `--strategy`. When there are none, a default set is compared.
    pub strategies: Vec<String>,
    /// The most questions to take from the start of the file.
    pub limit: Option<NonZeroUsize>,
    /// The kind of answer for rows that name none, and for every row of a record.
    pub answer_kind: Option<Kind>,
    pub hides_verifiers: bool,
    pub is_replay: bool,
    /// The file in which samples are saved.
    pub record: Option<PathBuf>,
    pub sampling: SamplingOptions,
    pub reading: ReadingOptions,
    /// The limits on the whole command. Each run also has the server's own.
    pub budget: Budget,
    pub concurrency: Option<NonZeroUsize>,
    /// The accuracy, from 0 to 1, that the recommendation may give up for a lower cost.
    pub tolerance: f64,
    /// Whether the first question is shown on standard error before the first call.
    pub shows_preview: bool,
}

/// What a command does with the file's gold answers and verifiers.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum KeyUse {
    /// Every row must have something to grade with.
    #[default]
    Required,
    /// Either every row has, or none.
    Optional,
    /// Nothing is graded, so no gold answer is read.
    Ignored,
}

impl Options {
    pub fn needs_key(&self) -> bool {
        match self.key_use {
            KeyUse::Required => true,
            KeyUse::Optional => self.columns.gold.is_some(),
            KeyUse::Ignored => false,
        }
    }

    pub fn most_rows(&self) -> usize {
        self.limit.map_or(usize::MAX, NonZeroUsize::get)
    }

    /// The arguments that every strategy is given, unless its spec has its own.
    pub fn common_arguments(&self) -> Map<String, Value> {
        let mut arguments = self.sampling.arguments();
        arguments.extend(self.reading.arguments());
        arguments
    }

    /// The common arguments that a profile should keep, with the `kinds` of the questions if they
    /// are all the same.
    pub fn profile_arguments(&self, mut kinds: impl Iterator<Item = Kind>) -> Map<String, Value> {
        let mut arguments = self.common_arguments();
        arguments.shift_remove("seed");
        let first = kinds.next().unwrap_or_default();
        if first != Kind::Auto && kinds.all(|kind| kind == first) {
            arguments.insert("answer_kind".into(), json!(first));
        }
        arguments
    }

    pub fn file_name(&self) -> String {
        let name = self.file.file_name().unwrap_or_default();
        name.to_string_lossy().into()
    }
}

/// Where the file keeps its questions and answers, for those that its names do not settle.
#[derive(Clone, Default)]
pub struct ColumnOptions {
    /// Makes the question from columns.
    pub template: Option<String>,
    /// The column of the gold answer.
    pub gold: Option<String>,
    pub gold_form: Option<GoldForm>,
    pub sheet: Option<String>,
}

/// How a gold cell gives the answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum GoldForm {
    /// The right option's letter, or its own label
    Letter,
    /// The right option's words
    Text,
    /// The right option's position, counted from 0
    FromZero,
    /// The right option's position, counted from 1
    FromOne,
    /// A list, of which any item is right
    Any,
}

/// How samples are drawn. Samples that were drawn in different ways are never mixed.
///
/// Records store these fields, so their names are part of the record's format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SamplingOptions {
    pub model: Option<String>,
    pub system: Option<String>,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u64>,
    pub seed: Option<i64>,
}

impl SamplingOptions {
    /// Returns the options that are set, as a strategy's arguments.
    pub fn arguments(&self) -> Map<String, Value> {
        non_null_fields(self)
    }
}
