//! Most tests run a tiny model with random weights. The ignored ones run real models.

mod chat;
mod download;
mod formats;
mod real;
mod tiny;

use std::path::Path;

use super::{Generation, Hub, LocalError, TextMessage};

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

fn ask(question: &str, seed: u64) -> Generation {
    Generation {
        messages: vec![TextMessage::new("user", question)],
        temperature: 0.8,
        top_p: None,
        max_tokens: 12,
        seed: Some(seed),
        stop: Vec::new(),
        on_delta: None,
    }
}

#[track_caller]
fn assert_says<T>(result: Result<T, LocalError>, words: &str) {
    let message = result.map(drop).unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}
