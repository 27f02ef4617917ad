//! `POST /mcp`, with the same body limits as every other route. MCP describes its own tools, so
//! the OpenAPI document leaves this route out.

use std::sync::Arc;

use axum::Extension;
use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::HeaderValue;
use axum::http::header::CONTENT_TYPE;
use axum::response::Response;
use axum::routing::{MethodRouter, post};

use super::body;
use super::problem::Problem;
use super::server::{Server, State};
use crate::mcp::{Endpoint, Tools};
use crate::run::Caller;

pub const PATH: &str = "/mcp";

pub fn route(server: &Server) -> MethodRouter<Arc<Server>> {
    let tools = Tools::new(server.registry.clone(), server.admission.clone());
    let endpoint = Arc::new(Endpoint::new(tools, server.settings.max_body_bytes));
    post(move |server, caller, request| handle(endpoint, server, caller, request))
}

async fn handle(
    endpoint: Arc<Endpoint>,
    server: State,
    Extension(caller): Extension<Caller>,
    mut request: Request,
) -> Result<Response, Problem> {
    let body = Bytes::from(body::read_text(&mut request, &server.settings).await?);
    let (mut head, _) = request.into_parts();
    // As on every route, a body is JSON whatever its type.
    let json = HeaderValue::from_static("application/json");
    head.headers.insert(CONTENT_TYPE, json);
    Ok(endpoint.handle(caller, head, body).await.map(Body::new))
}
