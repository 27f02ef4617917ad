//! The OpenAI front: a strategy chosen by the model's name, or one plain call.

mod chat;
mod error;
mod models;
mod plain;
mod request;
mod response;

pub use self::error::{ErrorBody, OpenAiProblem, SHOULD_RETRY};
use super::server::Routes;

pub fn routes() -> Routes {
    chat::routes().merge(models::routes())
}

/// Whether the clients of this path expect errors in OpenAI's format.
pub fn owns_path(path: &str) -> bool {
    path.starts_with("/v1/")
}
