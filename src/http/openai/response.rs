//! Sends a run's result as a chat completion, whole or in chunks.
//!
//! Chunks carry no `id:`, `retry:` or event name, since OpenAI's SDKs fail on those.

use axum::response::sse::Event;
use axum::response::{IntoResponse, Response};
use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::error::OpenAiProblem;
use crate::http::sse;
use crate::kernel::{Envelope, Failure, RunStream};
use crate::llm::codec::chat::ResponseEncoder;
use crate::llm::{Completion, Delta, Relayed};
use crate::run::{Error, Result};
use crate::strategy::WinningReply;

/// A run's output, sorted into the model's message and the rest.
pub struct ChatOutput {
    pub completion: Completion,
    /// For the field `thinktwice`.
    pub details: Map<String, Value>,
}

impl ChatOutput {
    pub fn from_outcome(outcome: &RawValue) -> Result<Self> {
        #[derive(Deserialize)]
        struct Sorted {
            #[serde(flatten)]
            reply: WinningReply,
            #[serde(flatten)]
            details: Map<String, Value>,
        }
        let Sorted { reply, details } =
            serde_json::from_str(outcome.get()).map_err(Error::internal)?;
        Ok(Self {
            completion: reply.into(),
            details,
        })
    }
}

pub fn whole(encoder: &ResponseEncoder, mut envelope: Envelope<ChatOutput>) -> Value {
    let extension = take_extension(&mut envelope);
    encoder.whole(&envelope.output.completion, &envelope.usage, extension)
}

/// The field `thinktwice`: all of the envelope that OpenAI's format has no place for.
fn take_extension(envelope: &mut Envelope<ChatOutput>) -> Value {
    let mut extension = Value::Object(std::mem::take(&mut envelope.output.details));
    extension["run_id"] = json!(envelope.run_id);
    extension["usage"] = json!(envelope.usage);
    extension["elapsed_ms"] = json!(envelope.elapsed_ms);
    extension
}

/// A plain call's pieces are passed on as they come. A strategy's winner is sent at its end.
pub struct ChunkStream {
    encoder: ResponseEncoder,
    /// None once the run has ended.
    end: Option<BoxFuture<'static, Result<Envelope<ChatOutput>, Failure>>>,
    deltas: Relayed,
    has_sent_deltas: bool,
    wants_usage: bool,
}

impl ChunkStream {
    pub fn new(
        encoder: ResponseEncoder,
        run: RunStream<ChatOutput>,
        deltas: Relayed,
        wants_usage: bool,
    ) -> Self {
        Self {
            encoder,
            end: Some(Box::pin(run.end())),
            deltas,
            has_sent_deltas: false,
            wants_usage,
        }
    }

    /// The data of the next events.
    async fn next(&mut self) -> Option<Vec<String>> {
        let end = self.end.as_mut()?;
        let end = tokio::select! {
            biased;
            Some((delta, _)) = self.deltas.recv() => return Some(vec![self.delta_chunk(&delta)]),
            end = end => end,
        };
        self.end = None;
        let mut chunks = Vec::new();
        while let Ok((delta, _)) = self.deltas.try_recv() {
            chunks.push(self.delta_chunk(&delta));
        }
        match end {
            Ok(envelope) => chunks.extend(self.last_chunks(envelope)),
            // Without an error event, a stream that ends early looks like a success.
            Err(failure) => {
                let body = OpenAiProblem::from(failure).into_body();
                chunks.push(json!(body).to_string());
            }
        }
        Some(chunks)
    }

    fn delta_chunk(&mut self, delta: &Delta) -> String {
        self.has_sent_deltas = true;
        self.encoder.delta_chunk(delta).to_string()
    }

    fn last_chunks(&self, mut envelope: Envelope<ChatOutput>) -> Vec<String> {
        let extension = take_extension(&mut envelope);
        let completion = &envelope.output.completion;
        let mut chunks = Vec::new();
        if !self.has_sent_deltas {
            chunks.push(self.encoder.completion_chunk(completion).to_string());
        }
        let closing = self.encoder.closing_chunk(completion, extension);
        chunks.push(closing.to_string());
        if self.wants_usage {
            chunks.push(self.encoder.usage_chunk(&envelope.usage).to_string());
        }
        chunks.push(ResponseEncoder::DONE.into());
        chunks
    }
}

impl IntoResponse for ChunkStream {
    fn into_response(self) -> Response {
        let opening = stream::iter([self.encoder.opening_chunk().to_string()]);
        let rest = stream::unfold(self, async |mut chunks| {
            Some((chunks.next().await?, chunks))
        });
        let data = opening.chain(rest.flat_map(stream::iter));
        sse::response(data.map(|data| Event::default().data(data)))
    }
}
