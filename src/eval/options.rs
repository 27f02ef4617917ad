//! What the user asks of an evaluation.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Map, Value};

use super::file::non_null_fields;
use crate::answer::Kind;
use crate::run::Budget;

#[derive(Default)]
pub struct Options {
    pub file: PathBuf,
    /// As typed after `--strategy`. When there are none, a default set is compared.
    pub strategies: Vec<String>,
    /// The most questions to take from the start of the file.
    pub limit: Option<NonZeroUsize>,
    /// The kind of answer for rows that name none.
    pub default_kind: Kind,
    pub hides_verifiers: bool,
    pub is_replay: bool,
    /// The file in which samples are saved.
    pub record: Option<PathBuf>,
    pub sampling: SamplingOptions,
    /// The limits on the whole evaluation. Each run also has the server's own.
    pub budget: Budget,
    pub concurrency: Option<NonZeroUsize>,
    /// The accuracy, from 0 to 1, that the recommendation may give up for a lower cost.
    pub tolerance: f64,
}

/// How samples are drawn. Samples that were drawn in different ways are never mixed.
///
/// Records store these fields, so their names are part of the record's format.
#[derive(Clone, Debug, Default, Serialize)]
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
