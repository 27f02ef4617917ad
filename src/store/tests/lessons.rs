//! What both databases must do alike with lessons. Each function gets a new, empty one.

use futures_util::future::join_all;

use super::{Embedding, Location, Namespace, Store, StoreError, recalled, run_sql, toy};
use crate::store::Cursor;

/// The message of an error that trying again would not cure.
fn refusal<T: std::fmt::Debug>(outcome: Result<T, StoreError>) -> String {
    match outcome {
        Ok(_) | Err(StoreError::Unavailable { .. }) => panic!("not refused: {outcome:?}"),
        Err(error) => error.to_string(),
    }
}

pub async fn lessons_are_ranked_by_cosine(location: Location) {
    let store = Store::new(location);
    assert!(recalled(&store, "a", &[1.0, 0.0], 3).await.is_empty());
    let lessons = [
        ("long", [300.0, 400.0]),
        ("opposite", [-1.0, 0.0]),
        ("same", [0.1, 0.0]),
        ("zero", [0.0, 0.0]),
    ];
    for (lesson, vector) in lessons {
        store.add("a", lesson, &toy(&vector)).await.unwrap();
    }
    let hits = store
        .recall("a", &toy(&[5.0, 0.0]), usize::MAX)
        .await
        .unwrap();
    let ranked: Vec<_> = hits
        .iter()
        .map(|hit| (&*hit.lesson, (hit.score * 1000.0).round()))
        .collect();
    assert_eq!(
        ranked,
        [
            ("same", 1000.0),
            ("long", 600.0),
            ("zero", 0.0),
            ("opposite", -1000.0)
        ]
    );
    assert_eq!(recalled(&store, "a", &[0.0, 1.0], 1).await, ["long"]);
    assert!(recalled(&store, "a", &[0.0, 1.0], 0).await.is_empty());
}

pub async fn namespaces_are_kept_apart(location: Location) {
    let store = Store::new(location);
    let id = store.add("a", "bc", &toy(&[1.0])).await.unwrap();
    assert_ne!(store.add("ab", "c", &toy(&[1.0])).await.unwrap(), id);
    assert_eq!(recalled(&store, "a", &[1.0], 3).await, ["bc"]);
    assert!(store.is_empty("A").await.unwrap() && !store.is_empty("a").await.unwrap());
    assert!(!store.forget("ab", &id).await.unwrap());
    assert!(store.forget("a", &id).await.unwrap());
    assert!(!store.forget("a", &id).await.unwrap());
    assert!(store.is_empty("a").await.unwrap() && !store.is_empty("ab").await.unwrap());
}

pub async fn lessons_are_listed_newest_first_while_some_are_forgotten(location: Location) {
    let store = Store::new(location);
    let of_a_key = Namespace {
        owner: "key",
        name: "a",
    };
    store.add(of_a_key, "private", &toy(&[1.0])).await.unwrap();
    store.add("b", "elsewhere", &toy(&[1.0])).await.unwrap();
    for lesson in ["1", "2", "3", "4"] {
        store.add("a", lesson, &toy(&[1.0])).await.unwrap();
    }
    let (mut listed, mut next) = (Vec::new(), None);
    for has_more in [true, false] {
        let after = Cursor::parse(next.as_deref()).unwrap();
        let page = store.list_lessons("a".into(), &after, 2).await.unwrap();
        assert!(store.forget("a", &page.rows[1].id).await.unwrap());
        assert_eq!(page.next.is_some(), has_more);
        listed.extend(page.rows.into_iter().map(|row| row.lesson));
        next = page.next;
    }
    assert_eq!(listed, ["4", "3", "2", "1"]);
}

pub async fn replicas_that_start_together_store_a_lesson_once(location: Location) {
    let add = async || {
        Store::new(location.clone())
            .add("a", "once", &toy(&[1.0, 2.0]))
            .await
            .unwrap()
    };
    let ids = join_all((0..8).map(|_| add())).await;
    assert!(ids.iter().all(|id| *id == ids[0]));
    let held = Store::new(location).check_lessons("toy").await.unwrap();
    assert_eq!(held, "1 lesson of 2 dimensions");
}

pub async fn a_replica_sees_what_another_adds_and_forgets(location: Location) {
    let (writer, reader) = (Store::new(location.clone()), Store::new(location));
    let east = [1.0, 0.0];
    let near = writer.add("a", "near", &toy(&east)).await.unwrap();
    assert_eq!(recalled(&reader, "a", &east, 2).await, ["near"]);
    writer.add("a", "far", &toy(&[0.0, 1.0])).await.unwrap();
    let middle = writer.add("a", "middle", &toy(&[1.0, 1.0])).await.unwrap();
    assert_eq!(recalled(&reader, "a", &east, 2).await, ["near", "middle"]);
    writer.forget("a", &near).await.unwrap();
    assert_eq!(recalled(&reader, "a", &east, 2).await, ["middle", "far"]);
    reader.forget("a", &middle).await.unwrap();
    writer.add("a", "near", &toy(&east)).await.unwrap();
    assert_eq!(recalled(&reader, "a", &east, 9).await, ["near", "far"]);
}

pub async fn any_text_comes_back_unchanged(location: Location) {
    let store = Store::new(location);
    for text in [
        "'); DROP TABLE lessons;--",
        "nul\0one",
        "nul\0two",
        "\\x00 $1 ? %",
        "été 🚆",
        "007",
        "",
    ] {
        let lesson = text.repeat(5000);
        let id = store.add(text, &lesson, &toy(&[1.0])).await.unwrap();
        assert_eq!(recalled(&store, text, &[1.0], 3).await, [lesson]);
        assert!(!store.forget(text, text).await.unwrap());
        assert!(!store.forget(text, &format!("{id}\0")).await.unwrap());
    }
}

