//! The built binary, over loopback, against a scripted provider.

#![allow(
    clippy::unwrap_used,
    reason = "a test's helpers should fail loudly too"
)]

mod commands;
mod document;
mod embedded;
mod faults;
mod guards;
mod harness;
mod logs;
mod provider;
mod routes;
