//! The playground: one page, and the route that formats replies for it.

use std::sync::Arc;

use axum::extract::Request;
use axum::routing::{MethodRouter, post};
use axum::{Json, Router};
use serde::Deserialize;

use super::assets::{self, Asset};
use super::body;
use super::problem::Problem;
use super::server::{Server, State};
use crate::markup::{Node, format_answer, format_reply};
use crate::offload::off_thread;
use crate::run::Error;

/// The page shows what models wrote, so it may load only its own files, call only this server, and
/// turn no string into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

const ASSETS: &[Asset] = assets![
    "index.html",
    "icon.svg",
    "style.css",
    "api.js",
    "candidates.js",
    "connection.js",
    "dom.js",
    "drafts.js",
    "examples.js",
    "form.js",
    "formatted.js",
    "lessons.js",
    "main.js",
    "outcome.js",
    "request.js",
    "result.js",
    "run.js",
    "stages.js",
    "timeline.js",
    "usage.js",
];

/// Only the page calls it, so it is no part of the API or of its document.
pub const FORMAT_PATH: &str = "/playground/format";

/// `not_found` answers for a missing asset, so that a browser is not asked for a key to learn that.
pub fn pages(not_found: MethodRouter<Arc<Server>>) -> Router<Arc<Server>> {
    assets::routes("/", "/playground", ASSETS, POLICY)
        .route("/playground/", not_found.clone())
        .route("/playground/{*missing}", not_found)
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Text {
    Reply(String),
    Answer(String),
}

pub fn format_route() -> MethodRouter<Arc<Server>> {
    post(format)
}

async fn format(server: State, mut request: Request) -> Result<Json<Vec<Node>>, Problem> {
    let body = body::read_object(&mut request, &server.settings).await?;
    let text = serde_json::from_value(body.into()).map_err(Error::invalid)?;
    let nodes = off_thread(move || match text {
        Text::Reply(reply) => format_reply(&reply),
        Text::Answer(answer) => format_answer(&answer),
    });
    Ok(Json(nodes.await?))
}
