//! The callers. A request counts only if its reply holds a sample that the mock wrote.

use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::future::try_join_all;
use serde_json::{Value, json};

use crate::Result;
use crate::mock::{Mock, Model, SAMPLES};
use crate::server::Server;

pub const QUESTION: &str = "A baker fills 5 trays with 12 muffins each, and sells 18 of the \
                            muffins before noon. How many are left? Think step by step, and end \
                            with the answer. ";
/// A server with no keys ignores it.
pub const KEY: &str = "the-benchmarks-key";
pub const BEST_OF_N: &str = "/invoke/bon/best_of_n";
const OPENAI_TEXT: &str = "/choices/0/message/content";
/// With 8 samples each, as many as fit the default limit of 256 calls in flight.
pub const USUAL_CALLERS: usize = 32;

/// One request, to be sent many times over kept-alive connections.
pub struct Request {
    http: reqwest::Client,
    /// The callers are dealt out among these.
    urls: Vec<reqwest::Url>,
    body: Bytes,
    /// Where the reply holds its text, as a JSON pointer.
    text_at: &'static str,
    /// How many calls the mock must see for it.
    calls: u64,
}

impl Request {
    pub fn thinktwice(server: &Server, model: Model, n: u64, prompt: &str) -> Result<Self> {
        Self::spread_over(std::slice::from_ref(server), model, n, prompt)
    }

    pub fn spread_over(servers: &[Server], model: Model, n: u64, prompt: &str) -> Result<Self> {
        let body = json!({"model": model, "n": n, "prompt": prompt});
        let url = |server: &Server| format!("http://{}{BEST_OF_N}", server.address);
        Self::new(servers.iter().map(url), &body, "/output/text", n)
    }

    pub fn tensorzero(server: &Server) -> Result<Self> {
        let body = json!({
            "model": "tensorzero::function_name::solve",
            "tensorzero::variant_name": "best_of_8",
            "messages": [{"role": "user", "content": QUESTION}],
        });
        Self::new(
            [format!(
                "http://{}/openai/v1/chat/completions",
                server.address
            )],
            &body,
            OPENAI_TEXT,
            9,
        )
    }

    /// One call, straight to the mock.
    pub fn direct(mock: &Mock, model: Model) -> Result<Self> {
        let url = format!("{}/chat/completions", mock.base_url);
        Self::new([url], &json!({"model": model}), OPENAI_TEXT, 1)
    }

    fn new(
        urls: impl IntoIterator<Item = String>,
        body: &Value,
        text_at: &'static str,
        calls: u64,
    ) -> Result<Self> {
        let urls = urls.into_iter().map(|url| Ok(url.parse()?));
        Ok(Self {
            http: http()?,
            urls: urls.collect::<Result<_>>()?,
            body: body.to_string().into(),
            text_at,
            calls,
        })
    }

    async fn send(&self, caller: usize) -> Result<()> {
        let request = self
            .http
            .post(self.urls[caller % self.urls.len()].clone())
            .bearer_auth(KEY)
            .header("content-type", "application/json");
        let reply: Value = request.body(self.body.clone()).send().await?.json().await?;
        if reply["output"]["warnings"].get(0).is_some() {
            return Err(format!("a degraded reply: {reply}").into());
        }
        check_text(&reply, self.text_at)
    }

    /// Has `callers` send it `times` each, one after another. Returns the seconds that they took.
    pub async fn repeat(&self, mock: &Mock, callers: usize, times: usize) -> Result<f64> {
        let (calls_before, start) = (mock.calls(), Instant::now());
        let caller = async |number| {
            for _ in 0..times {
                self.send(number).await?;
            }
            Result::Ok(())
        };
        try_join_all((0..callers).map(caller)).await?;
        let seen = mock.calls() - calls_before;
        let due = self.calls * (callers * times) as u64;
        if seen != due {
            return Err(format!("the mock saw {seen} calls, not {due}").into());
        }
        Ok(start.elapsed().as_secs_f64())
    }

    /// The server's CPU milliseconds per request, over about `requests` of them, once its
    /// connections are open.
    pub async fn cpu_ms(
        &self,
        mock: &Mock,
        server: &Server,
        callers: usize,
        requests: usize,
    ) -> Result<f64> {
        self.repeat(mock, callers, 3).await?;
        let (before, times) = (server.cpu_seconds()?, requests.div_ceil(callers));
        self.repeat(mock, callers, times).await?;
        Ok((server.cpu_seconds()? - before) * 1000.0 / (callers * times) as f64)
    }
}

pub fn http() -> Result<reqwest::Client> {
    Ok(reqwest::Client::builder()
        .no_proxy()
        .timeout(Duration::from_secs(120))
        .build()?)
}

pub fn check_text(reply: &Value, text_at: &str) -> Result<()> {
    let text = reply
        .pointer(text_at)
        .and_then(Value::as_str)
        .unwrap_or_default();
    if !SAMPLES.iter().any(|sample| text.ends_with(sample)) {
        return Err(format!("not a success: {reply}").into());
    }
    Ok(())
}

/// Reads a run's events, which must end in `done`.
pub async fn read_events(request: reqwest::RequestBuilder) -> Result<()> {
    let events = request
        .header("accept", "text/event-stream")
        .send()
        .await?
        .text()
        .await?;
    let (_, envelope) = events
        .rsplit_once("event: done\ndata: ")
        .ok_or_else(|| format!("no `done` in {events}"))?;
    check_text(&serde_json::from_str(envelope)?, "/output/text")
}

pub async fn runs_in_flight(http: &reqwest::Client, server: &Server) -> Result<usize> {
    let metrics = http
        .get(format!("http://{}/metrics", server.address))
        .send()
        .await?
        .text()
        .await?;
    let runs = metrics
        .lines()
        .find_map(|line| line.strip_prefix("thinktwice_runs_in_flight "));
    Ok(runs
        .ok_or("/metrics does not count the runs in flight")?
        .parse()?)
}
