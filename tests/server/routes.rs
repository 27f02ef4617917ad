//! Each route, from the request to what the provider is sent and back.

use axum::Json;
use axum::response::IntoResponse;
use serde_json::{Value, json};

use crate::harness::{BON, Setup, events, problem, status, until};
use crate::provider::{self, Provider, Stalls, completion, embedding};

#[tokio::test]
async fn a_sample_is_the_caller_s_messages_and_settings_and_nothing_more() {
    let provider = Provider::saying("50").await;
    let server = Setup::on(&provider)
        .env("OPENAI_ORG_ID", "org")
        .serve()
        .await;
    let messages =
        json!([{"role": "user", "content": [{"type": "text", "text": "é \"?\""}], "name": "me"}]);
    let run = server
        .invoke(
            BON,
            json!({"messages": messages, "n": 2, "extra_body": {"top_p": 0.5}}),
        )
        .await;
    let mut usage = json!({
        "calls": 2,
        "prompt_tokens": 20,
        "cached_tokens": 0,
        "completion_tokens": 10,
        "cost_usd": null,
        "estimated": false,
    });
    usage["models"] = json!({"mock": usage});
    assert_eq!(run["usage"], usage);
    let sent = &provider.received()[0];
    assert_eq!(sent.uri, "/v1/chat/completions");
    assert_eq!(
        sent.body,
        json!({"model": "mock", "top_p": 0.5, "messages": messages})
    );
    assert_eq!(sent.headers["authorization"], "Bearer upstream-secret");
    assert_eq!(sent.headers["openai-organization"], "org");
}

#[tokio::test]
async fn models_in_the_file_go_to_their_providers_at_their_prices() {
    let (cheap, dear) = (Provider::saying("49").await, Provider::saying("50").await);
    let toml = format!(
        "provider = 'openai'
         [providers.dear]
         base_url = '{}'
         api_version = '1'
         api_key = 'key'
         [models.strong]
         provider = 'dear'
         name = 'a/b'
         price = {{ input = 1000, output = 2000 }}",
        dear.url
    );
    let server = Setup::on(&cheap).toml(&toml).serve().await;
    let run = server
        .invoke(
            BON,
            json!({"prompt": "?", "model": "strong", "n": 9, "budget": {"max_cost_usd": 0.12}}),
        )
        .await;
    assert_eq!(run["output"]["stop"], "budget");
    assert_eq!(run["usage"]["cost_usd"], 0.06);
    let sent = &dear.received()[0];
    assert_eq!(
        sent.uri,
        "/openai/deployments/a%2Fb/chat/completions?api-version=1"
    );
    assert_eq!(sent.headers["api-key"], "key");
    assert!(sent.body["max_tokens"].is_u64() && cheap.received().is_empty());
}

#[tokio::test]
async fn the_only_model_of_a_base_url_is_the_default() {
    let provider = Provider::start(|request| match &*request.uri {
        "/v1/models" => Json(json!({"data": [{"id": "lone"}]})).into_response(),
        _ => completion("50"),
    });
    let provider = provider.await;
    let server = Setup::on(&provider)
        .env("THINKTWICE_MODEL", "")
        .serve()
        .await;
    server.invoke(BON, json!({"prompt": "?", "n": 1})).await;
    assert_eq!(provider.received()[1].body["model"], "lone");
    assert_eq!(status(server.get("/readyz")).await, 200);
}

#[tokio::test]
async fn detailed_events_count_each_call_and_name_the_winner_by_its_launch_order() {
    let provider = Provider::start(|request| match request.body["model"] == "good" {
        true => completion("50"),
        false => completion(""),
    });
    let provider = provider.await;
    let setup = Setup::on(&provider).toml("[providers.openai]\nretries = 0");
    let server = setup.serve().await;
    let request = server
        .request(BON, json!({"prompt": "?", "models": ["mute", "good"]}))
        .header("accept", "text/event-stream")
        .header("prefer", "detailed-events");
    let events = events(request.send().await.unwrap()).await;
    let seen = |event: &str, pointer: &str| -> Vec<&Value> {
        let named = events.iter().filter(|(name, _)| name == event);
        named
            .filter_map(|(_, data)| data.pointer(pointer))
            .collect()
    };
    assert_eq!(seen("sampling", "/model"), ["mute", "good"]);
    assert_eq!(seen("call", "/usage/calls"), [1, 2]);
    assert_eq!(seen("candidate", "/index"), [1]);
    assert_eq!(seen("winner", "/index"), [1]);
}

