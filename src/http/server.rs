//! The state that every handler and guard shares.

use std::sync::Arc;

use metrics_exporter_prometheus::PrometheusHandle;
use utoipa_axum::router::OpenApiRouter;

use super::settings::Settings;
use crate::kernel::{Admission, Registry};
use crate::llm::Llm;
use crate::plugins::Router;
use crate::store::Store;

pub struct Server {
    pub registry: Registry,
    pub admission: Arc<Admission>,
    pub llm: Llm,
    pub router: Arc<Router>,
    pub store: Arc<Store>,
    pub settings: Settings,
    pub metrics: PrometheusHandle,
}

/// The extractor that gives a handler the server.
pub type State = axum::extract::State<Arc<Server>>;

/// Some routes, together with their part of the OpenAPI document.
pub type Routes = OpenApiRouter<Arc<Server>>;
