//! What both databases must do alike with stored runs.

use std::time::Duration;

use super::{Cursor, Location, NewRun, RunEnd, Store, run_sql};

const HOUR: Duration = Duration::from_secs(3600);

async fn insert(store: &Store, id: &str, owner: &str, key: Option<&str>) -> bool {
    let run = NewRun {
        id,
        owner,
        function: "f",
        replica: "replica",
        idempotency_key: key,
        fingerprint: None,
        usage: "0",
    };
    store.insert_run(&run, HOUR).await.unwrap().is_some()
}

async fn end(store: &Store, id: &str, has_failed: bool) {
    let end = RunEnd {
        has_failed,
        usage: "2".into(),
        outcome: "it".into(),
    };
    store.end_run(id, &end).await.unwrap();
}

async fn let_minutes_pass(location: &Location, minutes: i64) {
    let ms = minutes * 60_000;
    let sql = format!(
        "UPDATE thinktwice_runs SET created_at = created_at - {ms}, ended_at = ended_at - {ms};
         UPDATE thinktwice_replicas SET seen_at = seen_at - {ms}"
    );
    run_sql(location, &sql).await;
}

pub async fn a_key_is_held_until_its_run_fails(location: Location) {
    let (store, key) = (Store::new(location), Some("key"));
    assert!(insert(&store, "a", "", key).await && insert(&store, "a", "", key).await);
    assert!(!insert(&store, "b", "", key).await && insert(&store, "c", "sales", key).await);
    end(&store, "a", true).await;
    assert!(insert(&store, "b", "", key).await);
    end(&store, "b", false).await;
    let holder = store.run_by_key("", "key", HOUR).await.unwrap().unwrap();
    assert_eq!((&*holder.id, holder.outcome.as_deref()), ("b", Some("it")));
}

pub async fn a_silent_replica_s_runs_are_interrupted(location: Location) {
    let store = Store::new(location.clone());
    let run = async || store.run_by_id("", "a", HOUR).await.unwrap().unwrap();
    insert(&store, "a", "", Some("key")).await;
    let_minutes_pass(&location, 1).await;
    let usages = [("a".into(), "1".into())];
    assert_eq!(store.beat("replica", &usages).await.unwrap(), ["a"]);
    store.end_silent_run("a", "gone").await.unwrap();
    assert!(!run().await.is_silent && !run().await.has_failed);
    let_minutes_pass(&location, 1).await;
    assert!(run().await.is_silent && !insert(&store, "b", "", Some("key")).await);
    store.end_silent_run("a", "gone").await.unwrap();
    assert_eq!((run().await.has_failed, &*run().await.usage), (true, "1"));
    assert!(insert(&store, "b", "", Some("key")).await);
    assert_eq!(store.beat("replica", &[]).await.unwrap(), ["b"]);
}

pub async fn runs_are_listed_by_owner_and_expire(location: Location) {
    let store = Store::new(location.clone());
    for (id, owner) in [("a", ""), ("b", ""), ("x", "sales"), ("c", "")] {
        insert(&store, id, owner, Some(id)).await;
        end(&store, id, false).await;
        let_minutes_pass(&location, 16).await;
    }
    let start = Cursor::parse(None).unwrap();
    let page = async |after, retention| {
        let rows = store.list_runs("", after, 2, retention).await.unwrap();
        rows.into_iter().map(|row| row.id).collect::<Vec<_>>()
    };
    let b = store.run_by_id("", "b", HOUR).await.unwrap().unwrap();
    let after_b = Cursor {
        position: b.created_at,
        id: b.id,
    };
    assert_eq!(page(&start, 2 * HOUR).await, ["c", "b"]);
    assert_eq!(page(&after_b, 2 * HOUR).await, ["a"]);
    assert!(page(&after_b, HOUR).await.is_empty());
    store.delete_expired_runs(HOUR).await.unwrap();
    assert!(page(&after_b, 2 * HOUR).await.is_empty());
    assert_eq!(page(&start, HOUR).await, ["c", "b"]);
}
