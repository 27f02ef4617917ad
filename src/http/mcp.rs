//! `POST /mcp`, behind the same guards and body limits as every other route.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::routing::{MethodRouter, post};

use super::{Problem, Server, State, body};
use crate::mcp::{Endpoint, Tools};

pub fn route(server: &Server) -> MethodRouter<Arc<Server>> {
    let tools = Tools::new(server.registry.clone(), server.door.clone());
    let endpoint = Arc::new(Endpoint::new(tools, server.settings.max_body_bytes));
    post(move |server: State, request: Request| async move {
        let (head, body) = request.into_parts();
        let body = body::read_bytes(body, &server.settings).await?;
        Ok::<_, Problem>(endpoint.handle(head, body.into()).await.map(Body::new))
    })
}
