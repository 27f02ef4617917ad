//! The middleware that decides who may call.
//!
//! A body is read as JSON whatever its type, so browsers send it with no preflight. Nothing but
//! these checks stops a web page from spending the operator's money.

use std::net::IpAddr;

use axum::extract::Request;
use axum::http::HeaderMap;
use axum::middleware::Next;
use axum::response::Response;

use super::headers::{header_text, without_port};
use super::logging;
use super::refusal::refuse;
use super::server::{Server, State};
use super::settings::Settings;
use crate::llm::VIA_HEADER;
use crate::run::{Caller, Error, ErrorKind, Result, excerpt};

/// Guards every route: refuses a request that was not meant for this server.
pub async fn check_address(server: State, request: Request, next: Next) -> Response {
    let headers = request.headers();
    match check_loop(&server, headers).and_then(|()| check_host(&server.settings, headers)) {
        Ok(()) => next.run(request).await,
        Err(error) => refuse(request.uri(), error),
    }
}

/// Guards the protected routes: refuses other sites' pages and wrong keys. Handlers find the
/// [`Caller`] in the request's extensions.
pub async fn authenticate(server: State, mut request: Request, next: Next) -> Response {
    let (settings, headers) = (&server.settings, request.headers());
    match check_origin(settings, headers).and_then(|()| check_key(settings, headers)) {
        Ok(caller) => {
            logging::describe_caller(&request, &caller);
            request.extensions_mut().insert(caller);
            next.run(request).await
        }
        Err(error) => refuse(request.uri(), error),
    }
}

fn check_loop(server: &Server, headers: &HeaderMap) -> Result<()> {
    if let Some(sender) = headers.get(VIA_HEADER)
        && sender == server.llm.instance()
    {
        return Err(Error::invalid(
            "the provider's base URL points back at this thinktwice server itself: set it to the \
             model server's address",
        ));
    }
    Ok(())
}

/// Stops DNS rebinding: a site can point its own name at 127.0.0.1, and its pages are then
/// same-origin with this server.
fn check_host(settings: &Settings, headers: &HeaderMap) -> Result<()> {
    let Some(host) = header_text(headers, "host") else {
        return Ok(());
    };
    // Beyond loopback the server's names are not known, unless the operator has listed them.
    if !settings.is_on_loopback() && settings.allowed_hosts.is_empty() {
        return Ok(());
    }
    let name = without_port(host).trim_end_matches('.');
    if is_own_host(settings, name) || is_listed(&settings.allowed_hosts, name) {
        return Ok(());
    }
    let name = excerpt(name, 100);
    Err(ErrorKind::Forbidden.because(format!(
        "the Host `{name}` is not allowed: add it to THINKTWICE_ALLOWED_HOSTS"
    )))
}

/// No site can rebind an IP address or a name under `localhost`.
fn is_own_host(settings: &Settings, name: &str) -> bool {
    if let Ok(address) = name.trim_matches(['[', ']']).parse::<IpAddr>() {
        return address.is_loopback() || !settings.is_on_loopback();
    }
    let last_label = name.rsplit('.').next().unwrap_or_default();
    last_label.eq_ignore_ascii_case("localhost")
}

fn check_origin(settings: &Settings, headers: &HeaderMap) -> Result<()> {
    let origin = header_text(headers, "origin");
    let is_allowed = match (origin, header_text(headers, "sec-fetch-site")) {
        (Some(origin), _) if is_listed(&settings.allowed_origins, origin) => true,
        (_, Some("same-origin")) => true,
        // The caller is not a browser, or its user typed the address.
        (None, None | Some("none")) => true,
        // Browsers send `Sec-Fetch-Site` only over HTTPS and to loopback.
        (Some(origin), None) => is_own_origin(origin, headers),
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

fn is_own_origin(origin: &str, headers: &HeaderMap) -> bool {
    let Some((_scheme, authority)) = origin.split_once("://") else {
        return false;
    };
    ["host", "x-forwarded-host"]
        .into_iter()
        .filter_map(|name| header_text(headers, name))
        .any(|host| host.eq_ignore_ascii_case(authority))
}

fn check_key(settings: &Settings, headers: &HeaderMap) -> Result<Caller> {
    if settings.api_keys.is_empty() {
        return Ok(Caller::Anonymous);
    }
    let detail = match bearer_token(headers).map(|key| settings.api_keys.find(key)) {
        Some(Some(caller)) => return Ok(caller.clone()),
        Some(None) => "the key is not one of this server's THINKTWICE_API_KEYS or [keys]",
        None => "this server needs a key: send `Authorization: Bearer KEY`",
    };
    Err(ErrorKind::Unauthorized.because(detail))
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = header_text(headers, "authorization")?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

pub fn is_listed(allowed: &[String], name: &str) -> bool {
    allowed
        .iter()
        .any(|entry| entry == "*" || entry.eq_ignore_ascii_case(name))
}
