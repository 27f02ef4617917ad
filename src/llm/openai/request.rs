//! Writes a chat request. Only fields that were set are sent.

use std::borrow::Cow;
use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use hyper::body::{Frame, SizeHint};
use serde::Serializer;
use serde_json::{Map, Value, json};

use crate::llm::{Call, LimitField, ProviderSettings};
use crate::run::{Error, Result};

/// A request's fields, but for `messages`.
pub type Fields<'a> = Vec<(&'a str, Cow<'a, Value>)>;

/// Fields that we write ourselves, or that would spend more than was reserved.
const OURS: [&str; 17] = [
    "model",
    "models",
    "messages",
    "temperature",
    "seed",
    "stream",
    "stream_options",
    "n",
    "n_cmpl",
    "best_of",
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "max_new_tokens",
    "n_predict",
    // A gateway may take these as the URL to call.
    "base_url",
    "api_base",
];

/// Refuses further request fields that cannot be forwarded.
pub fn check_extra_body(fields: &Map<String, Value>) -> Result<()> {
    match fields.keys().find(|name| OURS.contains(&name.as_str())) {
        Some(name) => Err(Error::invalid(format!(
            "`{name}` cannot be forwarded: the server decides it for each call"
        ))),
        None => Ok(()),
    }
}

impl LimitField {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::MaxTokens => "max_tokens",
            Self::MaxCompletionTokens => "max_completion_tokens",
        }
    }
}

pub fn fields<'a>(call: &'a Call, settings: &ProviderSettings) -> Fields<'a> {
    let streams = settings.always_streams || call.is_watched();
    let ours = [
        ("model", Some(json!(call.model))),
        (
            "temperature",
            call.chat.sampling.temperature.map(Value::from),
        ),
        ("seed", call.chat.sampling.seed.map(Value::from)),
        (
            settings.limit_field.name(),
            call.token_limit.map(Value::from),
        ),
        ("stream", streams.then_some(Value::Bool(true))),
        (
            "stream_options",
            streams.then(|| json!({"include_usage": true})),
        ),
    ];
    let ours = ours
        .into_iter()
        .filter_map(|(name, value)| Some((name, Cow::Owned(value?))));
    ours.chain(
        call.chat
            .extra_fields()
            .map(|(name, value)| (name.as_str(), Cow::Borrowed(value))),
    )
    .collect()
}

pub fn body(call: &Call, fields: &Fields) -> reqwest::Body {
    let mut head = Vec::with_capacity(128);
    let entries = fields.iter().map(|(name, value)| (name, value));
    serde_json::Serializer::new(&mut head)
        .collect_map(entries)
        .expect("fields hold only JSON values");
    // Reopens the object, which always holds `model`, to add the messages.
    head.pop();
    head.extend_from_slice(br#","messages":"#);
    reqwest::Body::wrap(Pieces(
        [
            head.into(),
            call.chat.prompt.json(),
            Bytes::from_static(b"}"),
        ]
        .into_iter(),
    ))
}

/// A body of known length in pieces, so that all the samples of a large prompt share one copy of it.
struct Pieces(std::array::IntoIter<Bytes, 3>);

impl hyper::body::Body for Pieces {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Poll::Ready(self.0.next().map(|piece| Ok(Frame::data(piece))))
    }

    fn is_end_stream(&self) -> bool {
        self.0.len() == 0
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(
            self.0
                .as_slice()
                .iter()
                .map(|piece| piece.len() as u64)
                .sum(),
        )
    }
}
