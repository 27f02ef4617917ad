//! Most tests run a tiny model with random weights. The ignored ones run real models.

mod chat;
mod constraints;
mod download;
mod formats;
mod prefixes;
mod real;
mod tiny;

use std::path::Path;

use super::{ChatModel, Generation, Hub, LocalError, TextMessage};

fn hub(endpoint: &str, cache: &Path) -> Hub {
    let http = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .build()
        .unwrap();
    Hub {
        http,
        endpoint: endpoint.into(),
        token: None,
        cache: cache.into(),
        offline: false,
    }
}

fn offline(cache: &Path) -> Hub {
    Hub {
        offline: true,
        ..hub("", cache)
    }
}

fn chat_model(hub: Hub, name: impl Into<String>) -> ChatModel {
    ChatModel::new(hub, name.into(), 1 << 24)
}

fn ask(question: &str, seed: u64) -> Generation {
    Generation {
        messages: vec![TextMessage::new("user", question)],
        temperature: 0.8,
        max_tokens: 12,
        seed: Some(seed),
        ..Generation::default()
    }
}

#[track_caller]
fn assert_says<T>(result: Result<T, LocalError>, words: &str) {
    let message = result.map(drop).unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}
