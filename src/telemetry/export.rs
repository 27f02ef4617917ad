//! Sends spans over OTLP from a thread of its own. When its queue is full it drops spans, so a
//! collector that is down or slow holds up no request.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use opentelemetry::KeyValue;
use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::{
    ExporterBuildError, Protocol, SpanExporter, WithExportConfig, WithHttpConfig,
};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::{Metadata, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::{LevelFilter, filter_fn};
use tracing_subscriber::registry::LookupSpan;

use super::IS_ON;

const NAME: &str = env!("CARGO_PKG_NAME");
/// The target of a span that is for the logs alone.
pub const UNTRACED: &str = concat!(env!("CARGO_PKG_NAME"), "::untraced");
const TIME_TO_FLUSH: Duration = Duration::from_secs(3);

/// The SDK reads its other `OTEL_*` variables itself, from the environment alone.
pub struct Collector {
    /// With its path.
    pub endpoint: String,
    pub headers: HashMap<String, String>,
    /// None when the resource's attributes name the service.
    pub service_name: Option<String>,
}

pub struct Exporter(SdkTracerProvider);

impl Exporter {
    /// Call this outside any async runtime.
    pub fn start(collector: &Collector) -> Result<Self, ExporterBuildError> {
        let exporter = SpanExporter::builder()
            .with_http()
            .with_protocol(Protocol::HttpBinary)
            .with_endpoint(&collector.endpoint)
            .with_headers(collector.headers.clone())
            .build()?;
        let version = KeyValue::new("service.version", env!("CARGO_PKG_VERSION"));
        let mut resource = Resource::builder().with_attribute(version);
        if let Some(name) = &collector.service_name {
            resource = resource.with_service_name(name.clone());
        }
        let provider = SdkTracerProvider::builder()
            .with_resource(resource.build())
            .with_batch_exporter(exporter)
            .build();
        IS_ON.store(true, Relaxed);
        Ok(Self(provider))
    }

    pub fn layer<S: Subscriber + for<'a> LookupSpan<'a>>(&self) -> impl Layer<S> + use<S> {
        tracing_opentelemetry::layer()
            .with_tracer(self.0.tracer(NAME))
            .with_location(false)
            .with_threads(false)
            .with_target(false)
            .with_tracked_inactivity(false)
            .with_context_activation(false)
            .with_filter(filter_fn(is_exported).with_max_level_hint(LevelFilter::DEBUG))
    }

    /// Sends the spans that are left.
    pub fn stop(self) {
        if let Err(error) = self.0.shutdown_with_timeout(TIME_TO_FLUSH) {
            tracing::warn!("the last traces did not reach the collector: {error}");
        }
    }
}

fn is_exported(metadata: &Metadata) -> bool {
    metadata.is_span() && metadata.target().starts_with(NAME) && metadata.target() != UNTRACED
}
