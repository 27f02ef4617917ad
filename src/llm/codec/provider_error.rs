//! Reads a provider's error, in any of the shapes in use, and tells whether it is transient.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::{Map, Value};

use crate::llm::fault::{Bill, Fault, Remedy};
use crate::run::{Error, Mendable, Upstream};

/// Signs, anywhere in the error, that the operator's account cannot be used, whatever the status.
const OF_THE_ACCOUNT: [&str; 11] = [
    "insufficient_quota",
    "credit_balance_exhausted",
    "credit balance is too low",
    "spend_limit",
    "usage_limit_exceeded",
    "api usage limits",
    "billing_error",
    "api key not valid",
    "api key expired",
    "incorrect api key",
    "valid api key",
];
/// Signs that the prompt does not fit the model.
const OF_A_LONG_PROMPT: [&str; 10] = [
    "context_length_exceeded",
    "exceed_context_size",
    "input is too large",
    "maximum context length",
    "maximum prompt length",
    "prompt is too long",
    "exceeds the context window",
    "exceed context limit",
    "exceeds the available context size",
    "exceeds the maximum number of tokens",
];
/// Signs of a rate limit that a short wait will not lift.
const OF_A_LASTING_LIMIT: [&str; 2] = ["request too large", "perday"];
/// Codes that say no more than the status 400 does.
const VAGUE_CODES: [&str; 3] = ["", "invalid_request_error", "invalid-argument"];

/// The status that an error inside a 200 stands for, by its code or else its type.
const IMPLIED_STATUSES: [(&str, u16); 14] = [
    ("rate_limit_exceeded", 429),
    ("rate_limit_error", 429),
    ("too_many_requests", 429),
    ("insufficient_quota", 429),
    ("context_length_exceeded", 400),
    ("invalid_request_error", 400),
    ("invalid_prompt", 400),
    ("invalid_image", 400),
    ("authentication_error", 401),
    ("billing_error", 402),
    ("permission_error", 403),
    ("not_found_error", 404),
    ("request_too_large", 413),
    ("overloaded_error", 529),
];

/// What llama.cpp and LM Studio tell every running call when together they fill the context. A
/// prompt that is too long by itself gets another message.
const SHARED_CONTEXT_IS_FULL: &str = "context size has been exceeded";

#[derive(Clone, Debug)]
pub struct ProviderError {
    pub status: u16,
    pub message: String,
    pub code: String,
    /// Its type, for a provider that has no codes.
    kind: String,
    /// The parameter at fault, or empty.
    pub param: String,
    /// The whole error in lower case.
    raw: String,
    retry_after: Option<Duration>,
}

impl ProviderError {
    pub fn new(status: u16, headers: &HeaderMap, body: &[u8]) -> Self {
        let body = serde_json::from_slice(body)
            .unwrap_or_else(|_| Value::from(String::from_utf8_lossy(body).trim()));
        // Gemini wraps the error in an array, and older vLLM does not wrap it at all.
        let body = body.get(0).unwrap_or(&body);
        let mut error = Self::read(status, body.get("error").unwrap_or(body));
        error.retry_after = retry_after_header(headers).or(error.retry_after);
        error
    }

    /// An error inside a 200, which may carry a status of its own.
    pub fn inside_success(error: &Value) -> Self {
        let stated = ["status_code", "code", "status"]
            .iter()
            .filter_map(|name| text_of(&error[name]).parse().ok())
            .find(|status| (400..600).contains(status));
        let implied = ["code", "type"].iter().find_map(|name| {
            let mut known = IMPLIED_STATUSES.iter();
            known.find_map(|(word, status)| (error[name] == *word).then_some(*status))
        });
        Self::read(stated.or(implied).unwrap_or(502), error)
    }

    fn read(status: u16, error: &Value) -> Self {
        let mut message = text_of(
            error
                .get("message")
                .or(error.get("detail"))
                .unwrap_or(error),
        );
        // OpenRouter's own message is only "Provider returned error".
        if let Some(upstream) = error["metadata"]["raw"].as_str() {
            message = format!("{message}: {upstream}");
        }
        let kinds = [
            &error["details"]["error_code"],
            &error["metadata"]["error_type"],
            &error["type"],
            &error["status"],
        ];
        let kind = kinds.into_iter().find_map(Value::as_str);
        Self {
            status,
            message,
            kind: kind.unwrap_or_default().into(),
            code: text_of(&error["code"]),
            param: text_of(&error["param"]),
            raw: error.to_string().to_lowercase(),
            retry_after: gemini_retry_delay(error),
        }
    }

