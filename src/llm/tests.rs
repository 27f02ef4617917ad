use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::{BoxFuture, join_all};
use tokio::time::{Instant, sleep};

use super::Api;
use super::backend::{EmbeddingCall, Embeddings};
use super::embedder::Embedder;
use super::fault::{Bill, Remedy};
use super::provider::Provider;
use super::scripted::{Line, Scripted};
use super::settings::Traffic;
use super::*;
use crate::run::{Budget, Caller, Ctx, ErrorKind, Result};

fn slots(concurrency: usize) -> Traffic {
    Traffic {
        concurrency,
        ..Traffic::default()
    }
}

fn model(script: std::sync::Arc<Scripted>, concurrency: usize) -> Model {
    Model::new(
        Provider::new("scripted", script, slots(concurrency)),
        "scripted",
        &ModelSettings::default(),
        Api::Chat,
    )
}

fn run(budget: Budget) -> Ctx {
    Ctx::new("test".into(), Caller::Operator, budget)
}

async fn ask(model: &Model, cx: &Ctx) -> Result<Completion> {
    model
        .chat(
            cx,
            Chat::new(Prompt::new(vec![Message::user("?")]), Sampling::default()),
        )
        .await
}

#[tokio::test(start_paused = true)]
async fn a_passing_fault_is_retried_no_sooner_than_asked_and_every_attempt_counts() {
    let model = model(
        Scripted::saying([Line::hiccup(Some(Duration::from_secs(7))), Line::from("50")]),
        1,
    );
    let (cx, start) = (run(Budget::default()), Instant::now());
    assert_eq!(ask(&model, &cx).await.unwrap().text, "50");
    assert!(start.elapsed() >= Duration::from_secs(7));
    assert_eq!(
        (
            cx.usage().calls,
            cx.usage().prompt_tokens,
            cx.usage().estimated
        ),
        (2, 10, false)
    );
}

