//! One reply of the model to a question, with what it cost, so that it can be served again.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::llm::{Completion, FinishReason, Logprobs};
use crate::run::Spend;

/// The field of a recorded row that lists the samples' texts.
pub const TEXTS_FIELD: &str = "samples";
/// The field that lists their details, in the same order.
pub const DETAILS_FIELD: &str = "sample_details";
/// The field that holds the options with which they were drawn. Only a record has it.
pub const DRAWN_WITH_FIELD: &str = "drawn_with";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sample {
    pub text: String,
    pub details: Details,
}

/// Every field is optional, because samples that another tool saved come with none of them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Details {
    pub model: Option<String>,
    prompt_tokens: Option<u64>,
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    cost_usd: Option<f64>,
    pub elapsed_ms: Option<u64>,
    cut_off: Option<bool>,
    refused: Option<bool>,
    /// Of the tokens that spell the final answer.
    pub logprob: Option<f64>,
}

/// A place among a question's recorded samples. Each model's places are in launch order.
pub struct Slot {
    /// None where neither the sample nor its record names one.
    pub model: Option<String>,
    /// None where the call failed.
    pub sample: Option<Sample>,
}

#[derive(Debug, thiserror::Error)]
pub enum SampleError {
    #[error("samples[{index}] is not text: each sample is one reply, as a string")]
    NotText { index: usize },
    #[error("{DETAILS_FIELD}[{index}]: {cause}")]
    InvalidDetails {
        index: usize,
        cause: serde_json::Error,
    },
}

impl Sample {
    pub fn new(reply: &Completion, elapsed_ms: u64) -> Self {
        let mut details = Details {
            elapsed_ms: Some(elapsed_ms),
            cut_off: reply.is_cut_off().then_some(true),
            refused: reply.is_refusal().then_some(true),
            ..Details::default()
        };
        if let Some(spend) = reply.spend
            && !spend.estimated
        {
            details.prompt_tokens = Some(spend.prompt_tokens);
            details.cached_tokens = (spend.cached_tokens > 0).then_some(spend.cached_tokens);
            details.cache_write_tokens = Some(spend.cache_write_tokens).filter(|count| *count > 0);
            details.completion_tokens = Some(spend.completion_tokens);
            details.cost_usd = spend.cost_usd;
        }
        Self {
            text: reply.text.clone(),
            details,
        }
    }

    /// Returns the reply as it first came, with the same usage.
    pub fn into_completion(self) -> Completion {
        let logprob = self.details.logprob;
        Completion {
            logprobs: logprob.map(|logprob| Logprobs::of_one_token(&self.text, logprob)),
            text: self.text,
            finish_reason: FinishReason::from_cut_off(self.details.cut_off == Some(true))
                .or_refusal(self.details.refused == Some(true)),
            spend: self.details.spend(),
            ..Completion::default()
        }
    }
}

impl Details {
    /// None without token counts or a cost. The meter then makes an estimate.
    fn spend(&self) -> Option<Spend> {
        let has_counts = self.prompt_tokens.is_some() && self.completion_tokens.is_some();
        (has_counts || self.cost_usd.is_some()).then(|| Spend {
            prompt_tokens: self.prompt_tokens.unwrap_or(0),
            cached_tokens: self.cached_tokens.unwrap_or(0),
            cache_write_tokens: self.cache_write_tokens.unwrap_or(0),
            completion_tokens: self.completion_tokens.unwrap_or(0),
            cost_usd: self.cost_usd,
            estimated: !has_counts,
        })
    }
}

/// The model of a recorded row's samples that name none.
pub fn drawn_by(cells: &Map<String, Value>) -> Option<&str> {
    cells.get(DRAWN_WITH_FIELD)?["model"].as_str()
}

/// Reads the samples of the row `cells` from their texts. A null text leaves a gap.
pub fn parse_samples(
    texts: Vec<Value>,
    cells: &Map<String, Value>,
) -> Result<Vec<Slot>, SampleError> {
    let all_details = cells.get(DETAILS_FIELD).unwrap_or(&Value::Null);
    let mut slots = Vec::new();
    for (index, text) in texts.into_iter().enumerate() {
        let text = match text {
            Value::String(text) => Some(text),
            Value::Number(number) => Some(number.to_string()),
            Value::Null => None,
            _ => return Err(SampleError::NotText { index }),
        };
        let details = Option::<Details>::deserialize(&all_details[index])
            .map_err(|cause| SampleError::InvalidDetails { index, cause })?
            .unwrap_or_default();
        let model = details.model.as_deref().or(drawn_by(cells));
        slots.push(Slot {
            model: model.map(Into::into),
            sample: text.map(|text| Sample { text, details }),
        });
    }
    Ok(slots)
}
