//! The strategy that the docs show, added with one line. It and its arguments reach every view, and
//! nothing else names them.

use std::sync::Arc;

use indicatif::ProgressBar;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::second_opinion::SecondOpinion;
use super::served::Served;
use super::{Line, Scripted, settings_in};
use crate::app::App;
use crate::config::Settings;
use crate::eval::{Options, evaluate};
use crate::llm::Llm;

const PROFILE: &str =
    "[profiles.p]\nstrategy = 'second'\nsecond_model = 'wise'\nsecond_samples = 2";

fn settings(home: &TempDir, toml: &str) -> Settings {
    let mut settings = settings_in(home, toml);
    settings.plugins.addition = Some(|registry, strategies, services| {
        strategies.add::<SecondOpinion>(registry, services);
    });
    settings
}

/// Only the model `wise` is right, so 50 wins only when both new arguments have arrived.
fn models() -> Arc<Scripted> {
    Scripted::new(|asked| {
        if &*asked.call.model == "wise" {
            "50"
        } else {
            "49"
        }
    })
}

fn serve(toml: &str, model: Arc<Scripted>) -> Served {
    Served::start(settings(&TempDir::new().unwrap(), toml), model)
}

fn arguments() -> Value {
    json!({"prompt": "?", "second_model": "wise", "second_samples": 2})
}

#[test]
fn the_docs_show_this_strategy() {
    assert!(include_str!("../../docs/extending.md").contains(include_str!("second_opinion.rs")));
}

#[tokio::test]
async fn it_is_a_function_and_reaches_the_router_profiles_and_processes() {
    let server = serve(PROFILE, models());
    let mut routed = arguments();
    routed["strategy"] = "second".into();
    for (function, input) in [
        ("opinion/second", arguments()),
        ("router/solve", routed.clone()),
        ("router/solve", json!({"prompt": "?", "profile": "p"})),
    ] {
        let envelope = server.post(&format!("/invoke/{function}"), input).await;
        assert_eq!(envelope["output"]["answer"], "50", "{envelope}");
    }
    let process = json!({"process": "solve_and_learn", "input": routed});
    let envelope = server.post("/invoke/process/run", process).await;
    assert_eq!(envelope["output"]["result"]["answer"], "50", "{envelope}");
}

#[tokio::test]
async fn it_reaches_the_fronts() {
    let server = serve("", models());
    let own = json!({"second_model": "wise", "second_samples": 2});
    let messages = json!([{"role": "user", "content": "?"}]);
    let request = json!({"model": "second@scripted", "messages": messages, "thinktwice": own});
    let completion = server.post("/v1/chat/completions", request).await;
    assert_eq!(completion["choices"][0]["message"]["content"], "50");
    let misplaced = json!({"model": "second", "messages": messages, "second_samples": 2});
    let refusal = server.post("/v1/chat/completions", misplaced).await;
    assert!(
        refusal["error"]["message"]
            .to_string()
            .contains("belongs inside")
    );

    assert!(
        server
            .get("/v1/models")
            .await
            .to_string()
            .contains("second@scripted")
    );
    assert!(
        server
            .mcp_tools()
            .await
            .contains(r#""name":"opinion__second""#)
    );
    let document = server.get("/openapi.json").await;
    let solve = document["paths"]["/invoke/router/solve"].to_string();
    assert!(solve.contains(r#""second""#) && solve.contains("second_samples"));
}

#[tokio::test]
async fn it_keeps_to_the_operator_s_ceiling() {
    let server = serve("[limits]\nn = 1", models());
    let problem = server.post("/invoke/opinion/second", arguments()).await;
    assert!(
        problem["detail"]
            .to_string()
            .contains("second_samples: 2 is greater"),
        "{problem}"
    );

    let settings = settings(
        &TempDir::new().unwrap(),
        &format!("[limits]\nn = 1\n{PROFILE}"),
    );
    let app = App::with(&settings, Llm::with_backend(models(), "scripted").unwrap());
    assert!(
        app.err()
            .unwrap()
            .detail
            .contains("profiles.p: second_samples: ")
    );
}

#[tokio::test]
async fn the_agent_is_offered_it_and_cannot_choose_its_model() {
    let call = Line::calling(&[("opinion__second", &arguments().to_string())]);
    let model = Scripted::saying([call, "49".into()]);
    let input = json!({"prompt": "?", "tools": ["opinion/second"]});
    let envelope = serve("", model.clone())
        .post("/invoke/router/agent", input)
        .await;
    assert_eq!(
        envelope["output"]["trace"][0]["output"]["votes"][0]["count"],
        3
    );

    let asked = model.asked();
    let tools = &asked[0].call.chat.extra.tools;
    let tool = tools
        .iter()
        .find(|tool| tool.name == "opinion__second")
        .unwrap();
    let offered = &tool.parameters.as_ref().unwrap()["properties"];
    assert!(offered["second_samples"].is_object() && offered["second_model"].is_null());
    assert!(asked.iter().all(|asked| &*asked.call.model == "scripted"));
}

#[tokio::test]
async fn eval_compares_it() {
    let home = TempDir::new().unwrap();
    let options = Options {
        file: home.path().join("questions.jsonl"),
        strategies: vec![
            "single".into(),
            "second:second_model=wise,second_samples=2".into(),
        ],
        ..Options::default()
    };
    std::fs::write(&options.file, r#"{"question": "?", "gold": 50}"#).unwrap();
    let llm = Llm::with_backend(models(), "scripted").unwrap();
    let never = std::future::pending();
    let report = evaluate(
        settings(&home, ""),
        llm,
        options,
        ProgressBar::hidden(),
        never,
    );
    let report = json!(report.await.unwrap());
    let [single, second] = [0, 1].map(|index| &report["strategies"][index]);
    assert!(
        single["accuracy"] == 0.0 && second["accuracy"] == 1.0,
        "{report}"
    );
}
