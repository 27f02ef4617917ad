//! Gives spans the names and attributes of OpenTelemetry's conventions for HTTP and for GenAI.

use opentelemetry::propagation::{Extractor, Injector, TextMapPropagator};
use opentelemetry::trace::{Status, TraceContextExt};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

use super::is_on;

const OPERATION: &str = "gen_ai.operation.name";

/// Puts a new request's span under the caller's `traceparent`. The span must have the empty field
/// `otel.kind`.
pub fn describe_request(span: &Span, method: &str, headers: &HeaderMap) {
    if is_on() {
        // It fails only for a span that is not exported.
        let _ = span.set_parent(TraceContextPropagator::new().extract(&Incoming(headers)));
        span.record("otel.kind", "server");
        span.set_attribute("http.request.method", method.to_owned());
        rename(span, method.into());
    }
}

/// Once its route is known.
pub fn name_request(span: &Span, method: &str, route: &str) {
    if is_on() {
        span.set_attribute("http.route", route.to_owned());
        rename(span, format!("{method} {route}"));
    }
}

pub fn record_status(span: &Span, status: u16) {
    if is_on() {
        span.set_attribute("http.response.status_code", i64::from(status));
        if status >= 500 {
            record_failure(span, &status.to_string());
        }
    }
}

pub fn describe_invocation(span: &Span, function: &str) {
    if is_on() {
        span.set_attribute(OPERATION, "invoke_workflow");
        span.set_attribute("gen_ai.workflow.name", function.to_owned());
        rename(span, format!("invoke_workflow {function}"));
    }
}

/// A call to a model, with its retries. The span must have the field `otel.kind`.
pub fn describe_call(span: &Span, operation: &'static str, provider: &str, model: &str) {
    if is_on() {
        span.record("otel.kind", "client");
        span.set_attribute(OPERATION, operation);
        span.set_attribute("gen_ai.provider.name", provider.to_owned());
        span.set_attribute("gen_ai.request.model", model.to_owned());
        rename(span, format!("{operation} {model}"));
    }
}

/// `cached` is part of `input`.
pub fn record_tokens(span: &Span, input: Option<u64>, cached: Option<u64>, output: Option<u64>) {
    for (name, count) in [
        ("gen_ai.usage.input_tokens", input),
        ("gen_ai.usage.cache_read.input_tokens", cached),
        ("gen_ai.usage.output_tokens", output),
    ] {
        if let Some(count) = count.filter(|_| is_on()) {
            span.set_attribute(name, count as i64);
        }
    }
}

pub fn describe_verifier(span: &Span, kind: &'static str) {
    if is_on() {
        span.set_attribute(OPERATION, "execute_tool");
        span.set_attribute("gen_ai.tool.name", kind);
        span.set_attribute("gen_ai.evaluation.name", kind);
        rename(span, format!("execute_tool {kind}"));
    }
}

pub fn record_verdict(span: &Span, has_passed: bool, score: f64) {
    if is_on() {
        let label = if has_passed { "pass" } else { "fail" };
        span.set_attribute("gen_ai.evaluation.score.label", label);
        span.set_attribute("gen_ai.evaluation.score.value", score);
    }
}

/// Only the error's `code`, since its detail may quote a prompt.
pub fn record_failure(span: &Span, code: &str) {
    if is_on() {
        span.set_attribute("error.type", code.to_owned());
        span.set_status(Status::error(code.to_owned()));
    }
}

/// Adds the current span to the headers of a request to a provider or a webhook.
pub fn pass_on(headers: &mut HeaderMap) {
    if is_on() {
        let context = Span::current().context();
        TraceContextPropagator::new().inject_context(&context, &mut Outgoing(headers));
    }
}

/// This starts the span, after which its parent and its kind are fixed.
fn rename(span: &Span, name: String) {
    span.context().span().update_name(name);
}

struct Incoming<'a>(&'a HeaderMap);

impl Extractor for Incoming<'_> {
    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.to_str().ok()
    }

    fn keys(&self) -> Vec<&str> {
        self.0.keys().map(HeaderName::as_str).collect()
    }
}

struct Outgoing<'a>(&'a mut HeaderMap);

impl Injector for Outgoing<'_> {
    fn set(&mut self, name: &str, value: String) {
        if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value))
            && !value.is_empty()
        {
            self.0.insert(name, value);
        }
    }
}
