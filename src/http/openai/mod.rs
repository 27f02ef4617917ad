//! The OpenAI front: a strategy chosen by the model's name, or one plain call.

mod chat;
mod error;
mod models;
mod plain;
mod request;
mod response;

pub use self::chat::*;
pub use self::error::{OpenAiProblem, SHOULD_RETRY};
pub use self::models::*;