#[tokio::test]
async fn events_carry_the_text_as_it_is_written() {
    let stream = concat!(
        r#"data: {"choices":[{"delta":{"content":"5"}}]}"#,
        "\r\n\r\n: ping\r\n\r\n",
        r#"data: {"choices":[{"delta":{"content":"0"},"finish_reason":"stop"}]}"#,
        "\n\ndata: [DONE]\n\n",
    );
    let provider = Provider::start(|_| provider::events(stream)).await;
    let server = Setup::on(&provider).serve().await;
    let request = server
        .request(BON, json!({"prompt": "?", "n": 1}))
        .header("accept", "text/event-stream");
    let events = events(request.send().await.unwrap()).await;
    assert_eq!(
        events.iter().map(|(name, _)| name).collect::<Vec<_>>(),
        ["started", "delta", "delta", "candidate", "verdict", "done"]
    );
    let (_, envelope) = &events[5];
    assert_eq!(envelope["output"]["answer"], "50");
    assert_eq!(envelope["usage"]["estimated"], true);
}

#[tokio::test]
async fn leaving_cancels_the_upstream_calls_and_what_they_cost_is_counted() {
    let stalls = Stalls::default();
    let script = stalls.clone();
    let provider = Provider::start(move |_| script.stall()).await;
    let server = Setup::on(&provider).serve().await;
    for accept in ["application/json", "text/event-stream"] {
        let request = server
            .request(BON, json!({"prompt": "?"}))
            .header("accept", accept);
        let caller = tokio::spawn(async move { request.send().await?.text().await });
        until(|| stalls.open() == 3).await;
        caller.abort();
        until(|| stalls.open() == 0).await;
    }
    until(|| server.log().matches("result=\"cancelled\" calls=3").count() == 2).await;
}

#[tokio::test]
async fn a_game_is_played_once_for_an_event_source() {
    let provider =
        Provider::start(|request| completion(["I purr.", "A cat?"][request.index])).await;
    let server = Setup::on(&provider).serve().await;
    let path = "/games/riddle?word=cat&language=en&max_turns=4";
    let events = events(server.get(path).send().await.unwrap()).await;
    assert_eq!(
        events.iter().map(|(name, _)| name).collect::<Vec<_>>(),
        ["started", "turn", "turn", "done"]
    );
    assert_eq!(
        status(server.get(path).header("last-event-id", "4")).await,
        204
    );
    problem(server.get("/games/riddle?language=de"), 422, "language").await;
    assert_eq!(provider.received().len(), 2);
}

#[tokio::test]
async fn a_webhook_gets_the_reply_and_decides() {
    let provider = Provider::start(|request| match &*request.uri {
        "/hook" => {
            Json(json!({"passed": request.body["answer"] == "50", "feedback": "Count again."}))
                .into_response()
        }
        _ => completion(if request.body.to_string().contains("Count again.") {
            "50"
        } else {
            "49"
        }),
    });
    let provider = provider.await;
    let server = Setup::on(&provider)
        .toml(&format!("[webhooks.mine]\nurl = '{}/hook'", provider.url))
        .serve()
        .await;
    let verifiers = json!([{"type": "webhook", "name": "mine"}]);
    let input = json!({"prompt": "?", "reflect": false, "verifiers": verifiers});
    assert_eq!(
        server.invoke("reflexion/reflexion", input).await["output"]["verified"],
        true
    );
    let hooked = &provider.received()[1];
    assert_eq!(
        hooked.body,
        json!({"prompt": "?", "text": "49", "answer": "49"})
    );
    assert_eq!(hooked.headers.get("authorization"), None);
}