pub async fn another_embedder_is_refused_and_nothing_is_lost(location: Location) {
    Store::new(location.clone())
        .add("a", "kept", &toy(&[1.0, 0.0]))
        .await
        .unwrap();
    let store = Store::new(location);
    for other in [
        Embedding {
            embedder: "other".into(),
            vector: vec![1.0, 0.0],
        },
        toy(&[1.0, 0.0, 0.0]),
    ] {
        assert!(refusal(store.add("b", "new", &other).await).contains("from toy (2 dimensions)"));
        assert!(refusal(store.recall("a", &other, 3).await).contains("THINKTWICE_EMBEDDING_MODEL"));
    }
    assert!(refusal(store.check_lessons("other").await).contains("those of other"));
    assert_eq!(recalled(&store, "a", &[1.0, 0.0], 3).await, ["kept"]);
    assert!(store.is_empty("b").await.unwrap());
}

pub async fn only_one_of_two_racing_embedders_is_adopted(location: Location) {
    let store = Store::new(location);
    let (narrow, wide) = (toy(&[1.0]), toy(&[1.0, 0.0]));
    let (first, second) = tokio::join!(
        store.add("a", "narrow", &narrow),
        store.add("a", "wide", &wide)
    );
    refusal(if first.is_ok() { second } else { first });
    assert!(
        store
            .check_lessons("toy")
            .await
            .unwrap()
            .contains("1 lesson of")
    );
}

pub async fn a_newer_format_is_refused_and_nothing_is_lost(location: Location) {
    let set_format = match location {
        Location::Sqlite(_) => "PRAGMA user_version =",
        Location::Postgres(_) => "UPDATE thinktwice_format SET version =",
    };
    let running = Store::new(location.clone());
    let id = running.add("a", "kept", &toy(&[1.0])).await.unwrap();
    run_sql(&location, &format!("{set_format} 99")).await;
    let starting = Store::new(location.clone());
    for store in [&running, &starting] {
        assert!(refusal(store.forget("a", &id).await).contains("upgrade thinktwice"));
    }
    run_sql(
        &location,
        &format!("{set_format} {}", super::format::FORMAT),
    )
    .await;
    assert_eq!(recalled(&starting, "a", &[1.0], 3).await, ["kept"]);
}

pub async fn bad_input_is_refused(location: Location) {
    let store = Store::new(location);
    for vector in [
        vec![],
        vec![f32::NAN],
        vec![f32::INFINITY],
        vec![1.0; 16_001],
    ] {
        assert!(refusal(store.add("a", "b", &toy(&vector)).await).contains("finite numbers"));
    }
    assert!(refusal(store.add(&*"n".repeat(1025), "b", &toy(&[1.0])).await).contains("1024 bytes"));
    assert!(
        store
            .check_lessons("any")
            .await
            .unwrap()
            .ends_with("no lessons yet")
    );
}

pub async fn vectors_too_wide_for_an_index_still_work(location: Location) {
    let store = Store::new(location);
    let mut random = fastrand::Rng::with_seed(1);
    let vectors: Vec<Vec<f32>> = (0..3)
        .map(|_| (0..4099).map(|_| random.f32() - 0.5).collect())
        .collect();
    for (number, vector) in vectors.iter().enumerate() {
        store
            .add("a", &number.to_string(), &toy(vector))
            .await
            .unwrap();
    }
    let hits = store.recall("a", &toy(&vectors[1]), 1).await.unwrap();
    assert!(hits[0].lesson == "1" && hits[0].score > 0.9999, "{hits:?}");
}

pub async fn a_database_of_format_1_opens_whole(location: Location) {
    let frozen = match location {
        Location::Sqlite(_) => include_str!("format_1_sqlite.sql"),
        Location::Postgres(_) => include_str!("format_1_postgres.sql"),
    };
    run_sql(&location, frozen).await;
    let store = Store::new(location);
    let hits = store
        .recall("default", &toy(&[0.0, 1.0, 0.0]), 9)
        .await
        .unwrap();
    let lessons: Vec<_> = hits
        .iter()
        .map(|hit| (&*hit.lesson, (hit.score * 100.0).round()))
        .collect();
    assert_eq!(
        lessons,
        [
            ("L'été, vérifie l'unité.", 80.0),
            ("Add those who board; subtract those who leave.", 0.0)
        ]
    );
    assert_eq!(
        recalled(&store, "sorting", &[0.0, 0.0, 1.0], 9).await,
        ["Split the list in halves."]
    );
    assert_eq!(
        store
            .add("default", &hits[0].lesson, &toy(&[0.6, 0.8, 0.0]))
            .await
            .unwrap(),
        hits[0].id
    );
    assert!(
        store
            .check_lessons("toy")
            .await
            .unwrap()
            .ends_with("3 lessons of 3 dimensions")
    );
}

pub async fn a_named_key_s_lessons_are_its_own(location: Location) {
    let store = Store::new(location);
    let of = |owner| Namespace { owner, name: "a" };
    let id = store.add(of("sales"), "kept", &toy(&[1.0])).await.unwrap();
    for other in ["", "support"] {
        assert!(store.is_empty(of(other)).await.unwrap());
        assert_ne!(
            store.add(of(other), "kept", &toy(&[1.0])).await.unwrap(),
            id
        );
        assert_eq!(
            store
                .recall(of(other), &toy(&[1.0]), 9)
                .await
                .unwrap()
                .len(),
            1
        );
        assert!(!store.forget(of(other), &id).await.unwrap());
    }
    assert!(store.forget(of("sales"), &id).await.unwrap());
}