    pub fn into_fault(self) -> Fault {
        let cure = match self.status {
            300..=399 => " (redirects are not followed: set the base URL to the final address)",
            401 => " (check the provider's key)",
            404 => {
                " (check the model's name, and that the base URL ends as the provider says, often \
                 in /v1)"
            }
            _ => "",
        };
        let cause = format!("answered {}{cure}: {}", self.status, self.message);
        Fault {
            remedy: self.remedy(),
            ..Fault::refused(Error::upstream(cause).caused_by(self.into_upstream()))
        }
    }

    fn into_upstream(self) -> Upstream {
        // A number in `code` only repeats the status, or is not documented.
        let is_named = self.code.parse::<u64>().is_err() && !self.code.is_empty();
        let mendable = self.mendable(if is_named { &self.code } else { "" });
        let code = if is_named { self.code } else { self.kind };
        Upstream {
            status: self.status,
            code: Some(code).filter(|code| !code.is_empty()),
            param: Some(self.param).filter(|param| !param.is_empty()),
            retry_after: self.retry_after,
            mendable,
        }
    }

    fn mendable(&self, code: &str) -> Option<Mendable> {
        // xAI has a whole sentence there.
        let is_vague = VAGUE_CODES.contains(&code) || code.contains(' ');
        match self.status {
            _ if self.shows(&OF_THE_ACCOUNT) => None,
            429 => Some(Mendable::RateLimit),
            _ if self.shows(&OF_A_LONG_PROMPT) && is_vague => Some(Mendable::LongPrompt),
            400 | 413 | 422 if !self.is_transient() => Some(Mendable::Request),
            404 if self.raw.contains("model") => Some(Mendable::Request),
            _ => None,
        }
    }

    fn shows(&self, signs: &[&str]) -> bool {
        signs.iter().any(|sign| self.raw.contains(sign))
    }

    /// Some models stream only for a verified account, or only without tools.
    pub fn blames_streaming(&self) -> bool {
        let mut words = self.raw.split(|sign: char| !sign.is_alphabetic());
        matches!(self.status, 400 | 403 | 422 | 501) && words.any(|word| word.starts_with("stream"))
    }

    fn remedy(&self) -> Remedy {
        if self.raw.contains(SHARED_CONTEXT_IS_FULL) {
            Remedy::TakeTurns
        } else if !self.is_transient() {
            Remedy::None
        } else if self.status == 429 {
            Remedy::SlowDown(self.retry_after)
        } else {
            Remedy::Retry(self.retry_after)
        }
    }

    fn is_transient(&self) -> bool {
        match self.status {
            // Groq blames the request for a bad tool call by the model. Another sample may be fine.
            400 => self.code == "tool_use_failed",
            402 => self.retry_after.is_some(),
            501 | 505 => false,
            408 | 409 | 429 | 498 | 500.. => {
                !self.shows(&OF_THE_ACCOUNT)
                    && !self.shows(&OF_A_LONG_PROMPT)
                    && !self.shows(&OF_A_LASTING_LIMIT)
            }
            _ => false,
        }
    }
}

/// Some servers send null, `""`, `false` or `{}` for "no error".
pub fn is_real_error(error: &Value) -> bool {
    let is_empty_object = error.as_object().is_some_and(Map::is_empty);
    !error.is_null() && error != "" && error != false && !is_empty_object
}

/// The fault for a body that is neither a reply nor an error.
pub fn unreadable(body: &[u8]) -> Fault {
    let body = String::from_utf8_lossy(body);
    let body = body.trim();
    // A web page means a wrong base URL, whereas broken JSON may be transient.
    if body.starts_with('<') {
        let cause = format!("sent something that is not a reply (check the base URL): {body}");
        return Fault::upstream(cause, Remedy::None, Bill::Refused);
    }
    let cause = format!("sent something that is not a reply: {body}");
    Fault::upstream(cause, Remedy::Retry(None), Bill::UNKNOWN)
}

fn text_of(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn gemini_retry_delay(error: &Value) -> Option<Duration> {
    let details = error["details"].as_array()?;
    let mut delays = details
        .iter()
        .filter_map(|detail| detail["retryDelay"].as_str());
    delays.find_map(|delay| duration(delay.strip_suffix('s')?, 1.0))
}

/// `retry-after-ms`, or else `retry-after` in seconds or as a date.
fn retry_after_header(headers: &HeaderMap) -> Option<Duration> {
    if let Some(text) = header(headers, "retry-after-ms")
        && let Some(wait) = duration(text, 1e-3)
    {
        return Some(wait);
    }
    let text = header(headers, "retry-after")?;
    duration(text, 1.0).or_else(|| time_until(text))
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn time_until(http_date: &str) -> Option<Duration> {
    let date = httpdate::parse_http_date(http_date).ok()?;
    Some(date.duration_since(SystemTime::now()).unwrap_or_default())
}

fn duration(number: &str, seconds_per_unit: f64) -> Option<Duration> {
    let number: f64 = number.trim().parse().ok()?;
    Duration::try_from_secs_f64(number * seconds_per_unit).ok()
}
