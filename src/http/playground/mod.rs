//! The playground: one page and its assets, compiled into the binary.

use axum::Router;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS,
};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};

/// The page shows what models wrote, so it may load only its own files, call only this server, and
/// turn no string into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

const HTML: &str = "text/html; charset=utf-8";
const SVG: &str = "image/svg+xml";
const CSS: &str = "text/css; charset=utf-8";
const JS: &str = "text/javascript; charset=utf-8";

const ASSETS: &[Asset] = &[
    Asset::new("/", HTML, include_str!("index.html")),
    Asset::new("/playground/icon.svg", SVG, include_str!("icon.svg")),
    Asset::new("/playground/style.css", CSS, include_str!("style.css")),
    Asset::new("/playground/api.js", JS, include_str!("api.js")),
    Asset::new(
        "/playground/candidates.js",
        JS,
        include_str!("candidates.js"),
    ),
    Asset::new("/playground/dom.js", JS, include_str!("dom.js")),
    Asset::new("/playground/form.js", JS, include_str!("form.js")),
    Asset::new("/playground/main.js", JS, include_str!("main.js")),
    Asset::new("/playground/result.js", JS, include_str!("result.js")),
    Asset::new("/playground/run.js", JS, include_str!("run.js")),
    Asset::new("/playground/timeline.js", JS, include_str!("timeline.js")),
];

struct Asset {
    path: &'static str,
    media_type: &'static str,
    content: &'static str,
}

impl Asset {
    const fn new(path: &'static str, media_type: &'static str, content: &'static str) -> Self {
        Self {
            path,
            media_type,
            content,
        }
    }

    fn response(&self) -> Response {
        let headers = [
            (CONTENT_TYPE, self.media_type),
            (CONTENT_SECURITY_POLICY, POLICY),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
            // The names carry no version, so a cache could mix the modules of two releases.
            (CACHE_CONTROL, "no-cache"),
        ];
        (headers, self.content).into_response()
    }
}

/// `not_found` answers for a missing asset, so that a browser is not asked for a key to learn that.
pub fn pages<S: Clone + Send + Sync + 'static>(not_found: MethodRouter<S>) -> Router<S> {
    let mut router = Router::new()
        .route("/playground/", not_found.clone())
        .route("/playground/{*missing}", not_found);
    for asset in ASSETS {
        router = router.route(asset.path, get(async move || asset.response()));
    }
    router
}
