//! The built binary, over loopback, against a scripted provider.

#![allow(
    clippy::unwrap_used,
    reason = "a test's helpers should fail loudly too"
)]

mod caching;
mod commands;
mod document;
mod embedded;
mod faults;
mod formats;
mod guards;
mod harness;
mod load;
mod logs;
mod provider;
mod routes;
mod teams;
mod traces;
