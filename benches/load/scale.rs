//! What a request costs when one thing about it is ten times the usual.

use crate::client::{QUESTION, Request, USUAL_CALLERS};
use crate::mock::{Mock, Model};
use crate::server::Server;
use crate::{Result, median};

const ROUNDS: usize = 3;
/// The same number of calls in every case, so that each takes about as long.
const CALLS: usize = 32_000;
/// Name, `n`, bytes of prompt, callers.
const CASES: [(&str, usize, usize, usize); 4] = [
    (
        "Usual: n = 8, 2 kB prompt, 32 callers",
        8,
        2_000,
        USUAL_CALLERS,
    ),
    ("n = 80", 80, 2_000, USUAL_CALLERS),
    ("20 kB prompt", 8, 20_000, USUAL_CALLERS),
    ("320 callers", 8, 2_000, 10 * USUAL_CALLERS),
];

pub async fn run(mock: &Mock) -> Result<()> {
    let mut results = CASES.map(|_| Vec::new());
    for _ in 0..ROUNDS {
        for ((_, n, bytes, callers), results) in CASES.into_iter().zip(&mut results) {
            let server = Server::thinktwice(mock, &[]).await?;
            let prompt = QUESTION.repeat(bytes / QUESTION.len());
            let request = Request::thinktwice(&server, Model::Instant, n as u64, &prompt)?;
            results.push((
                request.cpu_ms(mock, &server, callers, CALLS / n).await?,
                server.peak_mib()?,
            ));
        }
    }
    let medians = results.map(|rounds| {
        (
            median(rounds.iter().map(|round| round.0)),
            median(rounds.iter().map(|round| round.1)),
        )
    });
    println!(
        "| Median of {ROUNDS} rounds | CPU per request, ms | Times the usual | Peak memory, MiB |"
    );
    println!("| --- | --- | --- | --- |");
    for ((name, ..), (cpu, memory)) in CASES.into_iter().zip(medians) {
        println!(
            "| {name} | {cpu:.2} | {:.1} | {memory:.0} |",
            cpu / medians[0].0
        );
    }
    Ok(())
}
