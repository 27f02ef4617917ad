//! The HTTP front. Only this module names axum or a status code.
//!
//! `connection` accepts a request and hands it to the layers in `service`, which pass it to the
//! router in `routes`. Each handler declares its route and its documentation in one attribute.

#[macro_use]
mod assets;
mod body;
mod buffering;
mod client_stream;
mod connection;
mod games;
mod guards;
mod headers;
mod health;
mod invoke;
mod keeping;
mod logging;
mod mcp;
mod openai;
mod openapi;
mod playground;
mod plugins;
mod problem;
mod refusal;
mod routes;
mod runs;
mod server;
mod service;
mod settings;
mod sse;
mod usage;

pub use self::connection::{bind, serve};
pub use self::headers::without_port;
pub use self::health::install_metrics;
pub use self::routes::document;
pub use self::server::Server;
pub use self::settings::{KeyDigest, Keys, Settings};
