//! Probes and metrics. None of them ever makes a paid call.

use std::time::Duration;

use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use metrics_exporter_prometheus::{BuildError, PrometheusBuilder, PrometheusHandle};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::logging::Unlogged;
use super::problem::Problem;
use super::server::{Routes, State};
use crate::llm::Readiness;
use crate::run::{Caller, ErrorKind};

const DURATION_BUCKETS: [f64; 12] = [
    0.01, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 100.0, 300.0,
];

#[derive(Serialize, ToSchema)]
struct Status {
    status: &'static str,
}

pub fn probe_routes() -> Routes {
    Routes::default()
        .routes(routes!(healthz))
        .routes(routes!(readyz))
}

pub fn metrics_routes() -> Routes {
    Routes::default().routes(routes!(metrics))
}

/// Call this inside the runtime, before anything records a metric.
pub fn install_metrics() -> Result<PrometheusHandle, BuildError> {
    let handle = PrometheusBuilder::new()
        .set_buckets(&DURATION_BUCKETS)?
        .install_recorder()?;
    let upkeep = handle.clone();
    // Samples pile up until they are folded into buckets, whether or not anyone scrapes.
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(Duration::from_secs(5)).await;
            upkeep.run_upkeep();
        }
    });
    Ok(handle)
}

/// Whether the process is alive
#[utoipa::path(
    get,
    path = "/healthz",
    tag = "service",
    responses((status = 200, description = "Alive", body = Status)),
)]
async fn healthz() -> Json<Status> {
    Json(Status { status: "ok" })
}

/// Whether the default model can answer now; 503 says why not, such as a download's progress
#[utoipa::path(
    get,
    path = "/readyz",
    tag = "service",
    responses((status = 200, description = "Ready", body = Status)),
    extensions(("x-errors" = json!([ErrorKind::Unavailable]))),
)]
async fn readyz(server: State) -> Response {
    let cause = match server.llm.readiness() {
        Readiness::Ready => return Json(Status { status: "ready" }).into_response(),
        Readiness::Loading(progress) => format!("the embedded model is not ready yet: {progress}"),
        Readiness::Failed(cause) => cause,
    };
    let problem = Problem::from(ErrorKind::Unavailable.because(cause));
    (Extension(Unlogged), problem).into_response()
}

/// Prometheus metrics
#[utoipa::path(
    get,
    path = "/metrics",
    tag = "service",
    responses((
        status = 200,
        description = "The text exposition format",
        body = String,
        content_type = "text/plain",
    )),
)]
async fn metrics(server: State, Extension(caller): Extension<Caller>) -> impl IntoResponse {
    metrics::gauge!("thinktwice_runs_in_flight").set(server.admission.runs_in_flight() as f64);
    metrics::gauge!("thinktwice_buffered_bytes").set(server.admission.buffers.held() as f64);
    let content_type = [(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")];
    let text = server.metrics.render();
    match caller.key().filter(|key| !key.is_admin) {
        Some(key) => (content_type, without_other_keys(&text, &key.name)),
        None => (content_type, text),
    }
}

/// Only an admin may see what other keys use.
fn without_other_keys(metrics: &str, own_name: &str) -> String {
    let own_label = format!("key=\"{own_name}\"");
    let lines = metrics.split_inclusive('\n');
    lines
        .filter(|line| !line.contains("key=\"") || line.contains(&own_label))
        .collect()
}
