//! The HTTP front. Only this module names axum or a status code.

mod body;
mod connection;
mod games;
mod guards;
mod health;
mod invoke;
mod mcp;
mod openai;
mod openapi;
mod playground;
mod plugins;
mod problem;
mod settings;

use std::any::Any;
use std::convert::Infallible;
use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::{HeaderName, HeaderValue, Method, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use metrics_exporter_prometheus::PrometheusHandle;
use tower::util::BoxCloneSyncService;
use tower::{ServiceBuilder, ServiceExt};
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};
use tower_http::request_id::{
    MakeRequestId, PropagateRequestIdLayer, RequestId, SetRequestIdLayer,
};
use tracing::Instrument;
use utoipa_swagger_ui::{Config, SwaggerUi};

pub use self::connection::{bind, serve};
pub use self::guards::without_port;
pub use self::health::install_metrics;
pub use self::openapi::document;
use self::problem::Problem;
pub use self::settings::{Keys, Settings};
use crate::kernel::{Admission, Registry};
use crate::llm::Llm;
use crate::run::{Error, ErrorKind, excerpt};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

/// What every handler sees.
pub struct Server {
    pub registry: Registry,
    pub admission: Arc<Admission>,
    pub llm: Llm,
    pub settings: Settings,
    pub metrics: PrometheusHandle,
}

type State = axum::extract::State<Arc<Server>>;

fn routes(server: Arc<Server>) -> Router {
    // Relative, so that it holds under any host name, port or proxy prefix.
    let swagger = Config::new(["../openapi.json"])
        .validator_url("none")
        .try_it_out_enabled(true);
    Router::new()
        .route("/plugins", get(plugins::list))
        .route("/plugins/{plugin}", get(plugins::one))
        .route("/invoke/{plugin}/{function}", post(invoke::invoke))
        .route("/games/riddle", post(games::post).get(games::get))
        .route("/v1/chat/completions", post(openai::chat_completions))
        .route("/v1/models", get(openai::models))
        .route("/mcp", mcp::route(&server))
        .route("/v1/models/{*id}", get(openai::model))
        .route("/openapi.json", get(openapi::serve))
        .route("/healthz", get(health::alive))
        .route("/readyz", get(health::ready))
        .route("/metrics", get(health::metrics))
        .merge(SwaggerUi::new("/docs").config(swagger))
        .merge(playground::routes())
        .fallback(not_found)
        .method_not_allowed_fallback(wrong_method)
        .with_state(server)
}

/// The routes inside their layers, boxed once.
fn service(server: Arc<Server>) -> BoxCloneSyncService<Request, Response, Infallible> {
    let origins = server.settings.allowed_origins.clone();
    let cors = (!origins.is_empty()).then(|| {
        CorsLayer::new()
            .allow_origin(AllowOrigin::predicate(move |origin, _| {
                guards::is_listed(&origins, origin.to_str().unwrap_or_default())
            }))
            .allow_methods([Method::GET, Method::POST, Method::DELETE])
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers([
                REQUEST_ID,
                header::RETRY_AFTER,
                openai::SHOULD_RETRY,
                crate::mcp::SESSION_ID,
            ])
    });
    let router = routes(server.clone());
    let guarded = move |request: Request| {
        let id = request
            .headers()
            .get(REQUEST_ID)
            .and_then(|id| id.to_str().ok())
            .unwrap_or_default();
        let span = tracing::info_span!("request", request_id = &*excerpt(id, 64));
        let admitted = match guards::check(&server, &request) {
            Ok(()) => Ok(router.clone().oneshot(request)),
            Err(error) => Err(refusal(request.uri(), error)),
        };
        async move {
            match admitted {
                Ok(handled) => handled.await,
                Err(refused) => Ok(refused),
            }
        }
        .instrument(span)
    };
    let service = ServiceBuilder::new()
        .map_response(IntoResponse::into_response)
        .layer(SetRequestIdLayer::new(REQUEST_ID, RandomId))
        .layer(PropagateRequestIdLayer::new(REQUEST_ID))
        // Outside the guards, so that a preflight needs no key and a page can read a refusal.
        .option_layer(cors)
        .layer(CatchPanicLayer::custom(|_: Box<dyn Any + Send>| {
            Problem::from(Error::internal("a panic")).into_response()
        }))
        .service_fn(guarded);
    BoxCloneSyncService::new(service)
}

/// In the shape that the route's clients expect.
fn refusal(uri: &Uri, error: Error) -> Response {
    match uri.path().starts_with("/v1/") {
        true => openai::OpenAiProblem::from(error).into_response(),
        false => Problem::from(error).into_response(),
    }
}

async fn not_found(uri: Uri) -> Response {
    let path = excerpt(uri.path(), 100);
    let known = "/plugins, /invoke/{plugin}/{function}, /games/riddle, /v1/chat/completions, /v1/models, /mcp, /docs";
    refusal(
        &uri,
        ErrorKind::NotFound.because(format!("there is no route {path}; there are {known}")),
    )
}

async fn wrong_method(method: Method, uri: Uri) -> Response {
    let path = excerpt(uri.path(), 100);
    refusal(
        &uri,
        ErrorKind::MethodNotAllowed.because(format!(
            "{path} does not take {method}; see the Allow header"
        )),
    )
}

#[derive(Clone)]
struct RandomId;

impl MakeRequestId for RandomId {
    fn make_request_id<B>(&mut self, _: &Request<B>) -> Option<RequestId> {
        HeaderValue::try_from(format!("{:016x}", fastrand::u64(..)))
            .ok()
            .map(RequestId::new)
    }
}
