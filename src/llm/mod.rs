//! The chat and embedding clients that every plugin shares. Only this module knows a provider's wire format.
//!
//! A chat passes through one tower stack per provider, outermost first: retry, meter, limit, backend. Usage is
//! recorded by the meter and nowhere else.

mod backend;
mod catalog;
mod chat;
#[cfg(feature = "local")]
mod embedded;
mod embedder;
#[cfg(feature = "local")]
mod local;
mod message;
mod meter;
mod model;
mod openai;
mod retry;
#[cfg(test)]
pub mod scripted;
mod settings;
mod template;
#[cfg(test)]
mod tests;

#[cfg(not(feature = "local"))]
#[path = "not_embedded.rs"]
mod embedded;

pub use backend::{Backend, Call, Fault, Readiness};
pub use catalog::{LOCAL, Llm};
pub use chat::{Chat, Completion, Relay, Sampling, ToolCall};
pub use embedder::Embedder;
pub use message::{Message, Prompt};
pub use model::Model;
pub use openai::{VIA_HEADER, check_extra_body, read_capped, root_cause};
pub use settings::{
    Auth, DefaultProvider, HubSettings, LimitField, ModelSettings, ProviderSettings, Settings,
};
pub use template::{quoted, render};
