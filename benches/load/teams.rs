//! What a quota costs a request, and how many requests replicas serve under one that they share.

use std::fs;

use futures_util::future::try_join_all;
use serde_json::Value;
use tempfile::TempDir;

use crate::client::{KEY, QUESTION, Request, USUAL_CALLERS, http};
use crate::mock::{Mock, Model};
use crate::server::Server;
use crate::{Result, median};

const ROUNDS: usize = 5;
const REQUESTS: usize = 6400;
const N: u64 = 8;
const PRICES: &str = "
[models.Instant]
price = { input = 1, output = 1 }
[models.Slow]
price = { input = 1, output = 1 }
";

struct Case {
    name: &'static str,
    has_quota: bool,
    replicas: usize,
}

const CASES: [Case; 3] = [
    Case {
        name: "A shared key",
        has_quota: false,
        replicas: 1,
    },
    Case {
        name: "A quota, one replica",
        has_quota: true,
        replicas: 1,
    },
    Case {
        name: "A quota, two replicas",
        has_quota: true,
        replicas: 2,
    },
];

struct Figures {
    cpu_ms: f64,
    /// Requests a second, on the mock that replies at once and on the one that takes 200 ms.
    instant_rate: f64,
    slow_rate: f64,
}

pub async fn run(mock: &Mock) -> Result<()> {
    let mut figures = CASES.map(|_| Vec::new());
    for _ in 0..ROUNDS {
        for (case, rounds) in CASES.iter().zip(&mut figures) {
            rounds.push(measure(mock, case).await?);
        }
    }
    println!(
        "| Median of {ROUNDS} rounds | CPU per request, ms | Times a shared key's | Requests a \
         second | On a 200 ms provider |\n| --- | --- | --- | --- | --- |"
    );
    for (Case { name, .. }, rounds) in CASES.iter().zip(&figures) {
        let cpu_ms = median(rounds.iter().map(|round| round.cpu_ms));
        let beside_shared = rounds.iter().zip(&figures[0]);
        let ratio = median(beside_shared.map(|(own, shared)| own.cpu_ms / shared.cpu_ms));
        let instant = median(rounds.iter().map(|round| round.instant_rate));
        let slow = median(rounds.iter().map(|round| round.slow_rate));
        println!("| {name} | {cpu_ms:.2} | {ratio:.2} | {instant:.0} | {slow:.0} |");
    }
    Ok(())
}

async fn measure(mock: &Mock, case: &Case) -> Result<Figures> {
    let folder = TempDir::new()?;
    let servers = start(mock, case, &folder).await?;
    let calls_before = mock.calls();
    let cpu_seconds = || servers.iter().map(Server::cpu_seconds).sum::<Result<f64>>();

    rate(mock, &servers, Model::Instant, 3).await?;
    let (before, times) = (cpu_seconds()?, REQUESTS / USUAL_CALLERS / servers.len());
    let instant_rate = rate(mock, &servers, Model::Instant, times).await?;
    let cpu_ms = (cpu_seconds()? - before) * 1000.0 / REQUESTS as f64;
    let slow_rate = rate(mock, &servers, Model::Slow, 15).await?;

    if case.has_quota {
        check_usage(&servers, mock.calls() - calls_before).await?;
    }
    Ok(Figures {
        cpu_ms,
        instant_rate,
        slow_rate,
    })
}

async fn start(mock: &Mock, case: &Case, folder: &TempDir) -> Result<Vec<Server>> {
    // A new name, since the database may hold the usage of an earlier round.
    let name = fastrand::u64(..);
    let keys = match case.has_quota {
        true => {
            format!("[keys.{name}]\nkey = '{KEY}'\nmonthly_calls = 1000000\nmonthly_usd = 1000")
        }
        false => format!("api_keys = ['{KEY}']"),
    };
    let config = format!("{}/thinktwice.toml", folder.path().display());
    fs::write(&config, keys + PRICES)?;
    let sqlite = format!("sqlite://{}/store.db", folder.path().display());
    let database = std::env::var("DATABASE_URL").unwrap_or(sqlite);
    let settings = [
        ("THINKTWICE_CONFIG", &*config),
        ("THINKTWICE_DATABASE_URL", &*database),
    ];
    try_join_all((0..case.replicas).map(|_| Server::thinktwice(mock, &settings))).await
}

/// Requests a second, with the usual callers on each server, who each send `times`.
async fn rate(mock: &Mock, servers: &[Server], model: Model, times: usize) -> Result<f64> {
    let request = Request::spread_over(servers, model, N, QUESTION)?;
    let callers = USUAL_CALLERS * servers.len();
    Ok((callers * times) as f64 / request.repeat(mock, callers, times).await?)
}

/// A replica reports when it is asked for the usage, so the last one asked knows the whole.
async fn check_usage(servers: &[Server], calls: u64) -> Result<()> {
    let mut usage = Value::Null;
    for server in servers {
        let request = http()?.get(format!("http://{}/usage", server.address));
        usage = request.bearer_auth(KEY).send().await?.json().await?;
    }
    if usage["keys"][0]["calls"] != calls {
        return Err(format!("the mock saw {calls} calls, but the usage is {usage}").into());
    }
    Ok(())
}
