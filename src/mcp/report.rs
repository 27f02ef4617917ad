//! A run's events and its end, as a tool reports them.

use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::json;

use crate::kernel::{Envelope, Failure};
use crate::run::{Event, StampedEvent, excerpt};

pub fn result(end: Result<Envelope, Failure>) -> CallToolResult {
    match end {
        Ok(envelope) => CallToolResult::structured(json!(envelope)),
        // An error is text alone, because some clients check any structured content against the
        // output schema.
        Err(failure) => {
            let mut problem = json!({
                "code": failure.error.kind.code(),
                "detail": failure.error.detail,
                "run_id": failure.run_id,
                "usage": failure.usage,
            });
            if let Some(upstream) = failure.error.upstream {
                problem["upstream"] = json!(upstream);
            }
            CallToolResult::error(vec![ContentBlock::text(problem.to_string())])
        }
    }
}

/// A line for a person, such as `candidate: 42`.
pub fn progress(stamped: &StampedEvent) -> String {
    let event = &stamped.event;
    let summary = match event {
        Event::Started { .. } => Some(&*stamped.function),
        _ => event.summary(),
    };
    match summary {
        Some(summary) => format!("{}: {}", event.name(), excerpt(summary, 200)),
        None => event.name().into(),
    }
}
