//! Where there is no Landlock, no jail can be made, so no code runs.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::reply::Code;
use super::{Report, Settings};

pub enum Jail {}

impl Jail {
    pub async fn prepare(_: &Settings) -> Result<Self, String> {
        Err(format!(
            "the sandbox needs Linux's Landlock and seccomp, and this is {}: run thinktwice in a Linux container",
            std::env::consts::OS
        ))
    }

    pub fn describe(&self) -> String {
        match *self {}
    }

    pub fn run(
        &self,
        _: &Code,
        _: &str,
        _: Duration,
        _: &CancellationToken,
    ) -> Result<Report, String> {
        match *self {}
    }
}
