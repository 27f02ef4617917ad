use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};

use super::stdio::serve_lines;
use super::tools::Tools;
use crate::testing::{Line, Rig, Scripted};

/// Speaks the 2026 revision, a message to a line.
struct Client(BufReader<DuplexStream>);

impl Client {
    fn of(rig: &Rig) -> Self {
        let (ours, theirs) = tokio::io::duplex(1 << 20);
        let (input, output) = tokio::io::split(theirs);
        let tools = Tools::new(rig.app.registry.clone(), rig.app.admission.clone());
        tokio::spawn(serve_lines(tools, input, output, 1 << 20));
        Self(BufReader::new(ours))
    }

    async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.0
            .write_all(format!("{message}\n").as_bytes())
            .await
            .unwrap();
    }

    async fn ask(&mut self, method: &str, mut params: Value) {
        params["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
        params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
        params["_meta"]["io.modelcontextprotocol/clientInfo"] =
            json!({"name": "test", "version": "1"});
        self.send(json!({"id": 1, "method": method, "params": params}))
            .await;
    }

    async fn next(&mut self) -> Value {
        let mut line = String::new();
        self.0.read_line(&mut line).await.unwrap();
        serde_json::from_str(&line).unwrap()
    }
}

fn best_of_two() -> Value {
    json!({"name": "bon__best_of_n", "arguments": {"prompt": "6 * 7?", "n": 2}})
}

fn text_of(result: &Value) -> Value {
    serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_result_fits_the_listed_schema_and_is_repeated_as_text() {
    let rig = Rig::new(Scripted::saying(["The answer is 42."]));
    let mut client = Client::of(&rig);
    client.ask("tools/list", json!({})).await;
    let listed = client.next().await;
    let tools = listed["result"]["tools"].as_array().unwrap();
    assert_eq!(tools.len(), rig.app.registry.entries().len());
    let tool = tools
        .iter()
        .find(|tool| tool["name"] == "bon__best_of_n")
        .unwrap();

    client.ask("tools/call", best_of_two()).await;
    let result = client.next().await["result"].take();
    assert_eq!(result["structuredContent"]["output"]["answer"], "42");
    assert_eq!(text_of(&result), result["structuredContent"]);
    jsonschema::validate(&tool["outputSchema"], &result["structuredContent"]).unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_failed_run_is_an_error_result_that_says_what_it_spent() {
    let rig = Rig::new(Scripted::saying([Line::refusal("no credit")]));
    let mut client = Client::of(&rig);
    client.ask("tools/call", best_of_two()).await;
    let result = client.next().await["result"].take();
    assert_eq!(result["isError"], true);
    assert_eq!(text_of(&result)["code"], "upstream_failed");
    assert_eq!(text_of(&result)["usage"]["calls"], rig.calls());
}

#[tokio::test(start_paused = true)]
async fn a_cancel_notification_ends_the_run() {
    let rig = Rig::new(Scripted::saying([Line::from("42").after(60_000)]));
    let mut client = Client::of(&rig);
    let mut call = best_of_two();
    call["_meta"]["progressToken"] = "p".into();
    client.ask("tools/call", call).await;
    assert_eq!(
        client.next().await["params"]["message"],
        "started: bon/best_of_n"
    );
    assert_eq!(rig.app.admission.runs_in_flight(), 1);

    client
        .send(json!({"method": "notifications/cancelled", "params": {"requestId": 1}}))
        .await;
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert_eq!(rig.app.admission.runs_in_flight(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_slow_sample_is_never_ten_seconds_without_progress() {
    let rig = Rig::new(Scripted::new(|_| Line::from("42").after(45_000)));
    let mut client = Client::of(&rig);
    let mut call = best_of_two();
    call["_meta"]["progressToken"] = "t".into();
    client.ask("tools/call", call).await;
    let mut last_count = 0.0;
    loop {
        let message = tokio::time::timeout(Duration::from_secs(10), client.next());
        let Some(count) = message.await.unwrap()["params"]["progress"].as_f64() else {
            break;
        };
        assert!(count > last_count);
        last_count = count;
    }
    assert!(last_count > 8.0);
}

#[tokio::test(start_paused = true)]
async fn arguments_sent_as_text_are_read_where_the_schema_wants_no_text() {
    let rig = Rig::new(Scripted::saying(["The answer is 42."]));
    let mut client = Client::of(&rig);
    let mut call = best_of_two();
    call["arguments"] = json!({
        "prompt": "42", "n": "5", "early_stop": "False", "temperature": "0.5",
        "verifiers": r#"[{"type": "regex", "pattern": "42"}]"#, "budget": {"max_calls": "2"},
    });
    client.ask("tools/call", call.clone()).await;
    let envelope = text_of(&client.next().await["result"]);
    assert_eq!(
        (&envelope["usage"]["calls"], &envelope["output"]["verified"]),
        (&json!(2), &json!(true))
    );

    call["arguments"]["n"] = "five".into();
    client.ask("tools/call", call).await;
    let problem = text_of(&client.next().await["result"]);
    assert!(
        problem["detail"].as_str().unwrap().starts_with("n: "),
        "{problem}"
    );
}
