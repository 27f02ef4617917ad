//! Times recall among 10,000 and 100,000 synthetic lessons, and compares its answers with the exact
//! ones.
//!
//! `cargo bench --bench recall` measures SQLite. Give it the URL of a PostgreSQL server to measure
//! that too: it makes and drops a database of its own there.

// The crate's modules are private, so this one is compiled in again. Much of it is not used here.
#[allow(unused)]
#[path = "../src/store/mod.rs"]
mod store;

use std::error::Error;
use std::time::Instant;

use fastrand::Rng;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Executor, query, query_scalar};
use store::{Embedding, Location, Store};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const DIMENSION: usize = 384;
const TOPICS: usize = 1000;
const QUERIES: usize = 100;
const K: usize = 10;
const NAMESPACE: &str = "bench";

#[tokio::main]
async fn main() -> Result<()> {
    let url = std::env::args()
        .skip(1)
        .find(|argument| !argument.starts_with('-'));
    println!(
        "| Store | Lessons | First recall | Median | 95th percentile | Of the true {K} nearest |"
    );
    println!("| --- | --- | --- | --- | --- | --- |");
    for size in [10_000, 100_000] {
        let vectors = synthetic(size + QUERIES);
        let (lessons, queries) = vectors.split_at(size);
        let folder = tempfile::tempdir()?;
        measure(
            "SQLite",
            Location::sqlite(folder.path().join("lessons.db")),
            lessons,
            queries,
        )
        .await?;
        if let Some(Location::Postgres(server)) = url.as_deref().map(Location::parse).transpose()? {
            let mut admin = server.connect().await?;
            admin
                .execute("DROP DATABASE IF EXISTS thinktwice_bench WITH (FORCE)")
                .await?;
            admin.execute("CREATE DATABASE thinktwice_bench").await?;
            measure(
                "PostgreSQL",
                Location::Postgres(server.database("thinktwice_bench").into()),
                lessons,
                queries,
            )
            .await?;
            admin
                .execute("DROP DATABASE thinktwice_bench WITH (FORCE)")
                .await?;
        }
    }
    Ok(())
}

/// Unit vectors in clusters, as sentences are: each is a random topic plus as much noise.
fn synthetic(count: usize) -> Vec<Vec<f32>> {
    let mut random = Rng::with_seed(1);
    let topics: Vec<Vec<f32>> = (0..TOPICS)
        .map(|_| (0..DIMENSION).map(|_| random.f32() - 0.5).collect())
        .collect();
    let mut vectors = Vec::new();
    for _ in 0..count {
        let topic = &topics[random.usize(..TOPICS)];
        let vector: Vec<f32> = topic.iter().map(|x| x + random.f32() - 0.5).collect();
        let length = dot(&vector, &vector).sqrt();
        vectors.push(vector.iter().map(|x| x / length).collect());
    }
    vectors
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn embedded(vector: &[f32]) -> Embedding {
    Embedding {
        embedder: "synthetic".into(),
        vector: vector.into(),
    }
}

async fn measure(
    name: &str,
    location: Location,
    lessons: &[Vec<f32>],
    queries: &[Vec<f32>],
) -> Result<()> {
    let store = Store::new(location.clone());
    let id = store
        .add(
            NAMESPACE,
            "sets up the tables and the index",
            &embedded(&lessons[0]),
        )
        .await?;
    store.forget(NAMESPACE, &id).await?;
    load(&location, lessons).await?;

    let (mut times, mut found) = (Vec::new(), 0);
    for vector in queries {
        let started = Instant::now();
        let hits = store.recall(NAMESPACE, &embedded(vector), K).await?;
        times.push(started.elapsed().as_secs_f64() * 1000.0);
        let mut exact: Vec<(f32, usize)> = lessons
            .iter()
            .map(|lesson| dot(lesson, vector))
            .zip(0..)
            .collect();
        let (nearest, _, _) = exact.select_nth_unstable_by(K, |a, b| b.0.total_cmp(&a.0));
        found += nearest
            .iter()
            .filter(|(_, number)| hits.iter().any(|hit| hit.id == number.to_string()))
            .count();
    }
    let first = times.remove(0);
    times.sort_by(f64::total_cmp);
    let (median, slow) = (times[times.len() / 2], times[times.len() * 95 / 100]);
    let share = 100.0 * found as f64 / (K * queries.len()) as f64;
    println!(
        "| {name} | {} | {first:.0} ms | {median:.1} ms | {slow:.1} ms | {share:.1}% |",
        lessons.len()
    );
    Ok(())
}

/// Writes the rows in one transaction and indexes them afterwards, which is far quicker than adding
/// them one by one.
async fn load(location: &Location, lessons: &[Vec<f32>]) -> Result<()> {
    let text =
        "A lesson is a sentence or two about what went wrong and what to do instead. ".repeat(2);
    match location {
        Location::Sqlite(path) => {
            let mut connection = SqliteConnectOptions::new().filename(path).connect().await?;
            let mut transaction = connection.begin().await?;
            for (number, vector) in lessons.iter().enumerate() {
                let bytes: Vec<u8> = vector.iter().flat_map(|x| x.to_le_bytes()).collect();
                let insert = query(
                    "INSERT INTO lessons (id, namespace, lesson, embedding) VALUES (?, ?, ?, ?)",
                );
                let insert = insert
                    .bind(number.to_string())
                    .bind(NAMESPACE)
                    .bind(&text)
                    .bind(bytes);
                insert.execute(&mut *transaction).await?;
            }
            Ok(transaction.commit().await?)
        }
        Location::Postgres(options) => {
            let mut connection = options.connect().await?;
            let mut transaction = connection.begin().await?;
            let definition =
                query_scalar("SELECT pg_get_indexdef('thinktwice_lessons_by_embedding'::regclass)");
            let index: String = definition.fetch_one(&mut *transaction).await?;
            transaction
                .execute("DROP INDEX thinktwice_lessons_by_embedding")
                .await?;
            for (number, vector) in lessons.iter().enumerate() {
                let insert =
                    query("INSERT INTO thinktwice_lessons VALUES ($1, $2, $3, $4::vector)");
                let insert = insert
                    .bind(number.to_string())
                    .bind(NAMESPACE.as_bytes())
                    .bind(text.as_bytes());
                insert.bind(vector).execute(&mut *transaction).await?;
            }
            transaction
                .execute(
                    "SET maintenance_work_mem = '1GB'; SET max_parallel_maintenance_workers = 0",
                )
                .await?;
            transaction.execute(AssertSqlSafe(index)).await?;
            transaction.commit().await?;
            connection
                .execute("VACUUM ANALYZE thinktwice_lessons")
                .await?;
            Ok(())
        }
    }
}
