//! Traces for a collector, made from the same spans as the logs. Only this module names OpenTelemetry.
//!
//! Spans are exported and events are not, so no prompt, reply or error's detail ever leaves. With no
//! collector, each function here returns at once.

mod export;
mod spans;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub use export::{Collector, Exporter, UNTRACED};
pub use spans::{
    describe_call, describe_invocation, describe_request, describe_verifier, name_request, pass_on,
    record_failure, record_status, record_tokens, record_verdict,
};

static IS_ON: AtomicBool = AtomicBool::new(false);

pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}