#[tokio::test]
async fn samples_vote_on_the_answers_that_a_webhook_gives() {
    let provider = Provider::start(|request| match &*request.uri {
        "/hook" => Json(json!({"passed": true, "answer": [[2.0, "Oslo"]]})).into_response(),
        _ => completion(&format!("SELECT * FROM trips LIMIT {}", request.index + 5)),
    });
    let provider = provider.await;
    let settings = format!("[webhooks.rows]\nurl = '{}/hook'", provider.url);
    let server = Setup::on(&provider).toml(&settings).serve().await;
    let input = json!({"prompt": "?", "verifiers": [{"type": "webhook", "name": "rows"}]});
    assert_eq!(
        server.invoke("bon/best_of_n", input).await["output"]["votes"],
        json!([{"answer": r#"[[2,"Oslo"]]"#, "count": 3}])
    );
}

#[tokio::test]
async fn a_lesson_from_a_recovery_reaches_the_next_run() {
    let provider = Provider::start(|request| match request.body.to_string() {
        _ if request.uri == "/v1/embeddings" => embedding(),
        asked if asked.contains("Add boarders.") => completion("50"),
        asked if asked.contains("Do not try again yet") => completion("Add boarders."),
        _ => completion("26"),
    });
    let server = Setup::on(&provider.await)
        .env("THINKTWICE_EMBEDDING_MODEL", "embedder")
        .serve()
        .await;
    let verifiers = json!([{"type": "answer", "expected": 50}]);
    let input = json!({"prompt": "?", "namespace": "trains", "verifiers": verifiers});
    for calls in [3, 1] {
        let usage = &server.invoke("router/solve", input.clone()).await["usage"];
        assert_eq!(usage["calls"], calls);
        assert_eq!(usage["embedding_tokens"], 3);
    }
}

#[tokio::test]
async fn bodies_are_read_as_shells_send_them_and_mistakes_are_named() {
    let server = Setup::on(&Provider::saying("50").await).serve().await;
    let post = |body: &[u8]| server.post("/invoke/bon/best_of_n").body(body.to_vec());
    assert_eq!(
        status(post(b"\xef\xbb\xbf{\r\n\"prompt\": \"?\"\r\n}\r\n")).await,
        200
    );
    problem(post(b"{\"prompt\":"), 400, "line 1 column 10").await;
    problem(post(b"[]"), 422, "object").await;
    problem(server.post("/invoke/bon/nope"), 404, "bon/best_of_n").await;
    problem(server.get("/invoke/bon/best_of_n"), 405, "GET").await;
    problem(server.get("/plugins/nope"), 404, "router").await;
}

#[tokio::test]
async fn a_provider_s_own_labels_pass_through_the_openai_front_beside_ours() {
    let provider = Provider::saying("It is Ham.").await;
    let server = Setup::on(&provider).serve().await;
    let request = json!({
        "model": "bon",
        "messages": [{"role": "user", "content": "?"}],
        "labels": {"team": "mail"},
        "thinktwice": {"labels": ["ham", "spam"]},
    });
    let reply = server.post("/v1/chat/completions").json(&request).send();
    let reply: serde_json::Value = reply.await.unwrap().json().await.unwrap();
    assert_eq!(reply["thinktwice"]["answer"], "ham");
    assert_eq!(provider.received()[0].body["labels"], request["labels"]);
}

#[tokio::test]
async fn the_openai_front_refuses_a_strategy_s_argument_outside_its_field() {
    let provider = Provider::saying("50").await;
    let server = Setup::on(&provider).serve().await;
    let request =
        json!({"model": "reflexion", "messages": [{"role": "user", "content": "?"}], "k": 1});
    let request = server.post("/v1/chat/completions").json(&request);
    let reply = request.send().await.unwrap().text().await.unwrap();
    assert!(
        reply.contains("k: belongs inside") && provider.received().is_empty(),
        "{reply}"
    );
    assert_eq!(status(server.get("/v1/models/bon@org/model")).await, 200);
}
