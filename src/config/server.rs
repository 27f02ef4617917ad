//! Reads where the HTTP server listens, and whom it lets in.

use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use reqwest::Url;
use tokio::sync::Semaphore;

use super::error::{Cause, ConfigError, Result};
use super::file::{List, SettingsFile};
use super::value::{Count, Setting, parse_key, parse_url};
use super::variables::Variables;
use crate::http;

const DEFAULT_LISTEN: &str = "127.0.0.1:8080";
const DEFAULT_MAX_BODY_BYTES: usize = 8 << 20;
const DEFAULT_CLIENT_TIMEOUT: Duration = Duration::from_secs(30);
const DEFAULT_SHUTDOWN_GRACE: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
enum ServerError {
    #[error("`{0}` is not a host and port, such as {DEFAULT_LISTEN} or 0.0.0.0:8080")]
    NotAddress(String),
    #[error("`{0}` is not an origin, such as https://app.example.com, or *")]
    NotOrigin(String),
    #[error("`{0}` is not a host name, such as llm.example.com, or *")]
    NotHostName(String),
    #[error("names nothing: list values, or remove it")]
    EmptyList,
}

pub fn read(
    listen_flag: Option<&str>,
    vars: &Variables,
    file: &SettingsFile,
) -> Result<http::Settings> {
    let listen = read_listen_address(listen_flag, vars, file)?;
    let api_keys = read_list(vars, file, "api_keys", &file.api_keys, parse_key)?;
    let allowed_origins = read_list(
        vars,
        file,
        "allowed_origins",
        &file.allowed_origins,
        parse_origin,
    )?;
    let allowed_hosts = read_list(
        vars,
        file,
        "allowed_hosts",
        &file.allowed_hosts,
        parse_host_name,
    )?;
    let public_url = file.setting("public_url", &file.public_url);
    let public_url = vars.parse("THINKTWICE_PUBLIC_URL", public_url, parse_url)?;
    let limits = &file.limits;
    Ok(http::Settings {
        listen,
        api_keys: http::Keys::new(api_keys),
        allowed_origins,
        allowed_hosts,
        public_url: public_url.map(|url| url.as_str().trim_end_matches('/').into()),
        max_body_bytes: limits
            .body_bytes
            .map_or(DEFAULT_MAX_BODY_BYTES, Count::as_usize),
        max_connections: Semaphore::MAX_PERMITS,
        client_timeout: limits
            .client_timeout_ms
            .map_or(DEFAULT_CLIENT_TIMEOUT, Count::as_milliseconds),
        shutdown_grace: limits
            .shutdown_grace_ms
            .map_or(DEFAULT_SHUTDOWN_GRACE, Count::as_milliseconds),
    })
}

fn read_listen_address(
    flag: Option<&str>,
    vars: &Variables,
    file: &SettingsFile,
) -> Result<SocketAddr> {
    let configured = vars
        .get("THINKTWICE_LISTEN")
        .or(file.setting("listen", &file.listen));
    let setting = match configured {
        Some(setting) if flag.is_none() => setting,
        _ => Setting {
            place: "--listen".into(),
            text: flag.unwrap_or(DEFAULT_LISTEN),
        },
    };
    setting.parse(parse_address)
}

/// Reads a list from its variable, which is `key` in upper case after `THINKTWICE_`, or else from
/// the file.
fn read_list<E: Into<Cause>>(
    vars: &Variables,
    file: &SettingsFile,
    key: &str,
    from_file: &Option<List>,
    parse_item: fn(&str) -> Result<String, E>,
) -> Result<Vec<String>> {
    let variable = format!("THINKTWICE_{}", key.to_uppercase());
    let from_file = from_file.as_ref().map(List::joined);
    let Some(setting) = vars.get(&variable).or(file.setting(key, &from_file)) else {
        return Ok(Vec::new());
    };
    let mut items = Vec::new();
    for text in setting.text.split(',').map(str::trim) {
        if !text.is_empty() {
            let item =
                parse_item(text).map_err(|cause| ConfigError::invalid(&setting.place, cause))?;
            items.push(item);
        }
    }
    // A list of keys that is only commas must not leave the server open.
    if items.is_empty() {
        return Err(ConfigError::invalid(setting.place, ServerError::EmptyList));
    }
    Ok(items)
}

fn parse_address(text: &str) -> Result<SocketAddr, ServerError> {
    let addresses = text.to_socket_addrs().into_iter().flatten();
    // IPv4 is preferred: `localhost` may resolve to IPv6 first, where clients of 127.0.0.1 would
    // not find us.
    addresses
        .min_by_key(SocketAddr::is_ipv6)
        .ok_or_else(|| ServerError::NotAddress(text.into()))
}

fn parse_origin(text: &str) -> Result<String, ServerError> {
    if text == "*" {
        return Ok(text.into());
    }
    match Url::parse(text) {
        Ok(url) if url.has_host() && !text.contains('*') && matches!(url.path(), "" | "/") => {
            Ok(url.as_str().trim_end_matches('/').into())
        }
        _ => Err(ServerError::NotOrigin(text.into())),
    }
}

fn parse_host_name(text: &str) -> Result<String, ServerError> {
    if text.contains(['/', ' ']) {
        return Err(ServerError::NotHostName(text.into()));
    }
    Ok(http::without_port(text).to_lowercase())
}
