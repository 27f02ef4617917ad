//! One suite for both databases, then what only one of them needs.

mod lessons;
mod runs;
mod usage;

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Executor};
use tempfile::TempDir;
use tokio::sync::RwLock;

use super::*;

/// Held for writing by the test that stops the server.
static SERVER: RwLock<()> = RwLock::const_new(());

fn toy(vector: &[f32]) -> Embedding {
    Embedding {
        embedder: "toy".into(),
        vector: vector.into(),
    }
}

async fn recalled(store: &Store, namespace: &str, vector: &[f32], k: usize) -> Vec<String> {
    store
        .recall(namespace, &toy(vector), k)
        .await
        .unwrap()
        .into_iter()
        .map(|hit| hit.lesson)
        .collect()
}

/// The message of an error that says the database is unavailable.
fn outage<T: std::fmt::Debug>(outcome: Result<T, StoreError>) -> String {
    match outcome {
        Err(error @ StoreError::Unavailable { .. }) => error.to_string(),
        other => panic!("not unavailable: {other:?}"),
    }
}

async fn run_sql(location: &Location, sql: &str) {
    let sql = AssertSqlSafe(sql);
    match location {
        Location::Sqlite(path) => {
            let options = SqliteConnectOptions::new()
                .filename(path)
                .create_if_missing(true);
            options.connect().await.unwrap().execute(sql).await.unwrap();
        }
        Location::Postgres(options) => {
            options.connect().await.unwrap().execute(sql).await.unwrap();
        }
    }
}

fn new_file() -> (TempDir, Location) {
    let folder = TempDir::new().unwrap();
    let location = Location::sqlite(folder.path().join("lessons.db"));
    (folder, location)
}

fn server(verb: &str) -> String {
    let output = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/postgres"))
        .arg(verb)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

async fn new_database(name: &str) -> Location {
    server("start");
    let admin = Location::parse(&server("url")).unwrap();
    run_sql(
        &admin,
        &format!("DROP DATABASE IF EXISTS {name} WITH (FORCE)"),
    )
    .await;
    run_sql(&admin, &format!("CREATE DATABASE {name}")).await;
    let Location::Postgres(options) = admin else {
        panic!("not a PostgreSQL URL")
    };
    Location::Postgres(Box::new(options.database(name)))
}

macro_rules! on_both_databases {
    ($suite:ident: $($name:ident),* $(,)?) => {$(
        mod $name {
            #[tokio::test]
            async fn sqlite() {
                let (_folder, location) = super::new_file();
                super::$suite::$name(location).await;
            }

            #[tokio::test]
            #[ignore = "needs PostgreSQL"]
            async fn postgres() {
                let _running = super::SERVER.read().await;
                super::$suite::$name(super::new_database(stringify!($name)).await).await;
            }
        }
    )*};
}

on_both_databases!(
    lessons:
    a_database_of_format_1_opens_whole,
    a_named_key_s_lessons_are_its_own,
    lessons_are_ranked_by_cosine,
    namespaces_are_kept_apart,
    lessons_are_listed_newest_first_while_some_are_forgotten,
    replicas_that_start_together_store_a_lesson_once,
    a_replica_sees_what_another_adds_and_forgets,
    any_text_comes_back_unchanged,
    another_embedder_is_refused_and_nothing_is_lost,
    only_one_of_two_racing_embedders_is_adopted,
    a_newer_format_is_refused_and_nothing_is_lost,
    bad_input_is_refused,
    vectors_too_wide_for_an_index_still_work,
);

on_both_databases!(
    usage:
    replicas_are_never_granted_more_than_the_quota,
    a_report_can_be_repeated,
    nobody_hopes_for_a_dead_replica_s_slice,
);

on_both_databases!(
    runs:
    a_key_is_held_until_its_run_fails,
    a_silent_replica_s_runs_are_interrupted,
    runs_are_listed_by_owner_and_expire,
);

#[test]
fn a_location_never_shows_its_password() {
    for url in [
        "postgres://ada:hunter2@db:5433/lessons",
        "postgresql://ada@db:5433/lessons?password=hunter2",
        "postgres://ada:hunter2%2F@db:5433/lessons",
    ] {
        let location = Location::parse(url).unwrap();
        assert_eq!(
            format!("{location} {location:?}"),
            ["postgres://ada@db:5433/lessons"; 2].join(" ")
        );
    }
    for url in [
        "postgres://ada:1/hunter2@db",
        "postgres://ada:hunter2@db:port",
        "mysql://ada:hunter2@db",
        "sqlite://",
    ] {
        assert!(
            !Location::parse(url)
                .unwrap_err()
                .to_string()
                .contains("hunter2")
        );
    }
    assert_eq!(
        Location::parse("sqlite:///a b/c.db").unwrap().to_string(),
        "sqlite:///a b/c.db"
    );
}

#[tokio::test]
async fn a_store_that_failed_to_open_tries_again() {
    let folder = TempDir::new().unwrap();
    let obstacle = folder.path().join("data");
    std::fs::write(&obstacle, "").unwrap();
    let store = Store::new(Location::sqlite(obstacle.join("thinktwice/lessons.db")));
    assert!(outage(store.is_empty("a").await).contains("folder"));
    std::fs::remove_file(obstacle).unwrap();
    assert!(store.is_empty("a").await.unwrap());
}

#[tokio::test]
async fn a_file_that_is_no_database_is_left_alone() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let notes = "my notes\n".repeat(100);
    std::fs::write(&file, &notes).unwrap();
    let error = Store::new(Location::sqlite(file.path().into()))
        .add("a", "b", &toy(&[1.0]))
        .await
        .unwrap_err();
    assert!(error.to_string().contains("not a database"), "{error}");
    assert_eq!(std::fs::read_to_string(&file).unwrap(), notes);
}

