//! `POST /mcp`, behind the same guards and body limits as every other route.

use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::HeaderValue;
use axum::http::header::CONTENT_TYPE;
use axum::routing::{MethodRouter, post};

use super::{Problem, Server, State, body};
use crate::mcp::{Endpoint, Tools};

pub fn route(server: &Server) -> MethodRouter<Arc<Server>> {
    let tools = Tools::new(server.registry.clone(), server.admission.clone());
    let endpoint = Arc::new(Endpoint::new(tools, server.settings.max_body_bytes));
    post(move |server: State, request: Request| async move {
        let (mut head, body) = request.into_parts();
        let body = Bytes::from(body::read_text(body, &server.settings).await?);
        // As on every route, a body is JSON whatever its type.
        head.headers
            .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        Ok::<_, Problem>(endpoint.handle(head, body).await.map(Body::new))
    })
}
