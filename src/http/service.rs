//! The layers that every request passes on its way to the router.

use std::any::Any;
use std::convert::Infallible;
use std::sync::Arc;

use axum::extract::Request;
use axum::http::{HeaderValue, Method, header};
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use tower::ServiceBuilder;
use tower::util::BoxCloneSyncService;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};
use tower_http::request_id::{
    MakeRequestId, PropagateRequestIdLayer, RequestId, SetRequestIdLayer,
};
use tower_http::trace::TraceLayer;

use super::buffering::CountBytes;
use super::logging::{self, REQUEST_ID};
use super::problem::Problem;
use super::server::Server;
use super::settings::Settings;
use super::{guards, openai, routes};
use crate::run::Error;

/// The router inside its layers, outermost first, boxed once.
pub fn service(server: Arc<Server>) -> BoxCloneSyncService<Request, Response, Infallible> {
    // The hooks that are set to `()` would otherwise log lines of their own.
    let trace = TraceLayer::new_for_http()
        .make_span_with(logging::request_span)
        .on_response(logging::log_failure)
        .on_request(())
        .on_body_chunk(())
        .on_eos(())
        .on_failure(());
    let buffers = server.admission.buffers.clone();
    let service = ServiceBuilder::new()
        .map_response(IntoResponse::into_response)
        .layer(SetRequestIdLayer::new(REQUEST_ID, RandomId))
        .layer(PropagateRequestIdLayer::new(REQUEST_ID))
        .layer(trace)
        // Outside the guards, so that a preflight needs no key and a page can read a refusal.
        .option_layer(cors(&server.settings))
        .layer(CatchPanicLayer::custom(respond_to_panic))
        .layer(from_fn_with_state(server.clone(), guards::check_address))
        .layer_fn(move |inner| CountBytes {
            inner,
            buffers: buffers.clone(),
        })
        .service(routes::router(server));
    BoxCloneSyncService::new(service)
}

/// None when the operator has allowed no other origin.
fn cors(settings: &Settings) -> Option<CorsLayer> {
    if settings.allowed_origins.is_empty() {
        return None;
    }
    let origins = settings.allowed_origins.clone();
    let allowed = AllowOrigin::predicate(move |origin, _| {
        guards::is_listed(&origins, origin.to_str().unwrap_or_default())
    });
    let exposed = [
        REQUEST_ID,
        header::RETRY_AFTER,
        header::LOCATION,
        openai::SHOULD_RETRY,
        crate::mcp::SESSION_ID,
    ];
    let layer = CorsLayer::new()
        .allow_origin(allowed)
        .allow_methods([Method::GET, Method::POST, Method::DELETE])
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([&exposed[..], &openai::RESULT_HEADERS].concat());
    Some(layer)
}

fn respond_to_panic(_: Box<dyn Any + Send>) -> Response {
    Problem::from(Error::internal("a panic")).into_response()
}

#[derive(Clone)]
struct RandomId;

impl MakeRequestId for RandomId {
    fn make_request_id<B>(&mut self, _: &Request<B>) -> Option<RequestId> {
        let id = format!("{:016x}", fastrand::u64(..));
        HeaderValue::try_from(id).ok().map(RequestId::new)
    }
}
