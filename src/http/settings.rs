//! What the operator decides about the HTTP front.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::run::{Caller, Key};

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

/// The SHA-256 of a key.
pub type KeyDigest = [u8; 32];

/// Kept as digests, so that a comparison takes the same time whatever a key's length or content.
#[derive(Clone)]
pub struct Keys(Vec<(KeyDigest, Caller)>);

impl Keys {
    /// These are not told apart.
    pub fn new(shared: Vec<String>) -> Self {
        let digests = shared.iter().map(|key| Sha256::digest(key).into());
        Self(digests.map(|digest| (digest, Caller::SharedKey)).collect())
    }

    /// False if another key has that digest.
    pub fn add_named(&mut self, digest: KeyDigest, key: Key) -> bool {
        let is_new = self.0.iter().all(|(known, _)| *known != digest);
        if is_new {
            self.0.push((digest, Caller::Named(key.into())));
        }
        is_new
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn named(&self) -> impl Iterator<Item = &Arc<Key>> {
        self.0.iter().filter_map(|(_, caller)| caller.key())
    }

    pub fn find(&self, offered: &str) -> Option<&Caller> {
        let offered: KeyDigest = Sha256::digest(offered).into();
        let mut keys = self.0.iter();
        let (_, caller) = keys.find(|(digest, _)| digest.ct_eq(&offered).into())?;
        Some(caller)
    }
}
