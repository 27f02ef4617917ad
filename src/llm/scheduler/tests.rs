use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

use crate::llm::provider::Provider;
use crate::llm::scripted::{Asked, Line, Scripted};
use crate::llm::settings::Traffic;
use crate::llm::{Chat, Completion, Message, Model, ModelSettings, Prompt, Sampling};
use crate::run::{Budget, Caller, Ctx, ErrorKind, Result};

const SECOND: Duration = Duration::from_secs(1);

fn models<const N: usize>(
    script: &Arc<Scripted>,
    traffic: Traffic,
    names: [&str; N],
) -> [Model; N] {
    let provider = Provider::new("scripted", script.clone(), traffic);
    names.map(|name| {
        Model::new(
            provider.clone(),
            name,
            &ModelSettings::default(),
            crate::llm::Api::Chat,
        )
    })
}

fn model(script: &Arc<Scripted>) -> Model {
    model_with(script, |_| {})
}

/// A model whose provider's settings are the usual ones, but for what `change` does to them.
fn model_with(script: &Arc<Scripted>, change: impl FnOnce(&mut Traffic)) -> Model {
    let mut traffic = Traffic::default();
    change(&mut traffic);
    let [model] = models(script, traffic, ["model"]);
    model
}

struct Ended {
    replies: Vec<Result<Completion>>,
    seconds: f64,
}

impl Ended {
    fn is_whole(&self) -> bool {
        self.replies.iter().all(Result::is_ok)
    }
}

/// A run of `n` calls at once, on a task of its own.
fn run(model: &Model, n: usize, prompt: &str, timeout_ms: u64) -> JoinHandle<Ended> {
    let budget = Budget {
        timeout_ms: Some(timeout_ms),
        ..Budget::default()
    };
    let cx = Ctx::new("test".into(), Caller::Operator, budget);
    let chat = Chat {
        peers: n,
        ..Chat::new(
            Prompt::new(vec![Message::user(prompt)]),
            Sampling::default(),
        )
    };
    let model = model.clone();
    tokio::spawn(async move {
        let replies = join_all((0..n).map(|_| model.chat(&cx, chat.clone()))).await;
        let seconds = cx.elapsed().as_secs_f64();
        Ended { replies, seconds }
    })
}

async fn short_run(model: &Model, n: usize) -> Ended {
    run(model, n, "?", 300_000).await.unwrap()
}

#[derive(Clone, Copy, Debug)]
enum Limit {
    /// So many calls in each window of so many seconds.
    Window(u32, u64),
    /// So many calls a second, and so many in a burst.
    Bucket(f64, f64),
}

/// Replies in half a second, and may say when to try again.
fn limited(limit: Limit, says_when: bool) -> Arc<Scripted> {
    let start = Instant::now();
    let windows = Mutex::new(HashMap::<u64, u32>::new());
    let spent = Mutex::new((0.0, start));
    Scripted::new(move |asked: &Asked| {
        let wait = match limit {
            Limit::Window(calls, seconds) => {
                let now = (asked.at - start).as_secs();
                let mut windows = windows.lock().unwrap();
                let seen = windows.entry(now / seconds).or_default();
                *seen += 1;
                (*seen > calls).then_some(seconds - now % seconds)
            }
            Limit::Bucket(rate, burst) => {
                let (used, at) = &mut *spent.lock().unwrap();
                *used = (*used - rate * (asked.at - *at).as_secs_f64()).max(0.0);
                *at = asked.at;
                let fits = *used + 1.0 <= burst;
                *used += f64::from(fits);
                (!fits).then_some(1)
            }
        };
        match wait {
            Some(wait) => {
                Line::rate_limit(says_when.then_some(Duration::from_secs(wait))).after(50)
            }
            None => Line::from("50").after(500),
        }
    })
}

