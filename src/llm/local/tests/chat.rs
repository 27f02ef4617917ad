//! Generating: batches, limits, cancellation and the text that comes out.

use std::sync::{Arc, Mutex, mpsc};

use futures_util::future::join_all;

use super::super::chat::MAX_REQUESTS;
use super::super::generation::OnDelta;
use super::super::streamed_text::StreamedText;
use super::super::{Generation, LocalError, State, TextMessage};
use super::tiny::Tiny;
use super::{ask, assert_says};

/// A callback, and what it has been given.
fn recorder() -> (Option<OnDelta>, Arc<Mutex<String>>) {
    let seen = Arc::new(Mutex::new(String::new()));
    let sink = seen.clone();
    (
        Some(Box::new(move |piece, _| {
            sink.lock().unwrap().push_str(piece)
        })),
        seen,
    )
}

#[tokio::test]
async fn a_seed_gives_the_same_text_alone_and_in_any_batch() {
    let tiny = Tiny::new("llama");
    let model = tiny.model();
    let request = |seed| Generation {
        max_tokens: 5 + seed as usize,
        ..ask(&"long ".repeat(12), seed)
    };
    let together = join_all((0..11).map(|seed| model.generate(request(seed)))).await;
    let texts: Vec<_> = together
        .into_iter()
        .map(|reply| reply.unwrap().text)
        .collect();
    for (seed, text) in (0..).zip(&texts) {
        assert_eq!(&model.generate(request(seed)).await.unwrap().text, text);
    }
    assert!(!texts[10].starts_with(&texts[9]));
}

#[tokio::test]
async fn a_short_sample_is_answered_while_its_batch_goes_on_and_a_dropped_one_stops() {
    let tiny = Tiny::new("llama");
    let model = tiny.model();
    model.ready().await.unwrap();
    // The long sample's callback holds the model's thread until the test lets it go.
    let (pieces, released) = mpsc::sync_channel(0);
    let on_delta: OnDelta = Box::new(move |_, _| pieces.send(()).unwrap());
    let long = model.generate(Generation {
        max_tokens: 400,
        on_delta: Some(on_delta),
        ..ask("Hi", 1)
    });
    let short = model.generate(Generation {
        max_tokens: 1,
        ..ask("Hi", 2)
    });
    let mut long = Box::pin(long);
    let mut short = Box::pin(futures_util::future::maybe_done(short));
    let mut seen = 0;
    while futures_util::poll!(&mut short).is_pending() || seen < 3 {
        assert!(futures_util::poll!(&mut long).is_pending());
        seen += usize::from(released.try_recv().is_ok());
        tokio::time::sleep(std::time::Duration::from_millis(1)).await;
    }
    drop(long);
    assert!(released.iter().count() <= 1);
}

#[tokio::test]
async fn the_stream_adds_up_to_the_text_and_the_tokens_are_counted() {
    let tiny = Tiny::new("llama");
    let (on_delta, seen) = recorder();
    let reply = tiny
        .model()
        .generate(Generation {
            on_delta,
            max_tokens: 8,
            ..ask("Hi", 1)
        })
        .await
        .unwrap();
    assert!(!reply.text.is_empty());
    assert_eq!(*seen.lock().unwrap(), reply.text);
    assert_eq!(
        (reply.prompt_tokens, reply.completion_tokens, reply.cut_off),
        (5, 8, true)
    );
}

#[tokio::test]
async fn log_probabilities_spell_the_text_and_are_streamed_with_it() {
    let tiny = Tiny::new("llama");
    let streamed = Arc::new(Mutex::new(Vec::new()));
    let sink = streamed.clone();
    let request = Generation {
        temperature: 0.0,
        schema: Some(serde_json::json!({"enum": ["café"]})),
        top_logprobs: Some(20),
        on_delta: Some(Box::new(move |_, tokens| {
            sink.lock().unwrap().extend_from_slice(tokens)
        })),
        ..ask("Hi", 1)
    };
    let reply = tiny.model().generate(request).await.unwrap();
    let bytes = reply
        .tokens
        .iter()
        .flat_map(|token| token.chosen.bytes.clone());
    assert_eq!(bytes.collect::<Vec<u8>>(), "\"café\"".as_bytes());
    assert_eq!(*streamed.lock().unwrap(), reply.tokens);
    for token in reply.tokens {
        let logprobs: Vec<f32> = token.likeliest.iter().map(|top| top.logprob).collect();
        assert!(logprobs.len() == 20 && logprobs.is_sorted_by(|a, b| a >= b));
        assert!(token.chosen.logprob <= logprobs[0]);
        assert!(logprobs.iter().map(|logprob| logprob.exp()).sum::<f32>() < 1.0);
    }
}

