use std::sync::Mutex;
use std::time::Duration;

use futures_util::future::join_all;
use proptest::prelude::*;
use tokio::time::sleep;

use super::*;
use crate::testing::{paused, seeded};

const PRICE: Price = Price {
    input: 2.0,
    output: 8.0,
    cached_input: Some(0.5),
    cache_write: None,
};

fn run(budget: Budget) -> Ctx {
    Ctx::new("test".into(), Caller::Operator, budget)
}

fn claim(prompt_tokens: u64, max_tokens: Option<u64>) -> Claim {
    Claim {
        model: "model".into(),
        prompt_tokens,
        max_tokens,
        price: Some(PRICE),
        peers: 1,
    }
}

async fn spend(cx: &Ctx, claim: Claim, spend: Spend) {
    let mut reservation = cx.reserve(claim).await.unwrap();
    reservation.mark_sent();
    reservation.settle(spend);
}

#[derive(Clone, Debug)]
enum Fate {
    /// Uses this percentage of its token limit.
    Answered(u64),
    Dropped,
    Unreachable,
    NeverSent,
}

fn calls() -> impl Strategy<Value = Vec<(u64, Option<u64>, u64, Fate)>> {
    let fate = prop_oneof![
        4 => (0..=100u64).prop_map(Fate::Answered),
        1 => Just(Fate::Dropped),
        1 => Just(Fate::Unreachable),
        1 => Just(Fate::NeverSent),
    ];
    prop::collection::vec(
        (1..500u64, prop::option::of(1..2000u64), 0..50u64, fate),
        1..40,
    )
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn concurrent_reservations_never_exceed_the_budget(
        max_calls in prop::option::of(0..20u64),
        max_tokens in 0..20_000u64,
        max_usd in prop::option::of(0.0..0.1f64),
        calls in calls(),
    ) {
        paused().block_on(async {
            let cx = run(Budget { max_calls, max_total_tokens: Some(max_tokens), max_cost_usd: max_usd, timeout_ms: None });
            // What the calls in flight could still cost, counted apart from the ledger.
            let exposed = Mutex::new((0, 0.0));
            let assert_within_budget = || {
                let (usage, (tokens, usd)) = (cx.usage(), *exposed.lock().unwrap());
                assert!(usage.calls <= max_calls.unwrap_or(u64::MAX));
                assert!(usage.prompt_tokens + usage.completion_tokens + tokens <= max_tokens);
                assert!(usage.cost_usd.unwrap_or(0.0) + usd <= max_usd.unwrap_or(f64::MAX) + 1e-9);
            };
            let expose = |sign: i64, prompt: u64, limit: u64| {
                let (tokens, usd) = &mut *exposed.lock().unwrap();
                *tokens = tokens.checked_add_signed(sign * (prompt + limit) as i64).unwrap();
                *usd += sign as f64 * PRICE.at_most(prompt, limit);
            };
            let peers = calls.len() as u64;
            let all = join_all(calls.into_iter().map(async |(prompt_tokens, own_limit, millis, fate)| {
                let Ok(mut reservation) = cx.reserve(Claim { peers, ..claim(prompt_tokens, own_limit) }).await else { return };
                let limit = reservation.token_limit().unwrap();
                assert!(limit <= own_limit.unwrap_or(u64::MAX));
                expose(1, prompt_tokens, limit);
                sleep(Duration::from_millis(millis / 2)).await;
                if !matches!(fate, Fate::NeverSent) {
                    reservation.mark_sent();
                }
                assert_within_budget();
                sleep(Duration::from_millis(millis)).await;
                expose(-1, prompt_tokens, limit);
                match fate {
                    Fate::Answered(share) => {
                        reservation.settle(Spend { prompt_tokens, completion_tokens: limit * share / 100, ..Spend::default() })
                    }
                    Fate::Unreachable => reservation.refund(),
                    Fate::Dropped | Fate::NeverSent => drop(reservation),
                }
                assert_within_budget();
            }));
            tokio::time::timeout(Duration::from_secs(3600), all).await.expect("a reservation waits for ever");
        });
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_waits_for_room_that_an_open_reservation_gives_back() {
    let cx = run(Budget {
        max_total_tokens: Some(1000),
        ..Budget::default()
    });
    let mut first = cx.reserve(claim(100, Some(800))).await.unwrap();
    first.mark_sent();
    let mut second = std::pin::pin!(cx.reserve(claim(100, Some(600))));
    assert!(
        tokio::time::timeout(Duration::from_secs(1), &mut second)
            .await
            .is_err()
    );
    first.settle(Spend {
        prompt_tokens: 100,
        completion_tokens: 50,
        ..Spend::default()
    });
    assert_eq!(second.await.unwrap().token_limit(), Some(600));
    assert_eq!(cx.shortage(), None);
}

#[tokio::test]
async fn a_call_that_could_only_be_cut_off_is_refused() {
    let cx = run(Budget {
        max_total_tokens: Some(600),
        ..Budget::default()
    });
    spend(
        &cx,
        claim(50, None),
        Spend {
            prompt_tokens: 50,
            completion_tokens: 300,
            ..Spend::default()
        },
    )
    .await;
    let error = cx.reserve(claim(50, None)).await.err().unwrap();
    assert!(error.detail.contains("max_total_tokens"), "{error}");
    assert_eq!(cx.shortage(), Some(Shortage::Budget));
}

#[tokio::test]
async fn cost_counts_cached_tokens_and_is_null_once_a_price_is_unknown() {
    let cx = run(Budget::default());
    let used = Spend {
        prompt_tokens: 1000,
        cached_tokens: 400,
        completion_tokens: 100,
        ..Spend::default()
    };
    spend(&cx, claim(1, None), used).await;
    assert_eq!(cx.usage().cost_usd, Some(0.0022));
    spend(
        &cx,
        claim(1, None),
        Spend {
            cost_usd: Some(0.01),
            ..used
        },
    )
    .await;
    assert_eq!(cx.usage().cost_usd, Some(0.0122));
    spend(
        &cx,
        Claim {
            price: None,
            ..claim(1, None)
        },
        used,
    )
    .await;
    assert_eq!(cx.usage().cost_usd, None);
}

#[test]
fn a_budget_is_clamped_to_the_ceiling() {
    let ceiling = Budget {
        max_calls: Some(10),
        timeout_ms: Some(500),
        ..Budget::default()
    };
    let asked = Budget {
        max_calls: Some(99),
        max_total_tokens: Some(7),
        timeout_ms: Some(5),
        max_cost_usd: None,
    };
    let (budget, warnings) = asked.within(ceiling);
    assert_eq!(
        budget,
        Budget {
            max_calls: Some(10),
            ..asked
        }
    );
    assert_eq!(
        warnings,
        ["The budget's max_calls was lowered from 99 to 10, this server's limit."]
    );
    assert_eq!(Budget::default().within(ceiling), (ceiling, vec![]));
}

#[tokio::test]
async fn a_listener_that_falls_behind_loses_deltas_and_nothing_else() {
    let cx = run(Budget::default());
    let mut events = cx.listen(Interest::Deltas);
    cx.announce_start();
    (0..10_000).for_each(|_| cx.emit_delta(0, "x"));
    cx.emit(|| Event::Escalation {
        model: "strong".into(),
    });
    let names: Vec<&str> = std::iter::from_fn(|| events.try_next())
        .map(|event| event.event.name())
        .collect();
    assert_eq!(
        (names[0], names[names.len() - 1]),
        ("started", "escalation")
    );
    assert!(names.len() < 2000);
}

#[test]
fn warnings_and_shortages_reach_enclosing_invocations_and_no_others() {
    let root = run(Budget::default());
    let first = root.child("first".into());
    let inner = first.child("inner".into());
    inner.warn("Too few calls.");
    inner.ran_out_of(Shortage::Budget);
    root.detached().child("dry run".into()).warn("Unheard.");
    for enclosing in [&first, &root] {
        assert_eq!(enclosing.warnings(), ["Too few calls."]);
        assert_eq!(enclosing.shortage(), Some(Shortage::Budget));
    }
    let second = root.child("second".into());
    assert_eq!((second.warnings().len(), second.shortage()), (0, None));
}

#[test]
fn started_names_the_function_that_the_caller_asked_for() {
    let root = run(Budget::default());
    let mut events = root.listen(Interest::Progress);
    root.child("inner".into()).emit(|| Event::Escalation {
        model: "strong".into(),
    });
    let [started, escalation] = [(); 2].map(|()| events.try_next().unwrap().data());
    assert_eq!(
        started,
        serde_json::json!({"run_id": root.run_id(), "function": "test"})
    );
    assert!(escalation["function"] == "inner" && escalation["usage"]["calls"] == 0);
}

#[tokio::test]
async fn a_cache_write_is_reserved_for_and_charged() {
    let price = Some(Price {
        cache_write: Some(2.5),
        ..PRICE
    });
    let claim = Claim {
        price,
        ..claim(1_000_000, None)
    };
    let capped = |usd| {
        run(Budget {
            max_cost_usd: Some(usd),
            ..Budget::default()
        })
    };
    assert!(capped(2.4).reserve(claim.clone()).await.is_err());

    let used = Spend {
        prompt_tokens: 1_000_000,
        cached_tokens: 200_000,
        cache_write_tokens: 600_000,
        ..Spend::default()
    };
    let cx = capped(2.6);
    spend(&cx, claim, used).await;
    assert_eq!(cx.usage().cost_usd, Some(2.0));
}

#[test]
fn large_requests_leave_room_for_small_ones_and_for_replies() {
    const MIB: usize = 1 << 20;
    let buffers = Buffers::new(8 * MIB);
    let mut leases = [(); 4].map(|()| buffers.lease());
    let [large, small, reply, last] = &mut leases;
    large.cover_request(4 * MIB).unwrap();
    assert!(small.cover_request(MIB).is_err());
    small.cover_request(1000).unwrap();
    assert!(reply.cover_reply(4 * MIB).is_err());
    reply.cover_reply(4 * MIB - 1000).unwrap();
    assert_eq!(
        last.cover_request(1).unwrap_err().kind,
        ErrorKind::Overloaded
    );
    last.cover_reply(1000).unwrap();
    drop(leases);
    assert_eq!(buffers.held(), 0);
}
