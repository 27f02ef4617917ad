//! The OpenAPI document, and Swagger UI to read it in.

mod document;
mod errors;
mod events;
mod functions;
mod pages;

pub use self::document::Declarations;
pub use self::pages::{SWAGGER_UI_PATH, pages};
