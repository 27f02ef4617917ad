//! What both databases must do alike with quotas.

use futures_util::future::join_all;

use super::{Amount, Location, Report, Store, Used, run_sql};

fn calls(calls: i64) -> Amount {
    Amount { calls, nano_usd: 0 }
}

/// Of a quota of 100 calls.
fn report(replica: &str, used: i64, needed: i64) -> Report<'_> {
    Report {
        key: "support",
        month: "2027-01",
        replica,
        quota: calls(100),
        used: Used {
            amount: calls(used),
            ..Used::default()
        },
        kept: calls(0),
        least: calls(needed.min(1)),
        needed: calls(needed),
        spare: calls(0),
    }
}

pub async fn replicas_are_never_granted_more_than_the_quota(location: Location) {
    let ask = async |replica: u8| {
        let (store, replica) = (Store::new(location.clone()), replica.to_string());
        let grant = store.report(&report(&replica, 0, 30)).await.unwrap();
        grant.slice.calls
    };
    let mut slices = join_all((0..6).map(ask)).await;
    slices.sort();
    assert_eq!(slices, [0, 0, 10, 30, 30, 30]);
}

pub async fn a_report_can_be_repeated(location: Location) {
    let store = Store::new(location);
    for (replica, used, needed) in [("a", 0, 50), ("a", 40, 5), ("a", 40, 5), ("b", 7, 0)] {
        store.report(&report(replica, used, needed)).await.unwrap();
    }
    let usage = store.usage_in("2027-01").await.unwrap();
    assert_eq!(
        (usage[0].used.amount, usage[0].reserved),
        (calls(47), calls(5))
    );
    assert!(store.usage_in("2027-02").await.unwrap().is_empty());
}

pub async fn nobody_hopes_for_a_dead_replica_s_slice(location: Location) {
    let store = Store::new(location.clone());
    store.report(&report("dead", 70, 30)).await.unwrap();
    let grant = store.report(&report("live", 0, 1)).await.unwrap();
    assert_eq!((grant.slice, grant.left), (calls(0), calls(30)));
    let age = "UPDATE thinktwice_slices SET reported_at = reported_at - 60000";
    run_sql(&location, age).await;
    let grant = store.report(&report("live", 0, 1)).await.unwrap();
    assert_eq!((grant.slice, grant.left), (calls(0), calls(0)));
}
