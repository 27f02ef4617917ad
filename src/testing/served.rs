//! The application around a scripted model, served over HTTP on loopback.

use std::sync::Arc;

use metrics_exporter_prometheus::PrometheusBuilder;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::Scripted;
use crate::app::App;
use crate::config::Settings;
use crate::http;
use crate::llm::Llm;

pub struct Served {
    base: String,
    client: reqwest::Client,
    _server: AbortOnDropHandle<()>,
}

impl Served {
    pub fn start(settings: Settings, model: Arc<Scripted>) -> Self {
        let llm = Llm::with_backend(model, "scripted").unwrap();
        let App {
            registry,
            admission,
            router,
            ..
        } = App::with(&settings, llm.clone()).unwrap();
        let metrics = PrometheusBuilder::new().build_recorder().handle();
        let server = http::Server {
            registry,
            admission,
            llm,
            router,
            store: settings.store,
            settings: settings.http,
            metrics,
        };
        let listener = http::bind(([127, 0, 0, 1], 0).into()).unwrap();
        let base = format!("http://{}", listener.local_addr().unwrap());
        let serving = http::serve(listener, server, async || std::future::pending().await);
        Self {
            base,
            client: reqwest::Client::builder().no_proxy().build().unwrap(),
            _server: AbortOnDropHandle::new(tokio::spawn(serving)),
        }
    }

    pub async fn get(&self, path: &str) -> Value {
        let request = self.client.get(format!("{}{path}", self.base));
        request.send().await.unwrap().json().await.unwrap()
    }

    pub async fn post(&self, path: &str, body: Value) -> Value {
        let request = self.client.post(format!("{}{path}", self.base));
        let response = request.json(&body).send().await.unwrap();
        response.json().await.unwrap()
    }

    /// The text of the reply to MCP's `tools/list`.
    pub async fn mcp_tools(&self) -> String {
        let request = self
            .client
            .post(format!("{}/mcp", self.base))
            .header("accept", "application/json, text/event-stream")
            .header("mcp-protocol-version", "2025-11-25")
            .json(&json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}));
        request.send().await.unwrap().text().await.unwrap()
    }
}
