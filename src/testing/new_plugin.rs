//! The plugin that the docs show, added with one line and found in every view of the registry.

use serde_json::json;

use super::served::Served;
use super::summary::Summarise;
use super::{Scripted, settings_in};

#[test]
fn the_docs_show_this_plugin() {
    assert!(include_str!("../../docs/extending.md").contains(include_str!("summary.rs")));
}

#[tokio::test]
async fn a_plugin_of_one_file_appears_everywhere() {
    let (home, model) = (tempfile::tempdir().unwrap(), Scripted::saying(["Wet."]));
    let mut settings = settings_in(&home, "");
    settings.plugins.addition = Some(|registry, _, services| {
        registry.add(Summarise(services.clone()));
    });
    let server = Served::start(settings, model.clone());

    let listed = server.get("/plugins/summary").await;
    assert_eq!(
        listed["functions"][0]["input_schema"]["required"],
        json!(["text"])
    );
    let operation =
        &server.get("/openapi.json").await["paths"]["/invoke/summary/summarise"]["post"];
    assert_eq!(operation["operationId"], "summary__summarise");

    server
        .post("/invoke/router/agent", json!({"prompt": "?"}))
        .await;
    let offered = &model.asked()[0].call.chat.extra.tools;
    assert!(offered.iter().any(|tool| tool.name == "summary__summarise"));
    let envelope = server
        .post("/invoke/summary/summarise", json!({"text": "Rain."}))
        .await;
    assert_eq!(envelope["output"]["summary"], "Wet.");
    assert!(
        server
            .mcp_tools()
            .await
            .contains(r#""name":"summary__summarise""#)
    );
}
