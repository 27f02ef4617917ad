//! What a request costs when one thing about it is ten times the usual.

use crate::client::{QUESTION, Request, USUAL_CALLERS};
use crate::mock::{Mock, Model};
use crate::server::Server;
use crate::{Result, median};

const ROUNDS: usize = 3;
/// The same number of calls in every case, so that each takes about as long.
const CALLS: usize = 32_000;

struct Case {
    name: &'static str,
    n: usize,
    prompt_bytes: usize,
    callers: usize,
}

const USUAL: Case = Case {
    name: "Usual: n = 8, 2 kB prompt, 32 callers",
    n: 8,
    prompt_bytes: 2_000,
    callers: USUAL_CALLERS,
};
const CASES: [Case; 4] = [
    USUAL,
    Case {
        name: "n = 80",
        n: 80,
        ..USUAL
    },
    Case {
        name: "20 kB prompt",
        prompt_bytes: 20_000,
        ..USUAL
    },
    Case {
        name: "320 callers",
        callers: 10 * USUAL_CALLERS,
        ..USUAL
    },
];

struct Cost {
    cpu_ms: f64,
    peak_mib: f64,
}

pub async fn run(mock: &Mock) -> Result<()> {
    let mut costs = CASES.map(|_| Vec::new());
    for _ in 0..ROUNDS {
        for (case, rounds) in CASES.iter().zip(&mut costs) {
            rounds.push(measure(mock, case).await?);
        }
    }
    let medians = costs.map(|rounds| Cost {
        cpu_ms: median(rounds.iter().map(|cost| cost.cpu_ms)),
        peak_mib: median(rounds.iter().map(|cost| cost.peak_mib)),
    });
    println!(
        "| Median of {ROUNDS} rounds | CPU per request, ms | Times the usual | Peak memory, MiB |"
    );
    println!("| --- | --- | --- | --- |");
    for (Case { name, .. }, Cost { cpu_ms, peak_mib }) in CASES.iter().zip(&medians) {
        let ratio = cpu_ms / medians[0].cpu_ms;
        println!("| {name} | {cpu_ms:.2} | {ratio:.1} | {peak_mib:.0} |");
    }
    Ok(())
}

async fn measure(mock: &Mock, case: &Case) -> Result<Cost> {
    let server = Server::thinktwice(mock, &[]).await?;
    let prompt = QUESTION.repeat(case.prompt_bytes / QUESTION.len());
    let request = Request::thinktwice(&server, Model::Instant, case.n as u64, &prompt)?;
    let requests = CALLS / case.n;
    Ok(Cost {
        cpu_ms: request
            .cpu_ms(mock, &server, case.callers, requests)
            .await?,
        peak_mib: server.peak_mib()?,
    })
}
