//! Best-of-8 beside TensorZero.
//!
//! The two take turns, in fresh processes, so that both meet the same machine.

use crate::client::{QUESTION, Request, USUAL_CALLERS};
use crate::mock::{Mock, Model};
use crate::server::{NO_PROVIDER_LIMIT, Server};
use crate::{Result, median};

const ROUNDS: usize = 5;
const REQUESTS: usize = 3200;
const BURST: usize = 500;
const FIGURES: [&str; 6] = [
    "CPU per request, 16 callers, ms",
    "CPU per request, 32 callers, ms",
    "Peak memory, 32 callers, MiB",
    "Time on a 200 ms provider, calls' worth",
    "500 requests at once, s",
    "Peak memory, 500 at once, MiB",
];

#[derive(Clone, Copy)]
enum Side {
    Thinktwice,
    TensorZero,
}

/// Each side's figures, in the order of [`FIGURES`].
struct Round {
    ours: [f64; 6],
    theirs: [f64; 6],
}

pub async fn run(mock: &Mock) -> Result<()> {
    let one_call = Request::direct(mock, Model::Slow)?
        .repeat(mock, 1, 5)
        .await?
        / 5.0;
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let ours = measure(mock, Side::Thinktwice, one_call).await?;
        let theirs = measure(mock, Side::TensorZero, one_call).await?;
        rounds.push(Round { ours, theirs });
    }
    println!(
        "| Median of {ROUNDS} rounds | thinktwice | TensorZero | Ratio | Range of the ratio |"
    );
    println!("| --- | --- | --- | --- | --- |");
    for (index, name) in FIGURES.iter().enumerate() {
        let ours = median(rounds.iter().map(|round| round.ours[index]));
        let theirs = median(rounds.iter().map(|round| round.theirs[index]));
        let ratios: Vec<f64> = rounds
            .iter()
            .map(|round| round.ours[index] / round.theirs[index])
            .collect();
        let least = ratios.iter().copied().fold(f64::MAX, f64::min);
        let most = ratios.iter().copied().fold(0.0, f64::max);
        let ratio = median(ratios);
        println!("| {name} | {ours:.2} | {theirs:.2} | {ratio:.2} | {least:.2} to {most:.2} |");
    }
    Ok(())
}

/// In the order of [`FIGURES`].
async fn measure(mock: &Mock, side: Side, one_call: f64) -> Result<[f64; 6]> {
    let (server, request) = start(mock, side, Model::Instant, &[]).await?;
    let cpu_of_fewer = request
        .cpu_ms(mock, &server, USUAL_CALLERS / 2, REQUESTS)
        .await?;
    finish(server)?;

    let (server, request) = start(mock, side, Model::Instant, &[]).await?;
    let cpu = request
        .cpu_ms(mock, &server, USUAL_CALLERS, REQUESTS)
        .await?;
    let steady_memory = finish(server)?;

    let (server, request) = start(mock, side, Model::Slow, NO_PROVIDER_LIMIT).await?;
    request.repeat(mock, 1, 1).await?;
    let calls_worth = request.repeat(mock, 1, 3).await? / 3.0 / one_call;
    let burst = request.repeat(mock, BURST, 1).await?;
    Ok([
        cpu_of_fewer,
        cpu,
        steady_memory,
        calls_worth,
        burst,
        finish(server)?,
    ])
}

async fn start(
    mock: &Mock,
    side: Side,
    model: Model,
    our_settings: &[(&str, &str)],
) -> Result<(Server, Request)> {
    let server = match side {
        Side::Thinktwice => Server::thinktwice(mock, our_settings).await?,
        Side::TensorZero => Server::tensorzero(mock, model).await?,
    };
    let request = match side {
        Side::Thinktwice => Request::thinktwice(&server, model, 8, QUESTION)?,
        Side::TensorZero => Request::tensorzero(&server)?,
    };
    Ok((server, request))
}

/// Returns the peak memory. TensorZero tells of a failed sample or judge only in its log, so an
/// error there fails the round.
fn finish(server: Server) -> Result<f64> {
    match server
        .log()?
        .lines()
        .find(|line| line.contains("ERROR") || line.contains("WARN"))
    {
        Some(line) => Err(format!("the server logged a fault: {line}").into()),
        None => server.peak_mib(),
    }
}
