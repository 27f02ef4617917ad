//! The chat and embedding clients that every plugin shares.
//!
//! Messages, tools and completions are our own types, and only [`codec`] knows a wire format. Every
//! call passes through one tower stack per provider, outermost first: retry, reserve, scheduler,
//! meter, backend. Usage is recorded by the meter and nowhere else.

mod backend;
mod catalog;
mod chat;
pub mod codec;
mod completion;
mod cutoff;
#[cfg(feature = "local")]
mod embedded;
mod embedder;
mod endpoint;
mod extra;
mod fault;
#[cfg(feature = "local")]
mod local;
mod logprobs;
mod message;
mod meter;
mod model;
mod prompt;
mod provider;
mod retry;
mod scheduler;
#[cfg(test)]
pub mod scripted;
mod settings;
mod template;
#[cfg(test)]
mod tests;
mod tokens;
mod tool;

#[cfg(not(feature = "local"))]
#[path = "not_embedded.rs"]
mod embedded;

pub use backend::{Backend, Call, Readiness};
pub use catalog::{LOCAL, Llm};
pub use chat::{Chat, Params, Relay, Relayed, Sampling, Wanted};
pub use completion::{Completion, Delta, FinishReason, whole_sentences};
pub use cutoff::Cutoff;
pub use endpoint::{VIA_HEADER, body_from_pieces, read_capped, root_cause};
pub use extra::Extra;
pub use fault::Fault;
pub use logprobs::Logprobs;
pub use message::{Message, Role};
pub use model::Model;
pub use prompt::Prompt;
pub use settings::{
    Api, Auth, DefaultProvider, HubSettings, LimitField, ModelSettings, ProviderSettings, Settings,
};
pub use template::{quoted, render};
pub use tool::{Tool, ToolCall};
