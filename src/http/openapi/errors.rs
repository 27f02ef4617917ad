//! Gives each operation a response for every error status that it can have.
//!
//! A handler lists its own kinds of error in the extension `x-errors`, which is not published. The
//! kinds that come from the guards and from reading a body are added here.

use std::collections::{BTreeMap, BTreeSet};

use axum::http::StatusCode;
use serde_json::json;
use utoipa::ToSchema;
use utoipa::openapi::path::Operation;
use utoipa::openapi::{Components, Content, Ref, Response, ResponseBuilder};

use crate::http::openai::{self, ErrorBody, OpenAiProblem};
use crate::http::problem::{self, Problem, explain, status_of};
use crate::run::{Error, ErrorKind};

const EXTENSION: &str = "x-errors";

/// Operations with the same codes share one response, which is kept in `components`.
pub fn add_responses(path: &str, operation: &mut Operation, components: &mut Components) {
    let mut kinds_by_status: BTreeMap<StatusCode, Vec<ErrorKind>> = BTreeMap::new();
    for kind in take_kinds(operation) {
        let kinds = kinds_by_status.entry(status_of(kind)).or_default();
        kinds.push(kind);
    }

    let responses = &mut operation.responses.responses;
    for (status, kinds) in kinds_by_status {
        let codes: Vec<&str> = kinds.iter().map(|kind| kind.code()).collect();
        let codes = codes.join("_or_");
        let (name, response) = if openai::owns_path(path) {
            (format!("openai_{codes}"), openai_response(&kinds))
        } else {
            (codes, problem_response(&kinds))
        };
        let reference = Ref::from_response_name(&name);
        responses.insert(status.as_str().into(), reference.into());
        components.responses.insert(name, response.into());
    }

    for (range, description) in [
        ("4XX", "The request was refused."),
        ("5XX", "The request could not be served."),
    ] {
        let response = ResponseBuilder::new()
            .description(description)
            .content(problem::MEDIA_TYPE, content::<Problem>());
        responses.entry(range.into()).or_insert(response.into());
    }
}

/// # Panics
/// When the handler's `x-errors` is not a list of kinds.
fn take_kinds(operation: &mut Operation) -> BTreeSet<ErrorKind> {
    let mut kinds = BTreeSet::new();
    if let Some(extensions) = &mut operation.extensions
        && let Some(declared) = extensions.remove(EXTENSION)
    {
        kinds = serde_json::from_value(declared).expect("x-errors should list kinds of error");
    }
    // Every route is behind `guards::check_address`, and any handler could have a bug.
    kinds.insert(ErrorKind::Forbidden);
    kinds.insert(ErrorKind::InvalidInput);
    kinds.insert(ErrorKind::Internal);
    // Only the public operations override the document's security.
    if operation.security.is_none() {
        kinds.insert(ErrorKind::Unauthorized);
    }
    if operation.request_body.is_some() {
        kinds.insert(ErrorKind::MalformedRequest);
        kinds.insert(ErrorKind::TooLarge);
    }
    kinds
}

fn problem_response(kinds: &[ErrorKind]) -> Response {
    let mut body = content::<Problem>();
    body.example = Some(json!(Problem::from(example_error(kinds))));
    ResponseBuilder::new()
        .description(explain(kinds))
        .content(problem::MEDIA_TYPE, body)
        .build()
}

fn openai_response(kinds: &[ErrorKind]) -> Response {
    let mut body = content::<ErrorBody>();
    body.example = Some(json!(OpenAiProblem::from(example_error(kinds)).into_body()));
    let mut response = ResponseBuilder::new()
        .description(explain(kinds))
        .content("application/json", body);
    // A panic is reported as a problem on every path.
    if kinds.contains(&ErrorKind::Internal) {
        response = response.content(problem::MEDIA_TYPE, content::<Problem>());
    }
    response.build()
}

/// Without an example, Swagger UI would show the same code under every status.
fn example_error(kinds: &[ErrorKind]) -> Error {
    let kind = kinds[0];
    kind.because(kind.meaning())
}

fn content<T: ToSchema>() -> Content {
    Content::new(Some(Ref::from_schema_name(T::name())))
}
