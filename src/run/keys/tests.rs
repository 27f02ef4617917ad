use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tempfile::TempDir;

use super::{Key, Month, Quota, Want, in_dollars};
use crate::run::{ErrorKind, Price, Spend};
use crate::store::{KeyUsage, Location, Store};

/// A dollar for a thousand tokens.
const PRICE: Price = Price {
    input: 1000.0,
    output: 1000.0,
    cached_input: None,
    cache_write: None,
};

fn store(folder: &TempDir) -> Arc<Store> {
    Store::new(Location::sqlite(folder.path().join("store.db"))).into()
}

/// The same key, as one replica knows it.
fn replica(folder: &TempDir, calls: Option<u64>, usd: Option<f64>) -> Key {
    let mut key = Key::new("support", store(folder));
    key.quota = Quota { calls, usd };
    key
}

fn want(max_tokens: Option<u64>) -> Want {
    Want {
        is_a_call: true,
        prompt_tokens: 100,
        max_tokens,
        price: Some(PRICE),
    }
}

/// Makes calls of any length up to their limit until one is refused, and counts them.
async fn spend_it_all(key: &Key, seed: u64) -> i64 {
    let (mut random, mut calls) = (fastrand::Rng::with_seed(seed), 0);
    loop {
        let mut hold = match key.hold(want(Some(200))).await {
            Ok(hold) => hold,
            Err(error) if error.kind == ErrorKind::QuotaExceeded => return calls,
            Err(error) => panic!("{error}"),
        };
        hold.mark_sent();
        calls += 1;
        tokio::time::sleep(Duration::from_millis(random.u64(..3))).await;
        hold.charge(Spend {
            prompt_tokens: 100,
            completion_tokens: random.u64(..=hold.token_limit().unwrap_or(200)),
            ..Spend::default()
        });
    }
}

/// The calls that three replicas made, with four callers each, and what the store then says.
async fn race(calls: Option<u64>, usd: Option<f64>) -> (i64, KeyUsage) {
    let folder = TempDir::new().unwrap();
    let replicas = [(); 3].map(|()| replica(&folder, calls, usd));
    let callers = (0..12).map(|seed| spend_it_all(&replicas[seed as usize % 3], seed));
    let made = join_all(callers).await.into_iter().sum();
    for key in &replicas {
        key.flush().await.unwrap();
    }
    let usage = store(&folder).usage_in(&Month::current().name).await;
    (made, usage.unwrap().remove(0))
}

#[tokio::test]
async fn replicas_make_exactly_the_calls_of_their_quota() {
    let (made, usage) = race(Some(333), None).await;
    assert_eq!(
        (made, usage.used.amount.calls, usage.reserved.calls),
        (333, 333, 0)
    );
}

#[tokio::test]
async fn replicas_spend_their_dollars_to_within_one_call() {
    let (made, usage) = race(None, Some(50.0)).await;
    let spent = in_dollars(usage.used.amount.nano_usd);
    assert!((49.8..=50.0).contains(&spent), "{spent}");
    assert_eq!(
        (usage.used.amount.calls, usage.reserved.nano_usd),
        (made, 0)
    );
}

#[tokio::test]
async fn a_call_is_limited_only_when_the_quota_could_not_pay_for_a_generous_reply() {
    for (usd, limit) in [(40.0, None), (30.0, Some(4096)), (1.1005, Some(1000))] {
        let folder = TempDir::new().unwrap();
        let hold = replica(&folder, None, Some(usd)).hold(want(None)).await;
        assert_eq!(hold.unwrap().token_limit(), limit);
    }
}

#[tokio::test]
async fn a_call_with_a_huge_limit_does_not_wait_for_the_others_to_end() {
    let folder = TempDir::new().unwrap();
    let [first, second] = [(); 2].map(|()| replica(&folder, None, Some(40.1005)));
    let _small = first.hold(want(Some(100))).await.unwrap();
    let large = second.hold(want(Some(64_000))).await.unwrap();
    assert_eq!(large.token_limit(), Some(20_000));
}

#[tokio::test]
async fn with_the_store_down_only_a_key_with_a_quota_is_refused_and_no_usage_is_lost() {
    let folder = TempDir::new().unwrap();
    let obstacle = folder.path().join("store.db");
    std::fs::create_dir(&obstacle).unwrap();
    let (limited, unlimited) = (
        replica(&folder, Some(9), None),
        replica(&folder, None, None),
    );
    let refusal = limited.hold(want(None)).await.err().unwrap();
    assert_eq!(refusal.kind, ErrorKind::Unavailable);
    unlimited.hold(want(None)).await.unwrap().mark_sent();
    assert!(unlimited.flush().await.is_err());
    unlimited.hold(want(None)).await.unwrap().mark_sent();

    std::fs::remove_dir(obstacle).unwrap();
    assert!(limited.hold(want(None)).await.is_ok());
    unlimited.flush().await.unwrap();
    let usage = store(&folder).usage_in(&Month::current().name).await;
    assert_eq!(usage.unwrap()[0].used.amount.calls, 2);
}

#[test]
fn a_month_is_read_by_its_name_and_ends() {
    assert!(Month::parse("2020-12").unwrap().is_over() && !Month::current().is_over());
    assert!(Month::parse("2020-13").is_none() && Month::parse("2020-12-01").is_none());
}
