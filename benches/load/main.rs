//! Measures the server from outside, against a mock provider on loopback. It needs Linux, because
//! the figures come from `/proc`.
//!
//! A reply that is not a real success ends the run with an error. `docs/figures.md` has the
//! method and results.

mod client;
mod limits;
mod mock;
mod peer;
mod scale;
mod server;
mod soak;
mod streams;
mod teams;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const USAGE: &str = "\
cargo bench --bench load -- PART...

  peer     CPU, time and memory beside TensorZero
  limits   samples, bill and time under a rate limit, with a cache and on few slots
  scale    cost at ten times the usual n, prompt size and concurrency
  streams  memory with 2,000 open event streams
  soak     memory over five minutes of faults and disconnects
  teams    the cost of a quota, and what one and two replicas serve under it

BINARY names the server to measure, TENSORZERO_PYTHON a Python that has TensorZero, and
DATABASE_URL the store for `teams`.";

// One thread for the mock and the callers together, which leaves the other cores to the server.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let parts: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with("--"))
        .collect();
    if parts.is_empty() {
        println!("{USAGE}");
    }
    let mock = mock::Mock::start()?;
    for part in parts {
        match part.as_str() {
            "peer" => peer::run(&mock).await?,
            "limits" => limits::run(&mock).await?,
            "scale" => scale::run(&mock).await?,
            "streams" => streams::run(&mock).await?,
            "soak" => soak::run(&mock).await?,
            "teams" => teams::run(&mock).await?,
            _ => return Err(format!("there is no part `{part}`: run {USAGE}").into()),
        }
    }
    Ok(())
}

fn median(figures: impl IntoIterator<Item = f64>) -> f64 {
    let mut figures: Vec<f64> = figures.into_iter().collect();
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}
