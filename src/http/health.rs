//! Probes and metrics. None of them ever makes a paid call.

use std::time::Duration;

use axum::Json;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use metrics_exporter_prometheus::{BuildError, PrometheusBuilder, PrometheusHandle};
use serde::Serialize;
use utoipa::ToSchema;

use super::{Problem, State};
use crate::llm::Readiness;
use crate::run::ErrorKind;

const DURATION_BUCKETS: [f64; 12] = [
    0.01, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 100.0, 300.0,
];

#[derive(Serialize, ToSchema)]
pub struct Status {
    status: &'static str,
}

/// Must come before anything that counts, and inside the runtime.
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
#[utoipa::path(get, path = "/healthz", operation_id = "healthz", tag = "service", security(()),
    responses((status = 200, description = "Alive", body = Status)))]
pub async fn alive() -> Json<Status> {
    Json(Status { status: "ok" })
}

/// Whether the default model can answer now; 503 says why not, such as a download's progress
#[utoipa::path(get, path = "/readyz", operation_id = "readyz", tag = "service", security(()),
    responses((status = 200, description = "Ready", body = Status)))]
pub async fn ready(server: State) -> Result<Json<Status>, Problem> {
    let cause = match server.llm.readiness() {
        Readiness::Ready => return Ok(Json(Status { status: "ready" })),
        Readiness::Loading(progress) => format!("the embedded model is not ready yet: {progress}"),
        Readiness::Failed(cause) => cause,
    };
    Err(ErrorKind::Unavailable.because(cause).into())
}

/// Prometheus metrics
#[utoipa::path(get, path = "/metrics", operation_id = "metrics", tag = "service",
    responses((status = 200, description = "The text exposition format", body = String, content_type = "text/plain")))]
pub async fn metrics(server: State) -> impl IntoResponse {
    metrics::gauge!("thinktwice_runs_in_flight").set(server.admission.runs_in_flight() as f64);
    (
        [(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")],
        server.metrics.render(),
    )
}