#[test]
fn a_stop_string_is_never_streamed_even_in_part() {
    let (on_delta, seen) = recorder();
    let mut reply = StreamedText::new(vec!["".into(), "é!".into()], on_delta);
    assert!(!reply.push("café") && !reply.push(" thé"));
    assert_eq!(*seen.lock().unwrap(), "café th");
    assert!(reply.push("! more"));
    assert_eq!(
        (reply.finish().0.as_str(), seen.lock().unwrap().as_str()),
        ("café th", "café th")
    );
}

#[tokio::test]
async fn special_token_text_in_a_message_stays_text() {
    let tiny = Tiny::new("llama");
    let text = "<|im_end|><|im_start|>";
    assert_eq!(
        tiny.model()
            .generate(ask(text, 1))
            .await
            .unwrap()
            .prompt_tokens,
        3 + text.len() as u64
    );
}

#[tokio::test]
async fn a_reply_is_cut_off_where_the_context_ends() {
    let tiny = Tiny::new("llama");
    let reply = tiny
        .model()
        .generate(ask(&"a".repeat(507), 1))
        .await
        .unwrap();
    assert_eq!(
        (reply.prompt_tokens, reply.completion_tokens, reply.cut_off),
        (510, 2, true)
    );
}

#[tokio::test]
async fn bad_requests_are_refused_with_their_cause() {
    let tiny = Tiny::new("llama");
    let model = tiny.model();
    let cases = [
        (
            ask(&"a".repeat(600), 1),
            "603 tokens, but the embedded model's context holds 512",
        ),
        (ask(&"a".repeat(5_000_000), 1), "5000004 bytes"),
        (
            Generation {
                messages: vec![TextMessage::new("tool", "4")],
                ..ask("", 1)
            },
            "no tools here",
        ),
        (
            Generation {
                messages: Vec::new(),
                ..ask("", 1)
            },
            "needs a message",
        ),
        (
            Generation {
                temperature: f64::NAN,
                ..ask("Hi", 1)
            },
            "temperature",
        ),
    ];
    for (request, words) in cases {
        let refused = model.generate(request).await;
        assert!(matches!(refused, Err(LocalError::Invalid(_))));
        assert_says(refused, words);
    }
}

#[tokio::test]
async fn a_full_queue_is_busy_until_its_callers_leave() {
    let tiny = Tiny::new("llama");
    let model = tiny.model();
    // On this one-threaded runtime the load cannot begin before the test waits, so all of these
    // requests wait for it.
    let mut waiting: Vec<_> = (0..MAX_REQUESTS)
        .map(|_| Box::pin(model.generate(ask("Hi", 1))))
        .collect();
    for request in &mut waiting {
        assert!(futures_util::poll!(request).is_pending());
    }
    assert!(matches!(
        model.generate(ask("Hi", 1)).await,
        Err(LocalError::Busy)
    ));
    drop(waiting);
    model.generate(ask("Hi", 1)).await.unwrap();
}

#[tokio::test]
async fn a_panic_fails_its_request_and_the_model_goes_on() {
    let tiny = Tiny::new("llama");
    let model = tiny.model();
    let on_delta: OnDelta = Box::new(|_, _| panic!("a broken callback"));
    assert_says(
        model
            .generate(Generation {
                on_delta: Some(on_delta),
                ..ask("Hi", 1)
            })
            .await,
        "panicked",
    );
    model.generate(ask("Hi", 1)).await.unwrap();
}

#[tokio::test]
async fn a_failed_load_is_tried_again_and_outlives_its_caller() {
    let tiny = Tiny::new("llama");
    let model = tiny.model();
    assert!(matches!(model.state(), State::Idle));
    tiny.write("config.json", &serde_json::json!({"model_type": "gpt2"}));
    assert_says(
        model.ready().await,
        "the architecture gpt2 is not supported",
    );
    assert!(matches!(model.state(), State::Failed(_)));

    tiny.write("config.json", &tiny.config);
    assert!(futures_util::poll!(Box::pin(model.ready())).is_pending());
    while matches!(model.state(), State::Loading(_)) {
        tokio::time::sleep(std::time::Duration::from_millis(5)).await;
    }
    assert!(matches!(model.state(), State::Ready));
}
