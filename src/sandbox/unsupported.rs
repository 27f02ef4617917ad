//! Stands in for `linux` on other systems. No jail can be made there, so no code runs.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::error::SandboxError;
use super::extract::Code;
use super::report::TestReport;
use super::settings::Settings;

pub enum Jail {}

impl Jail {
    pub async fn prepare(_: &Settings) -> Result<Self, SandboxError> {
        Err(SandboxError::NotLinux)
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
    ) -> Result<TestReport, SandboxError> {
        match *self {}
    }
}
