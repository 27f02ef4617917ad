//! Reads a provider's error, in any of the shapes in use, and tells what may pass from what will not.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::llm::Fault;
use crate::llm::backend::{Bill, Remedy};
use crate::run::Error;

/// Signs, anywhere in the error, that waiting will not help whatever the status says.
const PERMANENT: [&str; 12] = [
    "insufficient_quota",
    "credit_balance_exhausted",
    "spend_limit",
    "usage_limit_exceeded",
    "request too large",
    "perday",
    "context_length_exceeded",
    "exceed_context_size",
    "input is too large",
    "maximum context length",
    "prompt is too long",
    "exceeds the maximum number of tokens",
];

#[derive(Debug)]
pub struct Refusal {
    pub status: u16,
    pub message: String,
    pub code: String,
    pub param: String,
    /// The whole error in lower case.
    raw: String,
    wait: Option<Duration>,
}

impl Refusal {
    pub fn new(status: u16, headers: &HeaderMap, body: &[u8]) -> Self {
        let body = serde_json::from_slice(body)
            .unwrap_or_else(|_| Value::from(String::from_utf8_lossy(body).trim()));
        // Gemini wraps the error in an array, and older vLLM does not wrap it at all.
        let body = body.get(0).unwrap_or(&body);
        let refusal = Self::read(status, body.get("error").unwrap_or(body));
        Self {
            wait: asked_wait(headers).or(refusal.wait),
            ..refusal
        }
    }

    /// An error inside a 200, which may carry a status of its own.
    pub fn inside_success(error: &Value) -> Self {
        let status = ["status_code", "code", "status"].iter().find_map(|name| {
            text_of(&error[name])
                .parse()
                .ok()
                .filter(|status| (400..600).contains(status))
        });
        let unstated = if error["type"] == "invalid_request_error" {
            400
        } else {
            502
        };
        Self::read(status.unwrap_or(unstated), error)
    }

    fn read(status: u16, error: &Value) -> Self {
        let said = ["message", "detail"]
            .iter()
            .find_map(|name| error.get(name))
            .unwrap_or(error);
        let mut message = text_of(said);
        // OpenRouter's own message is only "Provider returned error".
        if let Some(upstream) = error["metadata"]["raw"].as_str() {
            message = format!("{message}: {upstream}");
        }
        let mut details = error["details"].as_array().into_iter().flatten();
        let wait = details
            .find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?, 1.0));
        let raw = error.to_string().to_lowercase();
        Self {
            status,
            message,
            code: text_of(&error["code"]),
            param: text_of(&error["param"]),
            raw,
            wait,
        }
    }

    pub fn into_fault(self) -> Fault {
        let may_pass = match self.status {
            // Groq blames the request for a bad tool call by the model; another sample may be fine.
            400 => self.code == "tool_use_failed",
            402 => self.wait.is_some(),
            501 | 505 => false,
            408 | 409 | 429 | 498 | 500.. => !PERMANENT.iter().any(|sign| self.raw.contains(sign)),
            _ => false,
        };
        let cure = match self.status {
            300..=399 => " (redirects are not followed: set the base URL to the final address)",
            401 => " (check the provider's key)",
            404 => {
                " (check the model's name, and that the base URL ends as the provider says, often in /v1)"
            }
            _ => "",
        };
        Fault {
            error: Error::upstream(format!("answered {}{cure}: {}", self.status, self.message)),
            remedy: if may_pass {
                Remedy::Retry(self.wait)
            } else {
                Remedy::None
            },
            bill: Bill::Refused,
        }
    }
}

fn text_of(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let until = |date: &str| {
        Some(
            httpdate::parse_http_date(date)
                .ok()?
                .duration_since(SystemTime::now())
                .unwrap_or_default(),
        )
    };
    let precise = header("retry-after-ms").and_then(|text| seconds(text, 1e-3));
    precise.or_else(|| {
        header("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| until(text)))
    })
}

fn seconds(text: &str, unit: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse::<f64>().ok()? * unit).ok()
}
