//! A server under test, in a process and a folder of its own, and what the kernel has counted for
//! that process.

use std::fs::{self, File};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::json;
use tempfile::TempDir;

use crate::Result;
use crate::mock::{Mock, Model};

/// The unit of the times in `/proc/PID/stat`.
const TICKS_A_SECOND: f64 = 100.0;
const TENSORZERO_PYTHON: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/target/tensorzero/bin/python");
const TENSORZERO_GATEWAY: &str = "
import time, tensorzero
gateway = tensorzero._start_http_gateway(
    config_file='tensorzero.toml', clickhouse_url=None, postgres_url=None, valkey_url=None,
    async_setup=False)
print('listening on', gateway.base_url, flush=True)
time.sleep(600)";

/// TensorZero has no limit on calls in flight, so a fair burst lifts ours.
pub const NO_PROVIDER_LIMIT: &[(&str, &str)] = &[("THINKTWICE_UPSTREAM_CONCURRENCY", "4096")];

pub struct Server {
    /// Host and port.
    pub address: String,
    process: Child,
    folder: TempDir,
}

impl Server {
    /// With default logging and metrics.
    pub async fn thinktwice(mock: &Mock, settings: &[(&str, &str)]) -> Result<Self> {
        let mut command = program("BINARY", env!("CARGO_BIN_EXE_thinktwice"))?;
        command
            .args(["--listen", "127.0.0.1:0"])
            .envs(settings.iter().copied());
        command
            .env("OPENAI_BASE_URL", &mock.base_url)
            .env("THINKTWICE_MODEL", "Instant");
        Self::start(command, TempDir::new()?).await
    }

    pub async fn tensorzero(mock: &Mock, model: Model) -> Result<Self> {
        let config = include_str!("tensorzero.toml").replace("$URL", &mock.base_url);
        let folder = TempDir::new()?;
        fs::write(
            folder.path().join("tensorzero.toml"),
            config.replace("\"$MODEL\"", &json!(model).to_string()),
        )?;
        let mut command = program("TENSORZERO_PYTHON", TENSORZERO_PYTHON)?;
        command.args(["-c", TENSORZERO_GATEWAY]);
        Self::start(command, folder).await
    }

    async fn start(mut command: Command, folder: TempDir) -> Result<Self> {
        let log = File::create(folder.path().join("log"))?;
        command.current_dir(&folder).env("HOME", folder.path());
        let process = command
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log)
            .spawn()?;
        let mut server = Self {
            address: String::new(),
            process,
            folder,
        };
        for _ in 0..1000 {
            tokio::time::sleep(Duration::from_millis(20)).await;
            let log = server.log()?;
            let rest = log.split_once("listening on http://").map(|(_, rest)| rest);
            if let Some((address, _)) = rest.and_then(|rest| rest.split_once([' ', '/', '\n'])) {
                server.address = address.into();
                return Ok(server);
            }
            if server.process.try_wait()?.is_some() {
                break;
            }
        }
        Err(format!("the server did not start: {}", server.log()?).into())
    }

    pub fn log(&self) -> Result<String> {
        Ok(fs::read_to_string(self.folder.path().join("log"))?)
    }

    /// User and system time, of all its threads.
    pub fn cpu_seconds(&self) -> Result<f64> {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.process.id()))?;
        let (_, after_name) = stat.rsplit_once(") ").ok_or("no name in /proc/PID/stat")?;
        after_name
            .split(' ')
            .skip(11)
            .take(2)
            .map(|ticks| Ok(ticks.parse::<f64>()? / TICKS_A_SECOND))
            .sum()
    }

    pub fn resident_mib(&self) -> Result<f64> {
        self.status_mib("VmRSS:")
    }

    pub fn peak_mib(&self) -> Result<f64> {
        self.status_mib("VmHWM:")
    }

    fn status_mib(&self, field: &str) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id()))?;
        let size = status
            .lines()
            .find_map(|line| line.strip_prefix(field))
            .ok_or("the server has exited")?;
        Ok(size.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// With an empty environment, so that no real provider, key or proxy can take part.
fn program(variable: &str, default: &str) -> Result<Command> {
    let path = std::path::absolute(std::env::var_os(variable).unwrap_or(default.into()))?;
    if !path.exists() {
        return Err(format!(
            "there is no {}: see docs/figures.md, or set {variable}",
            path.display()
        )
        .into());
    }
    let mut command = Command::new(path);
    command.env_clear();
    Ok(command)
}
