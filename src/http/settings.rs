//! What the operator decides about the HTTP front.

use std::net::SocketAddr;
use std::time::Duration;

use sha2::{Digest, Sha256};
use subtle::{Choice, ConstantTimeEq};

#[derive(Clone)]
pub struct Settings {
    pub listen: SocketAddr,
    pub api_keys: Keys,
    pub allowed_origins: Vec<String>,
    pub allowed_hosts: Vec<String>,
    /// The address that callers use, where the request's own headers do not tell.
    pub public_url: Option<String>,
    pub max_body_bytes: usize,
    /// Further clients wait to be accepted.
    pub max_connections: usize,
    /// How long to wait for a request's head, for its body, on an idle connection, and for a client
    /// to read more of a response.
    pub client_timeout: Duration,
    pub shutdown_grace: Duration,
}

impl Settings {
    pub fn is_on_loopback(&self) -> bool {
        self.listen.ip().is_loopback()
    }

    pub fn is_open_to_all(&self) -> bool {
        !self.is_on_loopback() && self.api_keys.is_empty()
    }
}

/// Kept as digests, so that a comparison takes the same time whatever a key's length or content.
#[derive(Clone)]
pub struct Keys(Vec<[u8; 32]>);

impl Keys {
    pub fn new(keys: Vec<String>) -> Self {
        Self(keys.iter().map(|key| Sha256::digest(key).into()).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn accept(&self, offered: &str) -> bool {
        let offered: [u8; 32] = Sha256::digest(offered).into();
        let mut found = Choice::from(0);
        for key in &self.0 {
            found |= key.ct_eq(&offered);
        }
        found.into()
    }
}
