//! The plugin that the docs show, added with one line and found in every view of the registry.

use serde_json::{Value, json};

use super::summary::Summarise;
use super::{Scripted, settings_in};
use crate::app::App;
use crate::http;
use crate::kernel::Registry;
use crate::llm::Llm;

#[test]
fn the_docs_show_this_plugin() {
    assert!(include_str!("../../docs/architecture.md").contains(include_str!("summary.rs")));
}

#[tokio::test]
async fn a_plugin_of_one_file_appears_everywhere() {
    let (home, model) = (tempfile::tempdir().unwrap(), Scripted::saying(["Wet."]));
    let settings = settings_in(&home, "listen = '127.0.0.1:0'");
    let llm = Llm::with_backend(model.clone(), "scripted").unwrap();
    let mut registry = Registry::new(settings.ceilings);
    registry.add(Summarise(llm.clone()));
    let App { registry, door, .. } = App::with(&settings, llm.clone(), registry).unwrap();

    let listener = http::bind(settings.http.listen).unwrap();
    let base = format!("http://{}", listener.local_addr().unwrap());
    let metrics = metrics_exporter_prometheus::PrometheusBuilder::new()
        .build_recorder()
        .handle();
    let server = http::Server {
        registry,
        door,
        llm,
        settings: settings.http,
        metrics,
    };
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let get = async |path: &str| {
        client
            .get(format!("{base}{path}"))
            .send()
            .await
            .unwrap()
            .json::<Value>()
            .await
            .unwrap()
    };
    let post = async |path: &str, body: Value| {
        let request = client
            .post(format!("{base}{path}"))
            .header("accept", "application/json");
        request
            .json(&body)
            .send()
            .await
            .unwrap()
            .json::<Value>()
            .await
            .unwrap()
    };

    let look_around = async {
        assert_eq!(
            get("/plugins/summary").await["functions"][0]["input_schema"]["required"],
            json!(["text"])
        );
        let operation = &get("/openapi.json").await["paths"]["/invoke/summary/summarise"]["post"];
        assert_eq!(operation["operationId"], "summary__summarise");

        post("/invoke/router/agent", json!({"prompt": "?"})).await;
        let offered = model.asked()[0].call.chat.extra_body.clone().unwrap();
        assert_eq!(
            offered["tools"][0]["function"]["name"],
            "summary__summarise"
        );

        assert_eq!(
            post("/invoke/summary/summarise", json!({"text": "Rain."})).await["output"]["summary"],
            "Wet."
        );
        let list = client
            .post(format!("{base}/mcp"))
            .json(&json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}));
        let list = list
            .header("accept", "application/json, text/event-stream")
            .header("mcp-protocol-version", "2025-11-25");
        assert!(
            list.send()
                .await
                .unwrap()
                .text()
                .await
                .unwrap()
                .contains(r#""name":"summary__summarise""#)
        );
    };
    tokio::select! {
        () = http::serve(listener, server, async || std::future::pending().await) => panic!("the server stopped"),
        () = look_around => {}
    }
}
