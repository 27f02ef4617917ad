//! Reads the request headers that several routes and guards depend on.

use axum::http::HeaderMap;

/// A header that is not text reads as empty, so that it cannot pass for an absent one.
pub fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let value = headers.get(name)?;
    Some(value.to_str().unwrap_or_default())
}

/// Whether a header that is a list, such as `Accept`, holds `wanted`, with any parameters.
pub fn lists(headers: &HeaderMap, name: &str, wanted: &str) -> bool {
    for list in headers.get_all(name) {
        for entry in list.to_str().unwrap_or_default().split(',') {
            let value = entry.split(';').next().unwrap_or_default();
            if value.trim().eq_ignore_ascii_case(wanted) {
                return true;
            }
        }
    }
    false
}

pub fn without_port(host: &str) -> &str {
    match host.rsplit_once(':') {
        Some((name, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => name,
        _ => host,
    }
}

/// The address that the caller used, through any proxy. A caller can forge it, so it is only fit
/// to be sent back to that caller.
pub fn requested_url(headers: &HeaderMap) -> Option<String> {
    let protocol = forwarded(headers, "proto").or(first_value(headers, "x-forwarded-proto"));
    let scheme = match protocol {
        Some("https") => "https",
        _ => "http",
    };
    let host = forwarded(headers, "host")
        .or(first_value(headers, "x-forwarded-host"))
        .or(first_value(headers, "host"))?;
    let mut url = reqwest::Url::parse(&format!("{scheme}://{host}")).ok()?;
    url.set_path(first_value(headers, "x-forwarded-prefix").unwrap_or_default());
    let origin = url.origin().ascii_serialization();
    Some(format!("{origin}{}", url.path().trim_end_matches('/')))
}

/// Each proxy appends its own value, so the first is from the one nearest to the caller.
fn first_value<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let first = header_text(headers, name)?.split(',').next()?.trim();
    (!first.is_empty()).then_some(first)
}

/// One parameter of the `Forwarded` header (RFC 7239).
fn forwarded<'a>(headers: &'a HeaderMap, parameter: &str) -> Option<&'a str> {
    for pair in first_value(headers, "forwarded")?.split(';') {
        if let Some((name, value)) = pair.trim().split_once('=')
            && name.eq_ignore_ascii_case(parameter)
        {
            return Some(value.trim_matches('"'));
        }
    }
    None
}
