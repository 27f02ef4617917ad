//! Writes a request in the chat format, in whose words it already is.

use std::borrow::Cow;

use bytes::Bytes;

use crate::llm::codec::body::{Body, Encoded, Variant, encode_items, encode_prompt};
use crate::llm::codec::reasoning;
use crate::llm::codec::request::Request;
use crate::llm::message::Message;

pub fn encode(request: &Request) -> Vec<Bytes> {
    let prompt = encode_prompt(request, encode_messages);
    let mut body = Body::new(request.fields());
    body.add_list("messages", prompt.into_iter().map(|part| part.turns));
    body.close()
}

fn encode_messages(messages: &[Message], variant: &Variant) -> Encoded {
    let mut messages: Vec<Cow<Message>> = messages.iter().map(Cow::Borrowed).collect();
    for message in &mut messages {
        let is_unwanted = !variant.has_reasoning || reasoning::is_of_another_format(message);
        if is_unwanted && !message.rest.is_empty() {
            let rest = &mut message.to_mut().rest;
            rest.retain(|name, _| !reasoning::FIELDS.contains(&name.as_str()));
        }
    }
    Encoded {
        turns: encode_items(&messages),
        ..Encoded::default()
    }
}
