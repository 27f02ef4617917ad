//! Starts the binary in an empty home folder and talks to it.

use std::process::{Output, Stdio};
use std::time::Duration;

use reqwest::{Client, RequestBuilder, Response};
use serde_json::Value;
use tempfile::TempDir;
use tokio::process::{Child, Command};

use crate::provider::Provider;

pub const BON: &str = "bon/best_of_n";

pub struct Setup {
    home: TempDir,
    environment: Vec<(String, String)>,
}

pub struct Server {
    pub address: String,
    pub process: Child,
    setup: Setup,
    client: Client,
}

impl Setup {
    pub fn bare() -> Self {
        Self {
            home: TempDir::new().unwrap(),
            environment: Vec::new(),
        }
    }

    pub fn on(provider: &Provider) -> Self {
        let setup = Self::bare().env("OPENAI_BASE_URL", &format!("{}/v1", provider.url));
        setup
            .env("OPENAI_API_KEY", "upstream-secret")
            .env("THINKTWICE_MODEL", "mock")
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    pub fn toml(self, text: &str) -> Self {
        std::fs::write(self.home.path().join("thinktwice.toml"), text).unwrap();
        self
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_thinktwice"));
        command
            .args(arguments)
            .current_dir(&self.home)
            .kill_on_drop(true)
            .stdin(Stdio::null());
        command
            .env_clear()
            .env("HOME", self.home.path())
            .envs(self.environment.clone());
        command
    }

    pub async fn run(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().await.unwrap()
    }

    pub async fn serve(self) -> Server {
        self.serve_on("127.0.0.1:0").await
    }

    pub async fn serve_on(self, address: &str) -> Server {
        let log = std::fs::File::create(self.home.path().join("log")).unwrap();
        let process = self
            .command(&["--listen", address])
            .stderr(log)
            .spawn()
            .unwrap();
        let client = Client::builder().no_proxy().build().unwrap();
        let mut server = Server {
            address: String::new(),
            process,
            setup: self,
            client,
        };
        until(|| {
            let log = server.log();
            log.contains("listening on") || log.contains("error: ")
        })
        .await;
        let log = server.log();
        let (_, rest) = log.split_once("listening on http://").expect(&log);
        let (address, _) = rest.split_once(' ').unwrap();
        server.address = address.into();
        server
    }
}

impl Server {
    pub fn log(&self) -> String {
        std::fs::read_to_string(self.setup.home.path().join("log")).unwrap()
    }

    #[cfg(unix)]
    pub fn terminate(&self) {
        let kill = format!("kill -TERM {}", self.process.id().unwrap());
        let killed = std::process::Command::new("sh")
            .args(["-c", &kill])
            .status();
        assert!(killed.unwrap().success());
    }

    pub fn get(&self, path: &str) -> RequestBuilder {
        self.client.get(format!("http://{}{path}", self.address))
    }

    pub fn post(&self, path: &str) -> RequestBuilder {
        self.client.post(format!("http://{}{path}", self.address))
    }

    pub fn delete(&self, path: &str) -> RequestBuilder {
        self.client.delete(format!("http://{}{path}", self.address))
    }

    pub fn request(&self, function: &str, input: Value) -> RequestBuilder {
        self.post(&format!("/invoke/{function}")).json(&input)
    }

    /// The envelope of a call that must succeed.
    pub async fn invoke(&self, function: &str, input: Value) -> Value {
        let response = self.request(function, input).send().await.unwrap();
        let (status, body) = (response.status(), response.json().await.unwrap());
        assert_eq!(status, 200, "{body}");
        body
    }
}

pub async fn status(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

/// Asserts that the request gets a problem with this status, whose detail holds `words`.
pub async fn problem(request: RequestBuilder, status: u16, words: &str) -> Value {
    let response = request.send().await.unwrap();
    assert_eq!(response.status(), status);
    assert_eq!(
        response.headers()["content-type"],
        "application/problem+json"
    );
    let problem: Value = response.json().await.unwrap();
    assert!(
        problem["detail"].as_str().unwrap().contains(words),
        "{problem} should hold {words}"
    );
    problem
}

/// Each event's name and data.
pub async fn events(response: Response) -> Vec<(String, Value)> {
    let mut events = Vec::new();
    for block in response.text().await.unwrap().split("\n\n") {
        if let (Some(name), Some(data)) = (field(block, "event: "), field(block, "data: ")) {
            events.push((name.into(), serde_json::from_str(data).unwrap()));
        }
    }
    events
}

fn field<'a>(block: &'a str, prefix: &str) -> Option<&'a str> {
    block.lines().find_map(|line| line.strip_prefix(prefix))
}

/// Waits for something that must happen. The limit only keeps a failure from hanging.
pub async fn until(mut condition: impl FnMut() -> bool) {
    let wait = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait)
        .await
        .expect("it never happened");
}
