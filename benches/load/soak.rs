//! Memory over five minutes in which the provider fails, callers hang up and bad input arrives.

use std::cell::Cell;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::Result;
use crate::client::{BEST_OF_N, QUESTION, check_text, http, read_events, runs_in_flight};
use crate::mock::{Mock, Model};
use crate::server::Server;

const SECONDS: u64 = 300;
const REPORT_SECONDS: u64 = 30;
const REQUESTS_A_SECOND: u64 = 100;
const MOST_OPEN: usize = 256;

pub async fn run(mock: &Mock) -> Result<()> {
    let (server, http) = (Server::thinktwice(mock, &[]).await?, http()?);
    let (start, calls_before, ended) = (Instant::now(), mock.calls(), Cell::new(0));
    let due = stream::iter(0..SECONDS * REQUESTS_A_SECOND).then(async |number| {
        sleep_until(start + Duration::from_millis(number * 1000 / REQUESTS_A_SECOND)).await;
        Result::Ok(number)
    });
    let load = due.try_for_each_concurrent(MOST_OPEN, async |number| {
        visit(&http, &server, number)
            .await
            .map(|()| ended.set(ended.get() + 1))
    });
    let report = async {
        println!("| Second | Requests | Provider calls | Memory, MiB |\n| --- | --- | --- | --- |");
        for second in (0..=SECONDS).step_by(REPORT_SECONDS as usize) {
            sleep_until(start + Duration::from_secs(second)).await;
            let calls = mock.calls() - calls_before;
            println!(
                "| {second} | {} | {calls} | {:.1} |",
                ended.get(),
                server.resident_mib()?
            );
        }
        Result::Ok(())
    };
    tokio::try_join!(load, report)?;
    sleep(Duration::from_secs(1)).await;
    match runs_in_flight(&http, &server).await? {
        0 => println!(
            "\nEvery reply was as due, and no run is left. Peak memory: {:.1} MiB.",
            server.peak_mib()?
        ),
        runs => return Err(format!("{runs} runs outlived their callers").into()),
    }
    Ok(())
}

/// Of ten callers, six wait for the reply, one reads events, two hang up and one sends bad input.
async fn visit(http: &reqwest::Client, server: &Server, number: u64) -> Result<()> {
    // No two prompts are alike, so that anything kept per prompt would show. The deadline ends
    // calls that hang.
    let prompt = format!("{number}. {QUESTION}");
    let body =
        json!({"model": Model::Faulty, "n": 8, "prompt": prompt, "budget": {"timeout_ms": 3000}});
    let request = http
        .post(format!("http://{}{BEST_OF_N}", server.address))
        .json(&body);
    let patience = Duration::from_millis(fastrand::u64(5..60));
    match number % 10 {
        0 => read_events(request).await?,
        1 => timeout(patience, read_events(request))
            .await
            .unwrap_or(Ok(()))?,
        2 => timeout(patience, read_reply(request))
            .await
            .unwrap_or(Ok(()))?,
        3 => match request
            .json(&json!({"prompt": prompt, "n": 0}))
            .send()
            .await?
            .status()
            .as_u16()
        {
            422 => {}
            status => return Err(format!("bad input got status {status}").into()),
        },
        _ => read_reply(request).await?,
    }
    Ok(())
}

async fn read_reply(request: reqwest::RequestBuilder) -> Result<()> {
    check_text(&request.send().await?.json().await?, "/output/text")
}
