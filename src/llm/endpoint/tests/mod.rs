mod moves;
mod quirks;

use std::sync::Arc;

use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use super::quirks::Quirks;
use crate::llm::codec::provider_error::ProviderError;
use crate::llm::codec::{Request, Route, decode_extra};
use crate::llm::{Call, Chat, LimitField, Message, Prompt, Sampling};
use crate::run::{Budget, Caller, Ctx};

fn call(extra_body: Value) -> Call {
    let sampling = Sampling {
        temperature: Some(0.8),
        max_tokens: Some(80),
        seed: Some(1),
    };
    let extra = decode_extra(serde_json::from_value(extra_body).unwrap()).unwrap();
    let cx = Ctx::new("test".into(), Caller::Operator, Budget::default());
    let prompt = Prompt::new(vec![Message::user("?")]);
    let chat = Chat::with_extra(prompt, sampling, Arc::new(extra));
    Call {
        token_limit: Some(80),
        ..Call::new(&cx, chat, "model".into(), "model".into())
    }
}

fn adapted<'a>(quirks: &Quirks, call: &'a Call) -> Request<'a> {
    let route = Route {
        provider: "provider".into(),
        api: call.api,
    };
    let mut request = Request::new(call, route, LimitField::MaxTokens, false);
    quirks.adapt(&mut request);
    request
}

fn refusal(status: u16, error: Value) -> ProviderError {
    let body = json!({"error": error}).to_string();
    ProviderError::new(status, &HeaderMap::new(), body.as_bytes())
}