#[tokio::test]
async fn once_closed_the_one_file_holds_everything() {
    let (folder, location) = new_file();
    let (store, another_process) = (Store::new(location.clone()), Store::new(location));
    another_process.check().await.unwrap();
    store.add("a", "kept", &toy(&[1.0])).await.unwrap();
    store.close().await;
    let copy = folder.path().join("copy.db");
    std::fs::copy(folder.path().join("lessons.db"), &copy).unwrap();
    let copy = Store::new(Location::sqlite(copy));
    assert_eq!(recalled(&copy, "a", &[1.0], 3).await, ["kept"]);
}

#[tokio::test]
async fn a_recall_does_not_wait_for_writers() {
    let (_folder, location) = new_file();
    let store = Store::new(location.clone());
    store.add("a", "kept", &toy(&[1.0])).await.unwrap();
    let Location::Sqlite(path) = location else {
        unreachable!()
    };
    let options = SqliteConnectOptions::new().filename(path);
    let mut blocker = options.connect().await.unwrap();
    blocker.execute("BEGIN IMMEDIATE").await.unwrap();
    let vector = toy(&[1.0]);
    let writers = (0..16).map(|_| Box::pin(store.add("b", "waits", &vector)));
    let recalls = async {
        for _ in 0..5 {
            assert_eq!(recalled(&store, "a", &[1.0], 3).await, ["kept"]);
        }
    };
    tokio::select! {
        _ = futures_util::future::select_all(writers) => panic!("a writer gave up first"),
        () = recalls => {}
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn only_lessons_need_pgvector() {
    let _running = SERVER.read().await;
    let location = new_database("unprivileged").await;
    let role =
        "DROP ROLE IF EXISTS plain; CREATE ROLE plain LOGIN; GRANT ALL ON SCHEMA public TO plain";
    run_sql(&location, role).await;
    let Location::Postgres(options) = location else {
        unreachable!()
    };
    let store = Store::new(Location::Postgres(Box::new(options.username("plain"))));
    assert!(store.usage_in("2027-01").await.unwrap().is_empty());
    assert!(store.beat("replica", &[]).await.unwrap().is_empty());
    assert!(store.is_empty("a").await.unwrap_err().is_lack_of_pgvector());
}

/// The test runs a second copy of itself, which adds lessons until it is killed.
#[tokio::test]
async fn acknowledged_lessons_survive_a_kill() {
    if let Some(path) = std::env::var_os("WRITE_LESSONS_TO") {
        let store = Store::new(Location::sqlite(path.into()));
        for number in 0..10_000 {
            eprintln!(
                "{}",
                store
                    .add("a", &number.to_string(), &toy(&[1.0]))
                    .await
                    .unwrap()
            );
        }
        return;
    }
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("lessons.db");
    let mut writer = Command::new(std::env::current_exe().unwrap())
        .args(["acknowledged_lessons_survive_a_kill", "--nocapture"])
        .env("WRITE_LESSONS_TO", &path)
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(writer.stderr.take().unwrap()).lines();
    let ids: Vec<String> = lines.by_ref().take(20).map(Result::unwrap).collect();
    writer.kill().unwrap();
    writer.wait().unwrap();
    assert_eq!(ids.len(), 20);
    let store = Store::new(Location::sqlite(path));
    for id in ids {
        assert!(store.forget("a", &id).await.unwrap(), "{id}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_never_answers_is_unavailable() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!(
        "postgres://ada:hunter2@{}/lessons",
        listener.local_addr().unwrap()
    );
    let store = Store::new(Location::parse(&url).unwrap());
    let message = outage(store.is_empty("a").await);
    assert!(message.contains("in time") && !message.contains("hunter2"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_restart_of_postgres_is_survived() {
    let _alone = SERVER.write().await;
    let store = Store::new(new_database("restarted").await);
    store.add("a", "kept", &toy(&[1.0])).await.unwrap();
    server("restart");
    assert_eq!(recalled(&store, "a", &[1.0], 3).await, ["kept"]);
    server("stop");
    let while_down = store.is_empty("a").await;
    server("start");
    assert!(matches!(while_down, Err(StoreError::Unavailable { .. })));
    assert_eq!(recalled(&store, "a", &[1.0], 3).await, ["kept"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_index_loses_no_lesson_to_a_nearer_namespace() {
    let _running = SERVER.read().await;
    let location = new_database("indexed").await;
    let store = Store::new(location.clone());
    store
        .add("small", "alone", &toy(&[-1.0, 0.0]))
        .await
        .unwrap();
    // Points on a circle: `crowd` lies around the query, and `large` further on.
    let large = super::lessons::postgres::MAX_SCANNED_LESSONS + 1;
    let fill = format!(
        "INSERT INTO thinktwice_lessons (id, namespace, lesson, embedding)
         SELECT n, CASE WHEN n > 0 THEN 'large' ELSE 'crowd' END::bytea, n::text::bytea,
                ARRAY[cos(0.5 + n / 2000.0), sin(0.5 + n / 2000.0)]::vector
         FROM generate_series(-999, {large}) n"
    );
    run_sql(&location, &fill).await;
    assert_eq!(recalled(&store, "small", &[1.0, 0.0], 3).await, ["alone"]);
    let hits = store.recall("large", &toy(&[1.0, 0.0]), 3).await.unwrap();
    assert!(
        hits.len() == 3
            && hits
                .iter()
                .all(|hit| (0.86..0.5_f64.cos()).contains(&hit.score)),
        "{hits:?}"
    );
    assert_eq!(
        recalled(&store, "large", &[1.0, 0.0], 10_000).await.len() as i64,
        large
    );
}
