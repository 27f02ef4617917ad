//! Who may call. A JSON body is read whatever its type, so nothing but these checks stops a web page from spending.

use std::net::IpAddr;

use axum::extract::Request;
use axum::http::HeaderMap;

use super::{Server, Settings};
use crate::llm::VIA_HEADER;
use crate::run::{Error, ErrorKind, Result, excerpt};

pub fn check(server: &Server, request: &Request) -> Result<()> {
    let (headers, path) = (request.headers(), request.uri().path());
    if headers
        .get(VIA_HEADER)
        .is_some_and(|sender| sender == server.llm.instance())
    {
        return Err(Error::invalid(
            "the provider's base URL points back at this thinktwice server itself: set it to the model server's address",
        ));
    }
    check_host(&server.settings, headers)?;
    if is_public(path) {
        return Ok(());
    }
    check_site(&server.settings, headers)?;
    check_key(&server.settings, headers)
}

/// Pages and probes, which spend nothing and reveal nothing.
fn is_public(path: &str) -> bool {
    matches!(
        path,
        "/" | "/healthz" | "/readyz" | "/openapi.json" | "/docs"
    ) || ["/docs/", "/playground/"]
        .iter()
        .any(|folder| path.starts_with(folder))
}

/// A site can point its own name at 127.0.0.1, and its pages are then same-origin with this server.
fn check_host(settings: &Settings, headers: &HeaderMap) -> Result<()> {
    let is_local = settings.listen.ip().is_loopback();
    // Beyond loopback the server's names are not known, unless the operator has listed them.
    let Some(host) =
        text(headers, "host").filter(|_| is_local || !settings.allowed_hosts.is_empty())
    else {
        return Ok(());
    };
    let name = without_port(host).trim_end_matches('.');
    let is_own = name
        .trim_matches(['[', ']'])
        .parse()
        .is_ok_and(|address: IpAddr| address.is_loopback() || !is_local)
        || name
            .rsplit('.')
            .next()
            .is_some_and(|last| last.eq_ignore_ascii_case("localhost"));
    if is_own || is_listed(&settings.allowed_hosts, name) {
        return Ok(());
    }
    let name = excerpt(name, 100);
    Err(ErrorKind::Forbidden.because(format!(
        "the Host `{name}` is not allowed: add it to THINKTWICE_ALLOWED_HOSTS"
    )))
}

fn check_site(settings: &Settings, headers: &HeaderMap) -> Result<()> {
    let is_own = |origin: &str| {
        let authority = origin.split_once("://").map(|(_, authority)| authority);
        let mut hosts = ["host", "x-forwarded-host"]
            .into_iter()
            .filter_map(|name| text(headers, name));
        hosts.any(|host| authority.is_some_and(|authority| authority.eq_ignore_ascii_case(host)))
    };
    let origin = text(headers, "origin");
    let is_allowed = match (origin, text(headers, "sec-fetch-site")) {
        (Some(origin), _) if is_listed(&settings.allowed_origins, origin) => true,
        (_, Some("same-origin")) | (None, None | Some("none")) => true,
        (Some(origin), None) => is_own(origin),
        _ => false,
    };
    if is_allowed {
        return Ok(());
    }
    let origin = excerpt(origin.unwrap_or("another site"), 100);
    Err(ErrorKind::Forbidden.because(format!(
        "pages from {origin} may not call: add the origin to THINKTWICE_ALLOWED_ORIGINS"
    )))
}

fn check_key(settings: &Settings, headers: &HeaderMap) -> Result<()> {
    if settings.api_keys.is_empty() {
        return Ok(());
    }
    match text(headers, "authorization").and_then(|value| value.split_once(' ')) {
        Some((scheme, key)) if scheme.eq_ignore_ascii_case("bearer") => {
            match settings.api_keys.accept(key.trim()) {
                true => Ok(()),
                false => Err(ErrorKind::Unauthorized
                    .because("the key is not one of this server's THINKTWICE_API_KEYS")),
            }
        }
        _ => Err(ErrorKind::Unauthorized
            .because("this server needs a key: send `Authorization: Bearer KEY`")),
    }
}

pub fn is_listed(allowed: &[String], name: &str) -> bool {
    allowed
        .iter()
        .any(|entry| entry == "*" || entry.eq_ignore_ascii_case(name))
}

pub fn without_port(host: &str) -> &str {
    host.rsplit_once(':')
        .filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()))
        .map_or(host, |(name, _)| name)
}

/// A header that is not text reads as empty, so that it cannot pass for an absent one.
pub fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers
        .get(name)
        .map(|value| value.to_str().unwrap_or_default())
}
