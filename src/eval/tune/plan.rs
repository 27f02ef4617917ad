//! What `tune` settles before its first call: which models to ask, and what that should cost.

use std::collections::HashSet;

use super::TuneOptions;
use super::collect::Collector;
use crate::eval::format::dollars;
use crate::eval::options::Options;
use crate::eval::question::Question;
use crate::llm::{Llm, Message, Prompt};
use crate::run::{Error, Price, Result, excerpt};

/// The search grows with the fourth power of their number.
const MAX_MODELS: usize = 32;
/// For the estimate, where no `--max-tokens` says less.
const ASSUMED_REPLY_TOKENS: u64 = 300;

/// Those of `--models` or else of the record, with the reference, each once.
pub fn models(
    tuning: &TuneOptions,
    options: &Options,
    questions: &[Question],
) -> Result<Vec<String>> {
    let slots = questions.iter().flat_map(|question| &question.samples);
    let recorded = distinct(slots.filter_map(|slot| slot.model.as_ref()));
    let listed = match tuning.models.is_empty() {
        true => &recorded,
        false => &tuning.models,
    };
    let models = distinct(listed.iter().chain(&tuning.reference));
    if options.is_replay && recorded.is_empty() {
        return Err(Error::invalid(
            "the samples do not say which model wrote them: give each a `model` in `sample_details`",
        ));
    }
    if let Some(absent) = models.iter().find(|model| !recorded.contains(model))
        && options.is_replay
    {
        return Err(Error::invalid(format!(
            "the file has no samples of `{}`; it has those of {}",
            excerpt(absent, 80),
            excerpt(&recorded.join(", "), 1000)
        )));
    }
    if models.len() > MAX_MODELS {
        return Err(Error::invalid(format!(
            "{} models are more than the limit of {MAX_MODELS}: choose some with --models",
            models.len()
        )));
    }
    Ok(models)
}

fn distinct<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut seen = HashSet::new();
    names.filter(|name| seen.insert(*name)).cloned().collect()
}

pub fn check_prices(llm: &Llm, models: &[String], tuning: &TuneOptions) -> Result<()> {
    let mut could_be_reference = Vec::new();
    for model in models {
        let price = llm.named(model)?.price().ok_or_else(|| unpriced(model))?;
        if tuning.reference.as_ref().is_none_or(|it| it == model) {
            could_be_reference.push(price);
        }
    }
    if could_be_reference
        .iter()
        .all(|price| price.at_most(1, 1) == 0.0)
    {
        return Err(free_reference());
    }
    Ok(())
}

pub fn unpriced(model: &str) -> Error {
    Error::invalid(format!(
        "the model `{0}` has no price, and a cascade is chosen by its cost: in the settings file, \
         add `price = {{ input = 0.1, output = 0.4 }}` under [models.{0:?}], with its dollars per \
         million tokens",
        excerpt(model, 80)
    ))
}

pub fn free_reference() -> Error {
    Error::invalid(
        "the reference model costs nothing, so there is nothing to save: give the models a `price` \
         in the settings file, if only in proportion to the time that each takes",
    )
}

/// Says what is left to draw, and about what that will cost.
pub fn estimate(
    collector: &Collector,
    options: &Options,
    questions: &[Question],
) -> Result<String> {
    let runner = &collector.evaluator.runner;
    let limit = options.sampling.max_tokens.unwrap_or(u64::MAX);
    let reply_tokens = limit.min(ASSUMED_REPLY_TOKENS);
    let system = options.sampling.system.as_deref().unwrap_or_default();
    let prompt_tokens = |question: &Question| {
        Prompt::new(vec![Message::user(format!("{system}{}", question.text))]).estimated_tokens()
    };
    let prompt_tokens: Vec<u64> = questions.iter().map(prompt_tokens).collect();

    let (mut calls, mut usd, mut shares) = (0, 0.0, Vec::new());
    for model in collector.evaluator.models() {
        let price: Price = runner.llm.named(model)?.price().unwrap_or_default();
        let mut own_usd = 0.0;
        for (question, tokens) in questions.iter().zip(&prompt_tokens) {
            let recorded = runner.default_model.samples_of(model, question);
            let missing = collector.samples - recorded.take(collector.samples).flatten().count();
            calls += missing;
            own_usd += missing as f64 * price.at_most(*tokens, reply_tokens);
        }
        usd += own_usd;
        shares.push(format!("{model} {}", dollars(own_usd)));
    }
    let record = options.record.as_deref().unwrap_or(&options.file).display();
    if calls == 0 {
        return Ok(format!(
            "Every sample is in {record} already, so this costs nothing."
        ));
    }
    Ok(format!(
        "Estimate: {calls} calls, for about {} ({}) if a reply has {reply_tokens} tokens. \
         --max-cost-usd sets a limit.\nSamples are saved in {record}, and are never drawn twice.",
        dollars(usd),
        shares.join(", ")
    ))
}
