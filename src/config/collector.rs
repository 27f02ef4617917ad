//! Reads the standard `OTEL_*` variables that say where traces go. They are often set for a whole
//! cluster, so one that cannot be used is a warning.

use std::collections::HashMap;

use super::error::{ConfigError, Result};
use super::value::{Setting, parse_url};
use super::variables::Variables;
use crate::telemetry::Collector;

const DEFAULT_BASE: &str = "http://localhost:4318";

#[derive(Debug, thiserror::Error)]
#[error("only http/protobuf is spoken, which collectors usually take on port 4318")]
struct OtherProtocol;

#[derive(Debug, thiserror::Error)]
#[error("must be a URL with no password, such as {DEFAULT_BASE}")]
struct NotAnEndpoint;

pub fn read(vars: &Variables, warnings: &mut Vec<String>) -> Option<Collector> {
    try_read(vars).unwrap_or_else(|error| {
        warnings.push(format!("no traces are sent: {error}"));
        None
    })
}

fn try_read(vars: &Variables) -> Result<Option<Collector>> {
    let exporters = vars.text("OTEL_TRACES_EXPORTER");
    let is_chosen = exporters.map(|names| names.split(',').any(|name| name.trim() == "otlp"));
    let is_disabled = vars.text("OTEL_SDK_DISABLED");
    let is_disabled = is_disabled.is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
    if is_disabled || !is_chosen.unwrap_or(otlp(vars, "ENDPOINT").is_some()) {
        return Ok(None);
    }
    if let Some(protocol) = otlp(vars, "PROTOCOL").filter(|protocol| protocol.text == "grpc") {
        return Err(ConfigError::invalid(protocol.place, OtherProtocol));
    }
    let attributes = vars.text("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default();
    let own_name = (!attributes.contains("service.name=")).then_some(env!("CARGO_PKG_NAME"));
    let headers = otlp(vars, "HEADERS");
    Ok(Some(Collector {
        endpoint: read_endpoint(vars)?,
        headers: headers.map_or_else(HashMap::new, |headers| parse_headers(headers.text)),
        service_name: vars.text("OTEL_SERVICE_NAME").or(own_name).map(Into::into),
    }))
}

/// The variable for traces, or else the one for every signal.
fn otlp<'a>(vars: &'a Variables, name: &str) -> Option<Setting<'a>> {
    let for_traces = vars.get(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"));
    for_traces.or_else(|| vars.get(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

fn read_endpoint(vars: &Variables) -> Result<String> {
    if let Some(url) = vars.parse("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", None, parse_endpoint)? {
        return Ok(url.into());
    }
    let base = vars.parse("OTEL_EXPORTER_OTLP_ENDPOINT", None, parse_endpoint)?;
    let base = base.as_ref().map_or(DEFAULT_BASE, |url| url.as_str());
    Ok(format!("{}/v1/traces", base.trim_end_matches('/')))
}

fn parse_endpoint(text: &str) -> Result<reqwest::Url, NotAnEndpoint> {
    parse_url(text).map_err(|_| NotAnEndpoint)
}

/// Such as `api-key=abc,authorization=Basic%20abc`.
fn parse_headers(text: &str) -> HashMap<String, String> {
    let mut headers = HashMap::new();
    for (name, value) in text.split(',').filter_map(|pair| pair.split_once('=')) {
        let value = percent_encoding::percent_decode_str(value.trim()).decode_utf8_lossy();
        headers.insert(name.trim().into(), value.into());
    }
    headers
}
