//! A run's events and its end, as a tool reports them.

use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::json;

use crate::kernel::{Envelope, Failure};
use crate::run::{Event, excerpt};

pub fn result(end: Result<Envelope, Failure>) -> CallToolResult {
    match end {
        Ok(envelope) => CallToolResult::structured(json!(envelope)),
        // Text alone: some clients check any structured content against the output schema, even an error's.
        Err(Failure {
            error,
            run_id,
            usage,
        }) => {
            let problem = json!({"code": error.kind.code(), "detail": error.detail, "run_id": run_id, "usage": usage});
            CallToolResult::error(vec![ContentBlock::text(problem.to_string())])
        }
    }
}

/// A line for a person, such as `candidate: 42`.
pub fn progress(event: &Event) -> String {
    match event.summary() {
        Some(summary) => format!("{}: {}", event.name(), excerpt(summary, 200)),
        None => event.name().into(),
    }
}
