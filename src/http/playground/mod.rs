//! The playground: one page and its assets, compiled into the binary. The page shows what models wrote, so its policy
//! lets it load only its own files, call only this server, and turn no string into markup.

use axum::Router;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS,
};
use axum::routing::get;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

const SCRIPT: &str = "text/javascript; charset=utf-8";

/// Path, media type and content.
const FILES: &[(&str, &str, &str)] = &[
    ("/", "text/html; charset=utf-8", include_str!("index.html")),
    (
        "/playground/icon.svg",
        "image/svg+xml",
        include_str!("icon.svg"),
    ),
    (
        "/playground/style.css",
        "text/css; charset=utf-8",
        include_str!("style.css"),
    ),
    ("/playground/api.js", SCRIPT, include_str!("api.js")),
    (
        "/playground/candidates.js",
        SCRIPT,
        include_str!("candidates.js"),
    ),
    ("/playground/dom.js", SCRIPT, include_str!("dom.js")),
    ("/playground/form.js", SCRIPT, include_str!("form.js")),
    ("/playground/main.js", SCRIPT, include_str!("main.js")),
    ("/playground/result.js", SCRIPT, include_str!("result.js")),
    ("/playground/run.js", SCRIPT, include_str!("run.js")),
    (
        "/playground/timeline.js",
        SCRIPT,
        include_str!("timeline.js"),
    ),
];

pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES
        .iter()
        .fold(Router::new(), |router, &(path, media_type, content)| {
            let headers = [
                (CONTENT_TYPE, media_type),
                (CONTENT_SECURITY_POLICY, POLICY),
                (X_CONTENT_TYPE_OPTIONS, "nosniff"),
                // The names carry no version, and modules of two releases must not meet.
                (CACHE_CONTROL, "no-cache"),
            ];
            router.route(path, get(move || std::future::ready((headers, content))))
        })
}
