//! Puts the routes together. The group that a route joins decides both which guards it has and
//! what the document says of them.

use std::sync::Arc;

use axum::Router;
use axum::http::Uri;
use axum::middleware::from_fn_with_state;
use axum::routing::{MethodRouter, any};
use serde_json::Value;

use super::openapi::{self, Declarations};
use super::server::{Routes, Server};
use super::settings::Settings;
use super::{
    games, guards, health, invoke, mcp, openai, playground, plugins, refusal, runs, usage,
};
use crate::kernel::Registry;

/// What callers come for.
fn api_routes() -> Routes {
    plugins::routes()
        .merge(invoke::routes())
        .merge(games::routes())
        .merge(openai::routes())
        .merge(runs::routes())
        .merge(usage::routes())
}

/// The routes that can spend or reveal something.
fn protected_routes() -> Routes {
    api_routes().merge(health::metrics_routes())
}

/// The routes that any page may call, with no key.
fn public_routes() -> Routes {
    health::probe_routes()
}

fn declarations() -> Declarations {
    Declarations::new(
        protected_routes().into_openapi(),
        public_routes().into_openapi(),
    )
}

/// The OpenAPI document.
pub fn document(registry: &Registry, settings: &Settings) -> Value {
    declarations().document(registry, settings)
}

pub fn router(server: Arc<Server>) -> Router {
    // The fallbacks come before the guard, so that an unknown path or method needs a key too.
    let protected = Router::from(protected_routes())
        .route(mcp::PATH, mcp::route(&server))
        .route(playground::FORMAT_PATH, playground::format_route())
        .method_not_allowed_fallback(refusal::wrong_method)
        .fallback(not_found())
        .layer(from_fn_with_state(server.clone(), guards::authenticate));
    let public = Router::from(public_routes())
        .merge(openapi::pages(declarations()))
        .merge(playground::pages(not_found()))
        .method_not_allowed_fallback(refusal::wrong_method);
    protected.merge(public).with_state(server)
}

fn not_found() -> MethodRouter<Arc<Server>> {
    let known_paths: Arc<str> = main_paths().join(", ").into();
    any(async move |uri: Uri| refusal::not_found(&uri, &known_paths))
}

/// The paths to suggest to a caller who is lost. One that lies under another is left out.
fn main_paths() -> Vec<String> {
    let mut paths: Vec<String> = Vec::new();
    for path in api_routes().into_openapi().paths.paths.into_keys() {
        if !paths.iter().any(|parent| path.starts_with(parent)) {
            paths.push(path);
        }
    }
    paths.push(mcp::PATH.into());
    paths.push(openapi::SWAGGER_UI_PATH.into());
    paths
}
