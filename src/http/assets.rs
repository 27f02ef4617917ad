//! The files of the server's own pages, which are compiled into the binary.

use axum::Router;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS,
};
use axum::routing::get;

/// A file's name and its content.
pub type Asset = (&'static str, &'static str);

/// The files of these names, which lie beside the source file that uses this.
macro_rules! assets {
    ($($name:literal),+ $(,)?) => {
        &[$(($name, include_str!($name))),+]
    };
}

/// Serves `index.html` at `page` and the other files under `folder`, with a content security policy.
pub fn routes<S: Clone + Send + Sync + 'static>(
    page: &str,
    folder: &str,
    assets: &[Asset],
    policy: &'static str,
) -> Router<S> {
    let mut router = Router::new();
    for &(name, content) in assets {
        let path = match name {
            "index.html" => page.into(),
            _ => format!("{folder}/{name}"),
        };
        let headers = [
            (CONTENT_TYPE, media_type(name)),
            (CONTENT_SECURITY_POLICY, policy),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
            // The names carry no version, so a cache could mix the modules of two releases.
            (CACHE_CONTROL, "no-cache"),
        ];
        router = router.route(&path, get(async move || (headers, content)));
    }
    router
}

fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/plain; charset=utf-8",
    }
}
