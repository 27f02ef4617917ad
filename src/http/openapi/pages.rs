//! `/openapi.json` and `/docs`.

use std::sync::Arc;

use axum::http::HeaderMap;
use axum::routing::get;
use axum::{Extension, Json, Router};
use serde_json::Value;
use utoipa_swagger_ui::{Config, SwaggerUi};

use super::document::Declarations;
use crate::http::headers::requested_url;
use crate::http::server::{Server, State};

pub const SWAGGER_UI_PATH: &str = "/docs";

pub fn pages(declarations: Declarations) -> Router<Arc<Server>> {
    // The link is relative, so that it holds under any host name, port or proxy prefix.
    let config = Config::new(["../openapi.json"])
        .validator_url("none")
        .try_it_out_enabled(true);
    let document = get(serve_document).layer(Extension(Arc::new(declarations)));
    Router::new()
        .route("/openapi.json", document)
        .merge(SwaggerUi::new(SWAGGER_UI_PATH).config(config))
}

async fn serve_document(
    server: State,
    Extension(declarations): Extension<Arc<Declarations>>,
    headers: HeaderMap,
) -> Json<Value> {
    let mut document = declarations.document(&server.registry, &server.settings);
    if server.settings.public_url.is_none()
        && let Some(url) = requested_url(&headers)
    {
        document["servers"][0]["url"] = url.into();
    }
    Json(document)
}
