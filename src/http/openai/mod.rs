//! The OpenAI front: a strategy chosen by the model's name, or one plain call.

mod chat;
mod embeddings;
mod error;
mod exchange;
mod model_name;
mod models;
mod output;
mod plain;
mod request;
mod responses;
mod stream;

pub use self::error::{ErrorBody, OpenAiProblem, SHOULD_RETRY};
pub use self::output::RESULT_HEADERS;
use super::server::Routes;

pub fn routes() -> Routes {
    chat::routes()
        .merge(responses::routes())
        .merge(embeddings::routes())
        .merge(models::routes())
}

/// Whether the clients of this path expect errors in OpenAI's format.
pub fn owns_path(path: &str) -> bool {
    path.starts_with("/v1/")
}
