//! Fits the server's limits to the number of files that the process may have open. Past that number
//! a connection to a provider fails, and it would look like the provider's fault.

use super::settings::Settings;
use crate::turns::Turns;
use crate::verify::Webhook;

/// For the store, name lookups, a model's files and the runtime itself.
const SPARE_FILES: usize = 64;
const FILES_PER_SANDBOX_CHILD: usize = 8;
/// Connections beyond the runs, on which probes are answered and further runs are refused.
const SPARE_CONNECTIONS: usize = 16;

impl Settings {
    /// Raises the process's limit as far as it may go, and lowers our own limits to match.
    pub fn fit_to_open_files(&mut self) {
        if let Some(warning) = raise_limit().and_then(|limit| self.fit_to(limit)) {
            tracing::warn!("{warning}");
        }
    }

    /// Returns a warning if anything was lowered.
    pub(super) fn fit_to(&mut self, limit: usize) -> Option<String> {
        let children = self
            .sandbox
            .as_ref()
            .map_or(0, |sandbox| sandbox.concurrency);
        let usable = limit.saturating_sub(SPARE_FILES + FILES_PER_SANDBOX_CHILD * children);
        let calls = self.lower_calls_in_flight(usable);
        self.http.max_connections = usable
            .saturating_sub(calls.in_all)
            .max(2 * SPARE_CONNECTIONS);
        let most_runs = self.http.max_connections - SPARE_CONNECTIONS;
        if self.max_runs <= most_runs && calls.lowered_to.is_none() {
            return None;
        }
        self.max_runs = self.max_runs.min(most_runs);
        let of_calls = calls
            .lowered_to
            .map(|calls| format!(", and {calls} calls to each provider"));
        Some(format!(
            "the limit of {limit} open files leaves room for only {} runs at once{}. Further runs \
             are refused and further calls wait: raise the limit (ulimit -n)",
            self.max_runs,
            of_calls.unwrap_or_default()
        ))
    }

    /// Calls get what the runs do not need of `usable` files, and at least half.
    fn lower_calls_in_flight(&mut self, usable: usize) -> Calls {
        let room = usable
            .saturating_sub(self.max_runs + SPARE_CONNECTIONS)
            .max(usable / 2);
        let providers = self.llm.providers.values_mut();
        let mut limits: Vec<&mut usize> =
            providers.map(|own| &mut own.traffic.concurrency).collect();
        let of_providers: usize = limits.iter().map(|limit| **limit).sum();
        let wanted = of_providers + self.webhooks.len() * Webhook::CONCURRENCY;
        if wanted <= room {
            return Calls {
                in_all: wanted,
                lowered_to: None,
            };
        }
        let share = (room / (limits.len() + self.webhooks.len())).max(1);
        for limit in &mut limits {
            **limit = share.min(**limit);
        }
        for webhook in self.webhooks.values_mut() {
            webhook.slots = Turns::new(share.min(Webhook::CONCURRENCY));
        }
        Calls {
            in_all: room,
            lowered_to: Some(share),
        }
    }
}

/// The calls that may be in flight to providers and webhooks.
struct Calls {
    in_all: usize,
    /// For each of them, if there was no room for all that they wanted.
    lowered_to: Option<usize>,
}

/// The soft limit is often 1,024, far below the hard one. Returns the limit that then holds.
#[cfg(target_os = "linux")]
fn raise_limit() -> Option<usize> {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: each call only reads or writes the struct that it is given.
    let result = unsafe {
        if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 {
            limit.rlim_cur = limit.rlim_cur.max(limit.rlim_max.min(1 << 16));
            libc::setrlimit(libc::RLIMIT_NOFILE, &limit);
        }
        libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit)
    };
    (result == 0).then_some(limit.rlim_cur.min(u32::MAX.into()) as usize)
}

#[cfg(not(target_os = "linux"))]
fn raise_limit() -> Option<usize> {
    None
}
