//! The connections to one provider. When a load balancer fails over, all the pooled ones die
//! without a word, and each retry would take another of them.

use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use reqwest::{Client, ClientBuilder};
use tokio::time::Instant;

use super::transport::root_cause;
use crate::run::{ErrorKind, Result};
use crate::sync::lock;

/// A provider that drops the odd call should not lose its pool each time.
const LEAST_POOL_AGE: Duration = Duration::from_secs(30);

pub struct Connections {
    pool: Mutex<Pool>,
    /// Keeps no connection, so each of its calls opens one.
    unpooled: OnceLock<Result<Client>>,
}

struct Pool {
    client: Client,
    /// None for the pool that the server started with.
    renewed_at: Option<Instant>,
}

impl Connections {
    pub fn new(client: Client) -> Self {
        let renewed_at = None;
        Self {
            pool: Mutex::new(Pool { client, renewed_at }),
            unpooled: OnceLock::new(),
        }
    }

    pub fn client(&self, needs_new_connection: bool) -> Result<Client> {
        if needs_new_connection {
            let unpooled = || build(Client::builder().pool_max_idle_per_host(0));
            return self.unpooled.get_or_init(unpooled).clone();
        }
        Ok(lock(&self.pool).client.clone())
    }

    /// Starts an empty pool, since a connection of this one was dead. Calls in flight go on.
    pub fn renew(&self) {
        let mut pool = lock(&self.pool);
        if pool
            .renewed_at
            .is_none_or(|time| time.elapsed() > LEAST_POOL_AGE)
            && let Ok(client) = pooled_client()
        {
            let renewed_at = Some(Instant::now());
            *pool = Pool { client, renewed_at };
        }
    }
}

pub fn pooled_client() -> Result<Client> {
    build(Client::builder())
}

fn build(builder: ClientBuilder) -> Result<Client> {
    let client = builder
        .user_agent(concat!("thinktwice/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(10))
        // A redirect would carry the prompt, and perhaps a key, to a host that nobody configured.
        .redirect(reqwest::redirect::Policy::none())
        // Retries belong to the retry layer, where they are counted.
        .retry(reqwest::retry::never())
        .build();
    client.map_err(|error| {
        let cause = root_cause(&error);
        ErrorKind::Unavailable.because(format!(
            "cannot set up TLS: {cause}. Install ca-certificates, or set SSL_CERT_FILE"
        ))
    })
}
