//! Writes requests and reads replies for the codecs' tests.

use std::sync::Arc;

use serde_json::Value;

use super::{Request, ResponseDecoder, Route, decode_extra};
use crate::llm::{Api, Call, Chat, Completion, Fault, LimitField, Prompt, Sampling};
use crate::run::{Budget, Caller, Ctx};

pub fn route(api: Api) -> Route {
    let provider = "p".into();
    Route { provider, api }
}

pub fn call(messages: Value, extra_body: Value) -> Call {
    let extra = decode_extra(serde_json::from_value(extra_body).unwrap()).unwrap();
    let prompt = Prompt::new(serde_json::from_value(messages).unwrap());
    let chat = Chat::with_extra(prompt, Sampling::default(), Arc::new(extra));
    let cx = Ctx::new("test".into(), Caller::Operator, Budget::default());
    Call::new(&cx, chat, "m".into(), "m".into())
}

pub fn sent(route: Route, call: &Call) -> Value {
    let request = Request::new(call, route, LimitField::MaxTokens, false);
    serde_json::from_slice(&request.encode().concat()).unwrap()
}

/// The reply in a whole body, or in the events of a stream.
pub fn read(api: Api, events: &[Value]) -> Result<Completion, Fault> {
    let mut decoder = ResponseDecoder::new(&route(api));
    for event in events {
        decoder.push(event.to_string().as_bytes())?;
    }
    decoder.finish()
}