#[tokio::test(start_paused = true)]
async fn a_rate_limit_costs_no_sample_and_little_more_time_than_it_forces() {
    fastrand::seed(7);
    for (limit, runs, forced) in [
        (Limit::Window(20, 1), 30, 11.5),
        (Limit::Window(2, 1), 4, 15.5),
        (Limit::Window(30, 60), 10, 120.5),
        (Limit::Bucket(20.0, 20.0), 30, 11.5),
        (Limit::Bucket(20.0, 1.0), 30, 12.5),
        (Limit::Bucket(1.0, 1.0), 3, 23.5),
        (Limit::Bucket(10.0, 200.0), 50, 20.5),
    ] {
        for says_when in [false, true] {
            let script = limited(limit, says_when);
            let model = model(&script);
            let ends = join_all((0..runs).map(|_| short_run(&model, 8))).await;
            let last = ends.iter().map(|end| end.seconds).fold(0.0, f64::max);
            let calls = script.asked().len();
            let case = format!("{limit:?}, {says_when}: {last} s, {calls} calls");
            assert!(ends.iter().all(Ended::is_whole), "{case}");
            assert!(last <= 1.5 * forced && calls <= 3 * 8 * runs, "{case}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn calls_speed_up_again_once_the_limit_lifts() {
    let lifts = Instant::now() + 3 * SECOND;
    let model = model(&Scripted::new(move |asked| match asked.at < lifts {
        true => Line::rate_limit(None),
        false => Line::from("50"),
    }));
    let during = short_run(&model, 200).await;
    assert!(
        during.is_whole() && during.seconds < 13.0,
        "{}",
        during.seconds
    );
    sleep(10 * SECOND).await;
    assert_eq!(short_run(&model, 200).await.seconds, 0.0);
}

#[tokio::test(start_paused = true)]
async fn the_odd_refusal_slows_nobody_else() {
    let model = model(&Scripted::new(|asked| match asked.index % 40 {
        39 => Line::rate_limit(None),
        _ => Line::from("50").after(100),
    }));
    for _ in 0..20 {
        let end = short_run(&model, 64).await;
        assert!(end.is_whole() && end.seconds < 1.0, "{}", end.seconds);
    }
}

#[tokio::test(start_paused = true)]
async fn a_provider_that_serves_no_one_is_given_up_on_in_about_a_minute() {
    for (wait, timeout_ms, seconds) in [
        (None, 300_000, 60.0..72.0),
        (Some(60 * SECOND), 300_000, 60.0..72.0),
        (None, 10_000, 9.0..10.0),
    ] {
        let script = Scripted::saying([Line::rate_limit(wait).after(50)]);
        let end = run(&model(&script), 100, "?", timeout_ms).await.unwrap();
        assert!(seconds.contains(&end.seconds), "{wait:?}: {}", end.seconds);
        assert!(script.asked().len() < 130);
        for error in end.replies.into_iter().map(Result::unwrap_err) {
            assert!(
                error.kind == ErrorKind::UpstreamFailed && error.detail.contains("slow down"),
                "{error}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_limited_model_is_waited_for_while_another_is_served_and_does_not_slow_it() {
    let lifts = Instant::now() + 150 * SECOND;
    let script = Scripted::new(move |asked| match asked.model_name() {
        "limited" if asked.at < lifts => Line::rate_limit(None),
        _ => Line::from("50"),
    });
    let [limited, free] = models(&script, Traffic::default(), ["limited", "free"]);
    let waiting = run(&limited, 8, "?", 300_000);
    while !waiting.is_finished() {
        sleep(20 * SECOND).await;
        assert_eq!(short_run(&free, 8).await.seconds, 0.0);
    }
    assert!(waiting.await.unwrap().is_whole());
}

#[tokio::test(start_paused = true)]
async fn long_prompts_that_meet_a_limit_on_tokens_do_not_slow_short_ones() {
    let script = Scripted::new(|asked| match asked.text().len() {
        ..1000 => Line::from("50"),
        _ => Line::rate_limit(Some(20 * SECOND)).after(50),
    });
    let model = model(&script);
    let _long = run(&model, 8, &"word ".repeat(20_000), 300_000);
    for _ in 0..10 {
        sleep(5 * SECOND).await;
        assert_eq!(short_run(&model, 8).await.seconds, 0.0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_wait_that_the_provider_asks_for_holds_for_every_run() {
    let script = Scripted::new(|asked| match asked.index {
        0..4 => Line::rate_limit(Some(20 * SECOND)).after(50),
        _ => Line::from("50"),
    });
    let model = model(&script);
    let first = run(&model, 4, "?", 300_000);
    sleep(SECOND).await;
    let hurried = run(&model, 1, "?", 10_000).await.unwrap();
    assert!(!hurried.is_whole() && hurried.seconds == 0.0);
    assert!(short_run(&model, 1).await.seconds >= 19.0);
    assert!(first.await.unwrap().is_whole());
}

#[tokio::test(start_paused = true)]
async fn without_retries_a_rate_limit_is_not_tried_again() {
    let script = Scripted::saying([Line::rate_limit(None)]);
    let model = model_with(&script, |traffic| traffic.retries = 0);
    assert!(!short_run(&model, 1).await.is_whole());
    assert_eq!(script.asked().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn calls_that_overflow_a_shared_context_take_turns_and_a_lone_one_gives_up() {
    let busy_until = Mutex::new(Instant::now());
    let script = Scripted::new(move |asked| {
        let earlier = std::mem::replace(&mut *busy_until.lock().unwrap(), asked.at + SECOND);
        match asked.at < earlier {
            true => Line::full_context().after(1000),
            false => Line::from("50").after(1000),
        }
    });
    assert!(short_run(&model(&script), 16).await.is_whole());
    assert!(script.asked().len() < 40, "{}", script.asked().len());

    let script = Scripted::saying([Line::full_context()]);
    assert!(!short_run(&model(&script), 1).await.is_whole());
    assert_eq!(script.asked().len(), 4);
}

#[tokio::test(start_paused = true)]
async fn a_small_run_does_not_wait_behind_large_ones() {
    let script = Scripted::saying([Line::from("50").after(500)]);
    let model = model_with(&script, |traffic| traffic.concurrency = 16);
    let _large = [(); 3].map(|()| run(&model, 256, "?", 300_000));
    sleep(SECOND / 10).await;
    assert!(short_run(&model, 3).await.seconds < 1.0);
}

#[tokio::test(start_paused = true)]
async fn a_burst_opens_its_connections_over_a_second_and_only_once() {
    let script = Scripted::saying([Line::from("50").after(5000)]);
    let model = model_with(&script, |traffic| traffic.concurrency = 4096);
    let first = short_run(&model, 4000).await.seconds;
    assert!((5.5..6.1).contains(&first), "{first}");
    assert_eq!(short_run(&model, 4000).await.seconds, 5.0);
}

#[tokio::test(start_paused = true)]
async fn one_call_goes_ahead_of_those_that_share_its_long_prompt() {
    let long = "word ".repeat(2000);
    let reply = Line::from("50").after(1000);
    for (prompt, warms_cache, first, departures) in [
        (&*long, true, reply.clone(), [0, 1, 1]),
        (&*long, true, Line::refusal("no").after(1000), [0, 1, 2]),
        (&*long, true, reply.clone().after(200_000), [0, 18, 18]),
        (&*long, false, reply.clone(), [0, 0, 0]),
        ("short", true, reply.clone(), [0, 0, 0]),
    ] {
        let (script, start) = (Scripted::saying([first, reply.clone()]), Instant::now());
        let model = model_with(&script, |traffic| traffic.warms_cache = warms_cache);
        run(&model, 3, prompt, 300_000).await.unwrap();
        let seconds: Vec<u64> = script
            .asked()
            .iter()
            .map(|asked| (asked.at - start).as_secs())
            .collect();
        assert_eq!(seconds, departures);
    }
}
