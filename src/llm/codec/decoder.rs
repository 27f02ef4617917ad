//! Reads a provider's response in any format, whole or event by event. A failure is never taken for
//! a reply.

use super::assembly::Assembly;
use super::request::Route;
use super::{anthropic, chat, responses};
use crate::llm::completion::{Completion, Delta};
use crate::llm::fault::Fault;
use crate::llm::settings::Api;

pub struct ResponseDecoder {
    reader: Reader,
    reply: Assembly,
}

enum Reader {
    Chat,
    Responses(Box<responses::response::Reader>),
    Anthropic(Box<anthropic::response::Reader>),
}

impl ResponseDecoder {
    pub fn new(route: &Route) -> Self {
        let reader = match route.api {
            Api::Chat => Reader::Chat,
            Api::Responses => Reader::Responses(responses::response::Reader::new(route).into()),
            Api::Anthropic => Reader::Anthropic(anthropic::response::Reader::new(route).into()),
        };
        let reply = Assembly::default();
        Self { reader, reply }
    }

    /// Takes a whole body, or the data of one event.
    pub fn push(&mut self, json: &[u8]) -> Result<(), Fault> {
        match &mut self.reader {
            Reader::Chat => chat::response::read(json, &mut self.reply),
            Reader::Responses(reader) => reader.read(json, &mut self.reply),
            Reader::Anthropic(reader) => reader.read(json, &mut self.reply),
        }
    }

    /// What has been added to the reply since the last time.
    pub fn take_deltas(&mut self) -> impl Iterator<Item = Delta> {
        self.reply.unsent.drain(..)
    }

    pub fn has_finish_reason(&self) -> bool {
        self.reply.finish_reason.is_some()
    }

    /// Whether the last event has come.
    pub fn is_closed(&self) -> bool {
        self.reply.is_closed
    }

    /// About how much memory the reply takes so far.
    pub fn bytes(&self) -> usize {
        self.reply.completion.bytes()
    }

    /// Charges `fault` for what has arrived so far.
    pub fn bill(&self, fault: Fault) -> Fault {
        self.reply.bill(fault)
    }

    pub fn finish(self) -> Result<Completion, Fault> {
        self.reply.finish()
    }
}
