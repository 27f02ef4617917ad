//! Errors that arise before any handler, in the format that the path's clients expect.

use axum::http::{Method, Uri};
use axum::response::{IntoResponse, Response};

use super::openai::{self, OpenAiProblem};
use super::problem::Problem;
use crate::run::{Error, ErrorKind, excerpt};

pub fn refuse(uri: &Uri, error: Error) -> Response {
    if openai::owns_path(uri.path()) {
        OpenAiProblem::from(error).into_response()
    } else {
        Problem::from(error).into_response()
    }
}

pub fn not_found(uri: &Uri, known_paths: &str) -> Response {
    let path = excerpt(uri.path(), 100);
    let detail = format!("there is no route {path}; there are {known_paths}");
    refuse(uri, ErrorKind::NotFound.because(detail))
}

pub async fn wrong_method(method: Method, uri: Uri) -> Response {
    let path = excerpt(uri.path(), 100);
    let detail = format!("{path} does not take {method}; see the Allow header");
    refuse(&uri, ErrorKind::MethodNotAllowed.because(detail))
}
