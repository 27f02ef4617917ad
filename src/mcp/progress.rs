//! Tells a client how its call is going. Some clients give up after a minute without progress.

use std::time::Duration;

use rmcp::model::{ProgressNotificationParam, ProgressToken};
use rmcp::{Peer, RoleServer};
use tokio::time::{Instant, timeout};

use super::report;
use crate::kernel::{AdmittedRun, Envelope, Failure, Progress};
use crate::run::{Error, Interest};

const LONGEST_SILENCE: Duration = Duration::from_secs(5);

pub struct Reporter<'a> {
    client: &'a Peer<RoleServer>,
    token: ProgressToken,
    started: Instant,
    sent: u32,
}

impl<'a> Reporter<'a> {
    pub fn new(client: &'a Peer<RoleServer>, token: ProgressToken) -> Self {
        Self {
            client,
            token,
            started: Instant::now(),
            sent: 0,
        }
    }

    /// Reports each of the run's events, until its end.
    pub async fn follow(mut self, run: AdmittedRun) -> Result<Envelope, Failure> {
        let mut stream = self.wait_for(run.stream(Interest::Progress)).await?;
        while let Some(progress) = self.wait_for(stream.next()).await {
            match progress {
                Progress::End(end) => return end,
                Progress::Event(event) => self.send(report::progress(&event)).await,
            }
        }
        Err(Error::internal("the run's events stopped before its end").into())
    }

    async fn wait_for<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        loop {
            if let Ok(result) = timeout(LONGEST_SILENCE, &mut work).await {
                return result;
            }
            let seconds = self.started.elapsed().as_secs();
            self.send(format!("waiting: {seconds} s so far")).await;
        }
    }

    async fn send(&mut self, message: String) {
        self.sent += 1;
        let notice = ProgressNotificationParam::new(self.token.clone(), self.sent.into());
        // Sending fails only when the client has left, and that cancels its call.
        let _ = self
            .client
            .notify_progress(notice.with_message(message))
            .await;
    }
}