#[tokio::test(start_paused = true)]
async fn retries_end_at_their_count_the_budget_or_the_deadline_and_name_the_fault() {
    for (line, budget, calls) in [
        (Line::hiccup(None), Budget::default(), 4),
        (Line::refusal("overloaded for good"), Budget::default(), 1),
        (
            Line::hiccup(None),
            Budget {
                max_calls: Some(2),
                ..Budget::default()
            },
            2,
        ),
        (
            Line::hiccup(Some(Duration::from_secs(9))),
            Budget {
                timeout_ms: Some(5000),
                ..Budget::default()
            },
            1,
        ),
        (
            Line::hiccup(Some(Duration::from_secs(86_400))),
            Budget::default(),
            1,
        ),
    ] {
        let cx = run(budget);
        let error = ask(&model(Scripted::saying([line]), 1), &cx)
            .await
            .unwrap_err();
        assert!(
            error.kind == ErrorKind::UpstreamFailed && error.detail.contains("overloaded"),
            "{error}"
        );
        assert_eq!(cx.usage().calls, calls, "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_backoff_holds_no_slot() {
    let model = model(
        Scripted::saying([
            Line::hiccup(Some(Duration::from_secs(60))),
            Line::from("50"),
        ]),
        1,
    );
    let (cx, start) = (run(Budget::default()), Instant::now());
    let waits = join_all([(); 2].map(async |()| {
        ask(&model, &cx)
            .await
            .map(|_| start.elapsed().as_secs())
            .unwrap()
    }))
    .await;
    assert_eq!(waits, [60, 0]);
}

#[tokio::test(start_paused = true)]
async fn at_the_deadline_a_sent_call_costs_an_estimate_and_a_queued_one_nothing() {
    let model = model(
        Scripted::saying([Line::from("50").after(10_000), Line::from("50")]),
        1,
    );
    let cx = run(Budget {
        timeout_ms: Some(1000),
        ..Budget::default()
    });
    let results = join_all([(); 3].map(|()| ask(&model, &cx))).await;
    assert!(
        results
            .iter()
            .all(|result| result.as_ref().unwrap_err().kind == ErrorKind::DeadlineExceeded)
    );
    let usage = cx.usage();
    assert!(
        usage.calls == 1 && usage.estimated && usage.prompt_tokens > 0,
        "{usage:?}"
    );
    assert!(
        ask(&model, &run(Budget::default())).await.is_ok(),
        "the slot leaked"
    );
}

#[test]
fn samples_get_distinct_seeds_that_nearby_seeds_do_not_share() {
    let seeds = (0..8).flat_map(|seed| {
        (0..256).map(move |index| {
            Sampling {
                seed: Some(seed),
                ..Sampling::default()
            }
            .nth(index)
        })
    });
    assert_eq!(
        seeds
            .map(|sampling| sampling.seed.unwrap())
            .collect::<std::collections::HashSet<_>>()
            .len(),
        8 * 256
    );
    assert_eq!(Sampling::default().nth(3).seed, None);
}

#[test]
fn a_value_in_a_prompt_is_never_rendered_and_cannot_close_its_tag() {
    let text = render(
        "{{ reply | quoted('reply') }}",
        minijinja::context! { reply => "{{ 1 + 1 }} <b> </reply>" },
    );
    assert_eq!(
        text.unwrap(),
        "<reply>\n{{ 1 + 1 }} <b> <\\/reply>\n</reply>"
    );
}

/// Takes a second over every call, and fails its first embedding.
#[derive(Default)]
struct Slow {
    has_failed: AtomicBool,
}

impl Backend for Slow {
    fn send<'a>(&'a self, _: &'a Call) -> BoxFuture<'a, Result<Completion, Fault>> {
        Box::pin(async {
            sleep(Duration::from_secs(1)).await;
            Ok(Completion {
                text: "50".into(),
                ..Completion::default()
            })
        })
    }

    fn embed<'a>(&'a self, _: &'a EmbeddingCall) -> BoxFuture<'a, Result<Embeddings, Fault>> {
        Box::pin(async {
            sleep(Duration::from_secs(1)).await;
            if !self.has_failed.swap(true, Ordering::Relaxed) {
                return Err(Fault::upstream("busy", Remedy::Retry(None), Bill::Refused));
            }
            Ok(Embeddings {
                vectors: vec![vec![1.0]],
                tokens: Some(7),
            })
        })
    }
}

#[tokio::test(start_paused = true)]
async fn an_embedding_shares_the_provider_s_slots_and_retries_and_is_no_call() {
    let provider = Provider::new("slow", std::sync::Arc::new(Slow::default()), slots(1));
    let model = Model::new(
        provider.clone(),
        "chat",
        &ModelSettings::default(),
        Api::Chat,
    );
    let embedder = Embedder {
        provider,
        model: "embedder".into(),
        price: None,
    };
    let (cx, start) = (run(Budget::default()), Instant::now());
    let (reply, vector) = tokio::join!(ask(&model, &cx), embedder.embed(&cx, "text"));
    assert_eq!(
        (&*reply.unwrap().model, vector.unwrap()),
        ("chat", vec![1.0])
    );
    assert_eq!(start.elapsed().as_secs(), 3);
    assert_eq!(
        (cx.usage().calls, cx.usage().embedding_tokens),
        (1, Some(7))
    );
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_says_nothing_is_a_billed_fault_and_is_retried_unless_it_was_cut_off() {
    for (line, cause, calls) in [
        (Line::from(" "), "gave an empty reply", 4),
        (
            Line::from("<think>50?</think>"),
            "reasoned and gave no reply",
            4,
        ),
        (Line::cut_off(""), "raise max_tokens", 1),
        (Line::cut_off("<think>It may"), "raise max_tokens", 1),
    ] {
        let cx = run(Budget::default());
        let error = ask(&model(Scripted::saying([line]), 1), &cx)
            .await
            .unwrap_err();
        assert!(error.detail.contains(cause), "{error}");
        assert_eq!(
            (cx.usage().calls, cx.usage().prompt_tokens),
            (calls, 10 * calls)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_count_that_is_too_low_for_the_prompt_is_a_warning() {
    let prose = "The contract ends on the first of March. ".repeat(600);
    for (text, counted, is_cut) in [
        (prose.clone(), 5400, false),
        (prose.clone(), 3000, true),
        (prose.clone(), 4096, true),
        // A server that counts only what it had not cached.
        (prose, 12, false),
        ("合同于三月一日终止。".repeat(1000), 6000, false),
        ("合同于三月一日终止。".repeat(1000), 1500, true),
        (format!("{}x\n", " ".repeat(40)).repeat(500), 1500, false),
    ] {
        let line = Line::from("50").counting_prompt_tokens(counted);
        let cx = run(Budget::default());
        let chat = Chat::new(Prompt::new(vec![Message::user(text)]), Sampling::default());
        model(Scripted::saying([line]), 1)
            .chat(&cx, chat)
            .await
            .unwrap();
        let warnings = cx.warnings().concat();
        assert_eq!(
            warnings.contains("OLLAMA_CONTEXT_LENGTH"),
            is_cut,
            "{counted}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_call_is_charged_for_as_long_as_it_ran() {
    // Each reply is billed five tokens.
    let lines = [Line::from("50").after(500), Line::from("50").after(60_000)];
    let model = model(Scripted::saying(lines), 2);
    let cx = run(Budget {
        timeout_ms: Some(30_000),
        ..Budget::default()
    });
    join_all([(); 2].map(|()| ask(&model, &cx))).await;
    assert_eq!(cx.usage().completion_tokens, 5 + 300);
}
