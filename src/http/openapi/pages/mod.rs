//! `/openapi.json` and `/docs`.

use std::sync::Arc;

use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::{Extension, Json, Router};
use serde_json::Value;
use utoipa_swagger_ui::Config;

use super::document::Declarations;
use crate::http::assets::{self, Asset};
use crate::http::headers::requested_url;
use crate::http::problem::Problem;
use crate::http::server::{Server, State};
use crate::run::ErrorKind;

pub const SWAGGER_UI_PATH: &str = "/docs";

/// Swagger UI sets styles inline, and its icons are `data:` URLs.
const POLICY: &str = "script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:";
const ASSETS: &[Asset] = assets!["index.html", "start.js", "style.css"];

pub fn pages(declarations: Declarations) -> Router<Arc<Server>> {
    let document = get(serve_document).layer(Extension(Arc::new(declarations)));
    // The redirects are relative, so that they hold under a proxy's prefix.
    assets::routes("/docs/", SWAGGER_UI_PATH, ASSETS, POLICY)
        .route(SWAGGER_UI_PATH, get(async || Redirect::to("docs/")))
        .route("/docs/index.html", get(async || Redirect::to("./")))
        .route("/docs/{*file}", get(serve_swagger_ui))
        .route("/openapi.json", document)
}

/// One of Swagger UI's own files.
async fn serve_swagger_ui(uri: Uri) -> Result<Response, Problem> {
    let name = uri.path().trim_start_matches("/docs/");
    match utoipa_swagger_ui::serve(name, Arc::new(Config::default())) {
        Ok(Some(file)) => Ok(([(CONTENT_TYPE, file.content_type)], file.bytes).into_response()),
        _ => Err(ErrorKind::NotFound
            .because("the API reference has no such file")
            .into()),
    }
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
