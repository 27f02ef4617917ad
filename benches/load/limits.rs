//! What a provider's rate limit, cache and slots cost, in samples, money and time.

use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use serde_json::{Value, json};

use crate::client::{BEST_OF_N, QUESTION, http};
use crate::mock::{CALLS_A_SECOND, Mock, Model};
use crate::server::Server;
use crate::{Result, median};

const ROUNDS: usize = 3;
const CROWD: usize = 30;
/// What a prompt costs when it is written to the cache and when it is read, in uncached prompts.
const CACHE_WRITE: f64 = 1.25;
const CACHE_READ: f64 = 0.1;

/// A figure's name and its value.
type Figure = (&'static str, f64);

pub async fn run(mock: &Mock) -> Result<()> {
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let figures = [
            rate_limit(mock).await?,
            cache(mock).await?,
            fairness(mock).await?,
        ];
        rounds.push(figures.concat());
    }
    println!("| Median of {ROUNDS} rounds | |\n| --- | --- |");
    for (index, (name, _)) in rounds[0].iter().enumerate() {
        let figure = median(rounds.iter().map(|round| round[index].1));
        println!("| {name} | {figure:.2} |");
    }
    Ok(())
}

async fn rate_limit(mock: &Mock) -> Result<Vec<Figure>> {
    let server = Server::thinktwice(mock, &[]).await?;
    let calls_before = mock.calls();
    let runs =
        try_join_all((0..CROWD).map(|_| best_of(&server, Model::Limited, 8, QUESTION))).await?;
    let samples: usize = runs.iter().map(|run| run.samples).sum();
    let seconds = runs.iter().map(|run| run.seconds).fold(0.0, f64::max);
    let forced_seconds = (CROWD * 8 / CALLS_A_SECOND) as f64;
    Ok(vec![
        ("Rate limit: samples delivered, of 240", samples as f64),
        (
            "Rate limit: calls sent",
            (mock.calls() - calls_before) as f64,
        ),
        ("Rate limit: time, s", seconds),
        (
            "Rate limit: times the time that it forces",
            seconds / forced_seconds,
        ),
    ])
}

async fn cache(mock: &Mock) -> Result<Vec<Figure>> {
    let server = Server::thinktwice(mock, &[]).await?;
    mock.empty_cache();
    let run = best_of(&server, Model::Caching, 8, &QUESTION.repeat(250))
        .await?
        .whole(8)?;
    let misses = mock.empty_cache() as f64;
    Ok(vec![
        (
            "Cache: input bill, in prompts",
            misses * CACHE_WRITE + (8.0 - misses) * CACHE_READ,
        ),
        ("Cache: time, s", run.seconds),
    ])
}

async fn fairness(mock: &Mock) -> Result<Vec<Figure>> {
    let server = Server::thinktwice(mock, &[("THINKTWICE_UPSTREAM_CONCURRENCY", "16")]).await?;
    let alone = best_of(&server, Model::Slow, 3, QUESTION).await?.whole(3)?;
    let large = try_join_all((0..3).map(|_| best_of(&server, Model::Slow, 256, QUESTION)));
    let small = async {
        tokio::time::sleep(Duration::from_millis(500)).await;
        best_of(&server, Model::Slow, 3, QUESTION).await?.whole(3)
    };
    let (_, beside) = tokio::try_join!(large, small)?;
    Ok(vec![
        ("Small run: alone, s", alone.seconds),
        ("Small run: beside three large ones, s", beside.seconds),
    ])
}

struct Run {
    /// None came if the run failed.
    samples: usize,
    seconds: f64,
}

impl Run {
    fn whole(self, n: usize) -> Result<Self> {
        if self.samples != n {
            return Err(format!("{} of {n} samples came", self.samples).into());
        }
        Ok(self)
    }
}

async fn best_of(server: &Server, model: Model, n: usize, prompt: &str) -> Result<Run> {
    static CLIENT: tokio::sync::OnceCell<reqwest::Client> = tokio::sync::OnceCell::const_new();
    let client = CLIENT.get_or_try_init(async || http()).await?;
    let request = client.post(format!("http://{}{BEST_OF_N}", server.address));
    let request = request.json(&json!({"model": model, "n": n, "prompt": prompt}));
    let start = Instant::now();
    let reply: Value = request.send().await?.json().await?;
    Ok(Run {
        samples: reply["output"]["candidates"].as_array().map_or(0, Vec::len),
        seconds: start.elapsed().as_secs_f64(),
    })
}
