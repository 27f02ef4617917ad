//! A cascade's stages and weights, and the checks that no schema can make of them.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::kernel::Arguments;
use crate::run::{Error, Result, excerpt};
use crate::strategy::check_names;
use crate::strategy::weights::Weights;

/// No fit comes near this, and sums of such figures cannot overflow.
const LARGEST_WEIGHT: f64 = 1000.0;
const CURE: &str = "run `thinktwice tune` again, or remove the weights";

#[derive(Deserialize, ToSchema)]
pub struct Stage {
    /// The model to ask. By default, the task's.
    /// @model
    #[schema(min_length = 1, max_length = 256)]
    model: Option<String>,
    /// Models that take the samples in turn, in place of `model`.
    /// @model
    #[schema(min_items = 1, max_items = 64)]
    models: Option<Vec<String>>,
    /// How many samples to draw. By default, one for each model.
    #[schema(minimum = 1, maximum = 1_000_000)]
    n: Option<usize>,
    /// The `support` at which the cascade stops here.
    #[schema(default = 1, minimum = 0, maximum = 1)]
    accept: Option<f64>,
}

impl Stage {
    /// Empty for a stage that asks the task's model.
    pub fn models(&self) -> &[String] {
        self.models.as_deref().unwrap_or(self.model.as_slice())
    }

    pub fn n(&self) -> usize {
        self.n.unwrap_or(self.models().len().max(1))
    }

    pub fn accept(&self) -> f64 {
        self.accept.unwrap_or(1.0)
    }

    pub fn check(&self) -> Result<()> {
        if self.model.is_some() && self.models.is_some() {
            return Err(Error::invalid("give either `model` or `models`, not both"));
        }
        check_names(self.models())
    }
}

/// Some clients send an empty object for one that was left out.
pub fn read_weights<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Weights>, D::Error> {
    let fields = Option::<Map<String, Value>>::deserialize(input)?.unwrap_or_default();
    if fields.is_empty() {
        return Ok(None);
    }
    Arguments::typed(fields.into()).map_err(|error| D::Error::custom(error.at("weights")))
}

pub fn check_weights(weights: &Weights, stages: &[Stage]) -> Result<()> {
    let mismatch = mismatch(weights, stages).or_else(|| figure_out_of_range(weights));
    match mismatch {
        Some(cause) => Err(Error::invalid(format!("weights: {cause}: {CURE}"))),
        None => Ok(()),
    }
}

fn mismatch(weights: &Weights, stages: &[Stage]) -> Option<String> {
    let mut calls = Vec::new();
    for (index, stage) in stages.iter().enumerate() {
        if stage.models().is_empty() {
            return Some(format!("stages[{index}] names no model"));
        }
        calls.extend(stage.models().iter().cycle().take(stage.n()).cloned());
    }
    let weighed: Vec<&String> = weights.models.iter().map(|it| &it.model).collect();
    if let Some(model) = calls.iter().find(|model| !weighed.contains(model)) {
        let model = excerpt(model, 80);
        return Some(format!("the stages ask `{model}`, which has no weight"));
    }
    if calls != weights.calls {
        return Some(format!(
            "they were fitted to calls to {}, but the stages call {}",
            excerpt(&weights.calls.join(", "), 300),
            excerpt(&calls.join(", "), 300)
        ));
    }
    let unused = weighed.into_iter().find(|model| !calls.contains(model))?;
    Some(format!("no stage asks `{}`", excerpt(unused, 80)))
}

fn figure_out_of_range(weights: &Weights) -> Option<String> {
    let (none_right, calibration) = (weights.none_right, weights.calibration);
    let mut figures = vec![
        none_right.base,
        none_right.samples,
        none_right.answers,
        calibration.intercept,
    ];
    let mut positive = vec![calibration.slope];
    for model in &weights.models {
        figures.push(model.vote);
        if let Some(confidence) = model.confidence {
            figures.extend([confidence.mean, confidence.weight]);
            positive.push(confidence.deviation);
        }
    }
    if positive.iter().any(|figure| *figure <= 0.0) {
        return Some("a slope or a deviation is not above 0".into());
    }
    figures.append(&mut positive);
    let extreme = figures.iter().find(|it| it.abs() > LARGEST_WEIGHT)?;
    Some(format!("{extreme:e} is too large for a weight"))
}
