//! Remembers the models whose refusals said to use the Responses API, and sends their calls there.

use std::collections::HashMap;
use std::sync::{PoisonError, RwLock};

use serde_json::json;

use super::circumstances::REASONING_EFFORT;
use super::quirks::MAX_MODELS;
use crate::llm::backend::Call;
use crate::llm::codec::Request;
use crate::llm::codec::provider_error::ProviderError;
use crate::llm::settings::Api;

/// How providers name that API, in lower case.
const NAMES: [&str; 3] = ["/responses", "responses api", "responses endpoint"];

#[derive(Default)]
pub struct Moves(RwLock<HashMap<String, Move>>);

/// Which of a model's calls are moved.
#[derive(Clone, Copy, PartialEq)]
enum Move {
    All,
    /// Those that offer tools and let it reason. The rest keep the settings that only chat has.
    WithTools,
    /// A gateway passed the advice on, and has no such route itself.
    None,
}

impl Moves {
    pub fn api_for(&self, call: &Call) -> Api {
        let models = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let needs = match models.get(&*call.model) {
            _ if call.api != Api::Chat => return call.api,
            Some(Move::All) => "answers",
            Some(Move::WithTools) if reasons_with_tools(call) => "calls tools",
            _ => return Api::Chat,
        };
        call.cx.warn(format!(
            "The model `{}` {needs} only through the Responses API, so it was called there. To \
             call it there from the start, set `api = \"responses\"` for it under [models].",
            call.model
        ));
        Api::Responses
    }

    /// Whether the refusal of `request` is one that the next attempt will avoid by its route.
    pub fn learn(&self, request: &Request, error: &ProviderError) -> bool {
        let call = request.call;
        let learnt = match (call.api, request.route.api) {
            (Api::Chat, Api::Chat) if advises_a_move(request, error) => {
                let Some(calls) = calls_to_move(call, error) else {
                    return false;
                };
                calls
            }
            (Api::Chat, Api::Responses) if lacks_the_route(error) => Move::None,
            _ => return false,
        };
        let mut models = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if models.len() >= MAX_MODELS {
            models.clear();
        }
        let known = models.entry(call.model.to_string()).or_insert(learnt);
        if *known == Move::None {
            return learnt == Move::None;
        }
        *known = learnt;
        true
    }
}

/// None for advice about something else in one request, which says nothing of other callers'.
fn calls_to_move(call: &Call, error: &ProviderError) -> Option<Move> {
    let message = error.message.to_lowercase();
    if message.contains("tool") {
        return reasons_with_tools(call).then_some(Move::WithTools);
    }
    let names_the_model = message.contains("model") || message.contains(&call.model.to_lowercase());
    let is_about_the_model = error.param == "model" || (error.param.is_empty() && names_the_model);
    is_about_the_model.then_some(Move::All)
}

fn reasons_with_tools(call: &Call) -> bool {
    let extra = &call.chat.extra;
    let effort = extra.fields.get(REASONING_EFFORT);
    extra.offers_tools() && effort.is_none_or(|effort| effort != "none")
}

fn advises_a_move(request: &Request, error: &ProviderError) -> bool {
    let message = error.message.to_lowercase();
    let mut names = NAMES.iter().filter(|name| message.contains(**name));
    let Some(name) = names
        .next()
        .filter(|_| matches!(error.status, 400 | 404 | 422))
    else {
        return false;
    };
    // A provider may quote the request, and a caller must not be able to word the advice. The
    // words before the name tell that from a prompt which merely speaks of this API.
    let end = message.find(name).unwrap_or(0) + name.len();
    let start = message.floor_char_boundary(end.saturating_sub(name.len() + 16));
    let advice = message[start..end].rsplit(['"', '\'', '`', '\\']).next();
    let fields: Vec<_> = request.fields().collect();
    let messages: Vec<_> = request.call.chat.prompt.messages().collect();
    let sent = json!([fields, messages]).to_string().to_lowercase();
    let is_openai_s_own = error.param == REASONING_EFFORT && !request.has(REASONING_EFFORT);
    is_openai_s_own || !sent.contains(advice.unwrap_or(name))
}

/// An unknown item or model is a 404 too, and names its field.
fn lacks_the_route(error: &ProviderError) -> bool {
    let is_too_old = error.status == 400 && error.message.contains("api-version");
    (matches!(error.status, 404 | 405 | 501) || is_too_old) && error.param.is_empty()
}
