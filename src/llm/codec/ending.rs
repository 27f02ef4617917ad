//! Reads why a reply ended. Providers have many words for a reply that broke off and keep adding to
//! them, so a reply is whole only if its reason is known to mean that.

use crate::llm::completion::FinishReason;
use crate::llm::fault::{Bill, Fault, Remedy};

/// Some servers give no reason at all.
const WHOLE: [&str; 22] = [
    "",
    "stop",
    "tool_calls",
    "tool_call",
    "tool_use",
    "function_call",
    "end_turn",
    "end_of_turn",
    "end",
    "stop_sequence",
    "stop_token",
    "eos",
    "eos_token",
    "endoftext",
    "complete",
    "completed",
    "finished",
    "done",
    "normal",
    "success",
    "null",
    "none",
];
const AT_A_LIMIT: [&str; 7] = [
    "length",
    "model_length",
    "max_tokens",
    "max_output_tokens",
    "token_limit",
    "context_length",
    "model_context_window_exceeded",
];
/// Another attempt may well reach its end.
const PASSING: [&str; 9] = [
    "error",
    "network_error",
    "insufficient_system_resource",
    "abort",
    "aborted",
    "cancelled",
    "repetition",
    "malformed_function_call",
    "schema_enforcement_failed",
];

pub fn read(finish_reason: &str) -> Result<FinishReason, Fault> {
    let reason = finish_reason.trim().to_ascii_lowercase();
    let (cause, remedy) = match reason.as_str() {
        reason if WHOLE.contains(&reason) => return Ok(FinishReason::Stop),
        reason if AT_A_LIMIT.contains(&reason) => return Ok(FinishReason::Length),
        "refusal" => return Ok(FinishReason::Refusal),
        reason if reason.starts_with("content_filter") => {
            ("withheld the reply with its content filter", Remedy::None)
        }
        reason if PASSING.contains(&reason) => ("broke off the reply", Remedy::Retry(None)),
        _ => ("broke off the reply", Remedy::None),
    };
    let cause = format!("{cause} (finish_reason {finish_reason})");
    Err(Fault::upstream(cause, remedy, Bill::UNKNOWN))
}
