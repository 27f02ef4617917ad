//! Carries a run's events to the one front that listens to them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::budget::Usage;
use super::event::Event;

/// Past this backlog a slow listener gets no more `delta` events. The whole text still follows.
const MAX_BACKLOG: usize = 1024;

/// How much a listener wants to hear. Each includes the one before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Interest {
    Progress,
    /// Progress, and each candidate's text as it is written.
    Deltas,
    /// All that, and what a live view needs besides: each call, and which candidate won.
    Details,
}

/// An event, with the function that sent it and what the run had spent by then.
#[derive(Debug)]
pub struct StampedEvent {
    pub event: Event,
    pub function: Arc<str>,
    /// Tells apart the invocations of one function. Only for a listener that wants details.
    pub invocation: Option<u32>,
    /// None for `started` and `delta`.
    pub usage: Option<Usage>,
}

impl StampedEvent {
    /// The event's fields and its stamp, as one JSON object.
    pub fn data(&self) -> Value {
        let mut data = json!(self.event)["data"].take();
        if let Some(fields) = data.as_object_mut() {
            // An agent's step has a `function` of its own: the one that the model called.
            fields.entry("function").or_insert(json!(self.function));
            if let Some(invocation) = self.invocation {
                fields.insert("invocation".into(), json!(invocation));
            }
            if let Some(usage) = &self.usage {
                fields.insert("usage".into(), json!(usage));
            }
        }
        data
    }
}

/// The run's end of the channel.
pub struct Listener {
    /// Boxed, because a channel sets aside room for 32 items at a time, even for an idle stream.
    sender: mpsc::UnboundedSender<Box<StampedEvent>>,
    backlog: Arc<AtomicUsize>,
    has_started: AtomicBool,
    pub interest: Interest,
}

/// The front's end of the channel.
pub struct Events {
    receiver: mpsc::UnboundedReceiver<Box<StampedEvent>>,
    backlog: Arc<AtomicUsize>,
}

pub fn channel(interest: Interest) -> (Listener, Events) {
    let (sender, receiver) = mpsc::unbounded_channel();
    let backlog = Arc::<AtomicUsize>::default();
    let listener = Listener {
        sender,
        backlog: backlog.clone(),
        has_started: false.into(),
        interest,
    };
    (listener, Events { receiver, backlog })
}

impl Listener {
    pub fn has_started(&self) -> bool {
        self.has_started.load(Relaxed)
    }

    /// True for the first call alone.
    pub fn mark_started(&self) -> bool {
        !self.has_started.swap(true, Relaxed)
    }

    pub fn is_keeping_up(&self) -> bool {
        self.backlog.load(Relaxed) < MAX_BACKLOG
    }

    pub fn send(&self, event: StampedEvent) {
        self.backlog.fetch_add(1, Relaxed);
        // Sending fails only when the front has left, and then it is about to drop the run.
        let _ = self.sender.send(Box::new(event));
    }
}

impl Events {
    pub async fn next(&mut self) -> Option<StampedEvent> {
        let event = self.receiver.recv().await?;
        self.backlog.fetch_sub(1, Relaxed);
        Some(*event)
    }

    /// The next event, if one is already waiting.
    pub fn try_next(&mut self) -> Option<StampedEvent> {
        let event = self.receiver.try_recv().ok()?;
        self.backlog.fetch_sub(1, Relaxed);
        Some(*event)
    }
}
