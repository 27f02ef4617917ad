//! Sends a run's reply as events. A plain call's pieces are passed on as they come, and a strategy's
//! winner is sent at its end.

use std::time::Duration;

use axum::response::Response;
use axum::response::sse::Event;
use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::time::timeout;

use super::error::OpenAiProblem;
use super::output::{self, ChatOutput};
use crate::http::sse;
use crate::kernel::{Envelope, Failure};
use crate::llm::codec::{ClientEncoder, ClientEvent};
use crate::llm::{Delta, Relayed};

/// How long the status is held back, in case the provider refuses. Only a long prompt can be too
/// long, and that takes longer to send and to count.
const USUAL_HOLD: Duration = Duration::from_secs(2);
const LONG_PROMPTS_HOLD: Duration = Duration::from_secs(10);
const LONG_PROMPT_BYTES: u64 = 16 << 10;

type End = Result<Envelope<ChatOutput>, Failure>;

pub struct ReplyStream<E> {
    encoder: E,
    /// None once the run has ended.
    end: Option<BoxFuture<'static, End>>,
    deltas: Relayed,
}

enum Step {
    Delta(Delta),
    End(Box<End>),
}

impl<E: ClientEncoder> ReplyStream<E> {
    pub fn new(encoder: E, end: BoxFuture<'static, End>, deltas: Relayed) -> Self {
        Self {
            encoder,
            end: Some(end),
            deltas,
        }
    }

    /// Waits a little for the reply to begin, since apps tell errors apart by their status, and a
    /// stream's is always 200.
    pub async fn open(mut self, request_bytes: u64) -> Result<Response, OpenAiProblem> {
        let hold = match request_bytes {
            ..LONG_PROMPT_BYTES => USUAL_HOLD,
            _ => LONG_PROMPTS_HOLD,
        };
        let mut first = self.encoder.open();
        match timeout(hold, self.next_step()).await {
            Ok(Some(Step::End(end))) if self.deltas.is_empty() => match *end {
                Err(failure) if is_mendable(&failure) => return Err(failure.into()),
                end => first.extend(self.encode(Step::End(end.into()))),
            },
            Ok(Some(step)) => first.extend(self.encode(step)),
            Ok(None) | Err(_) => {}
        }
        let rest = stream::unfold(self, async |mut reply| {
            let step = reply.next_step().await?;
            Some((reply.encode(step), reply))
        });
        let events = stream::iter(first).chain(rest.flat_map(stream::iter));
        Ok(sse::response(events.map(to_event)))
    }

    /// Safe to cancel.
    async fn next_step(&mut self) -> Option<Step> {
        let end = self.end.as_mut()?;
        let end = tokio::select! {
            biased;
            Some((delta, _)) = self.deltas.recv() => return Some(Step::Delta(delta)),
            end = end => end,
        };
        self.end = None;
        Some(Step::End(end.into()))
    }

    fn encode(&mut self, step: Step) -> Vec<ClientEvent> {
        let end = match step {
            Step::Delta(delta) => return self.encoder.delta(&delta),
            Step::End(end) => *end,
        };
        let mut events = Vec::new();
        while let Ok((delta, _)) = self.deltas.try_recv() {
            events.extend(self.encoder.delta(&delta));
        }
        events.extend(match end {
            Ok(envelope) => self.encoder.close(output::finished(envelope)),
            // Without an error event, a stream that ends early looks like a success.
            Err(failure) => {
                let body = OpenAiProblem::from(failure).into_body();
                self.encoder.fail(json!(body.error))
            }
        });
        events
    }
}

fn is_mendable(failure: &Failure) -> bool {
    let upstream = failure.error.upstream.as_ref();
    upstream.is_some_and(|upstream| upstream.mendable.is_some())
}

fn to_event(ClientEvent { name, data }: ClientEvent) -> Event {
    match name {
        Some(name) => Event::default().event(name).data(data),
        None => Event::default().data(data),
    }
}
