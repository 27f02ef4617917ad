//! Remembers what each model refuses, so that a refusal is paid for once. A request that would meet
//! the same refusal is adapted, and its run gets a warning.

use std::collections::HashMap;
use std::sync::{PoisonError, RwLock};

use super::circumstances::REASONING_EFFORT;
use super::diagnosis::{Quirk, diagnose};
use crate::llm::codec::Request;
use crate::llm::codec::provider_error::ProviderError;
use crate::llm::settings::Api;

/// Callers choose both models' names and values, so what is remembered of each is bounded.
pub const MAX_MODELS: usize = 1024;
const MAX_QUIRKS_PER_MODEL: usize = 256;

#[derive(Default)]
pub struct Quirks(RwLock<HashMap<String, Vec<(Api, Quirk)>>>);

impl Quirks {
    pub fn adapt(&self, request: &mut Request) {
        let (call, api) = (request.call, request.route.api);
        let models = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let Some(known) = models.get(&*call.model) else {
            return;
        };
        // In the order learnt, since one change can bring about the circumstances of a later quirk.
        for (_, quirk) in known.iter().filter(|(learnt_on, _)| *learnt_on == api) {
            if let Some(change) = apply(quirk, request) {
                call.cx
                    .warn(format!("The model `{}` {change}.", call.model));
            }
        }
    }

    /// Whether the refusal of `request` is one that the next attempt will avoid.
    pub fn learn(&self, request: &Request, error: &ProviderError) -> bool {
        let (call, api) = (request.call, request.route.api);
        let Some(quirk) = diagnose(request, error) else {
            return false;
        };
        let mut models = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if models.len() >= MAX_MODELS && !models.contains_key(&*call.model) {
            models.clear();
        }
        let known = models.entry(call.model.to_string()).or_default();
        if known.iter().any(|(_, known)| undoes(&quirk, known)) {
            return false;
        }
        let quirk = (api, quirk);
        if !known.contains(&quirk) {
            if known.len() == MAX_QUIRKS_PER_MODEL {
                known.remove(0);
            }
            known.push(quirk);
        }
        true
    }
}

/// A model that refuses both names for the token limit cannot be given one, and a budget must not
/// go without.
fn undoes(new: &Quirk, old: &Quirk) -> bool {
    match (new, old) {
        (Quirk::LimitName { refused, .. }, Quirk::LimitName { taken, .. }) => refused == taken,
        _ => false,
    }
}

/// Changes `request` if it would meet `quirk`, and says how.
fn apply(quirk: &Quirk, request: &mut Request) -> Option<String> {
    match quirk {
        Quirk::Parameter { name, when } if request.has(name) && when.hold_for(request) => {
            request.remove(name);
            Some(format!("refuses `{name}`, so it was left out"))
        }
        Quirk::TopPWithTemperature if request.has("temperature") => {
            request.remove("top_p")?;
            Some("refuses `top_p`, so it was left out".into())
        }
        Quirk::LimitName {
            refused,
            taken,
            when,
        } if when.iter().all(|when| when.hold_for(request)) => {
            let limit = request.remove(refused)?;
            request.add(taken, limit);
            Some(format!(
                "refuses `{refused}`, so the limit was sent as `{taken}`"
            ))
        }
        Quirk::ToolsWhileReasoning if request.has("tools") && !request.has(REASONING_EFFORT) => {
            request.add(REASONING_EFFORT, "none");
            Some("refuses tools while it reasons, so `reasoning_effort` was set to none".into())
        }
        Quirk::EarlierReasoning if request.sends_reasoning() => {
            request.has_earlier_reasoning = false;
            Some("refuses reasoning in `messages`, so it was left out".into())
        }
        Quirk::MaxOutput(most) if !request.has("max_tokens") => {
            request.add("max_tokens", *most);
            Some(format!(
                "writes at most {most} tokens, so that was its limit"
            ))
        }
        _ => None,
    }
}
