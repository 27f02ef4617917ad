//! More bytes than there is room for, connections that die, and a shutdown under load.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use axum::response::IntoResponse;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::harness::{BON, Setup, events, problem, until};
use crate::provider::{Provider, Stalls, completion};

const SMALL_BUFFERS: &str = "[limits]\nbody_bytes = 1_000_000\nbuffer_bytes = 2_000_000";

#[tokio::test]
async fn a_request_with_no_room_is_refused_unread_and_served_once_there_is() {
    let stalls = Stalls::default();
    let provider = Provider::start({
        let stalls = stalls.clone();
        move |request| match request.index {
            0 => stalls.stall(),
            _ => completion("50"),
        }
    });
    let server = Setup::on(&provider.await).toml(SMALL_BUFFERS).serve().await;
    let large = json!({"prompt": "x".repeat(600_000), "n": 1});
    let first = tokio::spawn(server.request(BON, large.clone()).send());
    until(|| stalls.open() == 1).await;

    let mut client = TcpStream::connect(&server.address).await.unwrap();
    let head = format!("POST /invoke/{BON} HTTP/1.1\r\nContent-Length: 600000\r\n\r\n");
    client.write_all(head.as_bytes()).await.unwrap();
    let mut status_line = [0; 12];
    client.read_exact(&mut status_line).await.unwrap();
    assert_eq!(&status_line, b"HTTP/1.1 503");
    let refused = server.request(BON, large.clone());
    problem(refused, 503, "limits.buffer_bytes").await;
    let unread = server.request(BON, large.clone()).send().await.unwrap();
    assert_eq!(unread.headers()["connection"], "close");
    let served = server.request(BON, json!({"prompt": "?"})).send().await;
    let served = served.unwrap().error_for_status().unwrap();
    assert!(!served.headers().contains_key("connection"));

    first.abort();
    until(|| stalls.open() == 0).await;
    server.invoke(BON, large).await;
}

#[tokio::test]
async fn a_body_of_many_small_values_counts_for_the_memory_that_they_take() {
    let provider = Provider::start(|_| Stalls::default().stall()).await;
    let server = Setup::on(&provider).toml(SMALL_BUFFERS).serve().await;
    let input = json!({"messages": vec![json!({"role": "user", "content": "?"}); 3000], "n": 1});
    let _running = [(); 2].map(|()| tokio::spawn(server.request(BON, input.clone()).send()));
    until(|| provider.received().len() == 2).await;
    problem(server.request(BON, input), 503, "limits.buffer_bytes").await;
}

#[tokio::test]
async fn replies_past_the_budget_of_bytes_are_lost_with_a_warning() {
    let provider = Provider::start(|_| completion(&format!("{}50", " ".repeat(700_000)))).await;
    let server = Setup::on(&provider).toml(SMALL_BUFFERS).serve().await;
    let run = server.invoke(BON, json!({"prompt": "?", "n": 4})).await;
    assert_eq!(run["output"]["candidates"].as_array().unwrap().len(), 2);
    assert!(
        run["output"]["warnings"]
            .to_string()
            .contains("limits.buffer_bytes")
    );
}

#[tokio::test]
async fn a_stream_that_goes_silent_is_tried_again() {
    let provider = Provider::start(|request| match request.index {
        0 => (
            [("content-type", "text/event-stream")],
            Stalls::default().stall(),
        )
            .into_response(),
        1 => Stalls::default().stall_stream(),
        _ => completion("50"),
    });
    let setup =
        Setup::on(&provider.await).toml("[providers.openai]\nsilence_ms = 200\nstream = true");
    let run = setup
        .serve()
        .await
        .invoke(BON, json!({"prompt": "?", "n": 1}))
        .await;
    assert_eq!(
        (&run["output"]["text"], &run["usage"]["calls"]),
        (&json!("50"), &json!(3))
    );
}

/// Passes connections on to `provider`. Once `generation` changes, those that are open are closed
/// as soon as they are used.
async fn load_balancer(provider: &Provider, generation: Arc<AtomicUsize>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    let provider = provider.url.replace("http://", "");
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let upstream = TcpStream::connect(&provider).await.unwrap();
            tokio::spawn(pass_on(client, upstream, generation.clone()));
        }
    });
    url
}

async fn pass_on(mut client: TcpStream, mut upstream: TcpStream, generation: Arc<AtomicUsize>) {
    let opened_in = generation.load(SeqCst);
    let ((mut requests, mut to_client), (mut replies, mut to_upstream)) =
        (client.split(), upstream.split());
    let forward = async {
        let mut buffer = [0; 4096];
        while let Ok(count @ 1..) = requests.read(&mut buffer).await
            && generation.load(SeqCst) == opened_in
        {
            to_upstream.write_all(&buffer[..count]).await.unwrap();
        }
    };
    tokio::select! {
        () = forward => {}
        _ = tokio::io::copy(&mut replies, &mut to_client) => {}
    }
}

#[tokio::test]
async fn connections_that_died_in_a_failover_cost_one_attempt() {
    let provider = Provider::saying("50").await;
    let generation = Arc::<AtomicUsize>::default();
    let url = load_balancer(&provider, generation.clone()).await;
    let server = Setup::on(&provider)
        .env("OPENAI_BASE_URL", &url)
        .serve()
        .await;
    server.invoke(BON, json!({"prompt": "?", "n": 32})).await;
    generation.fetch_add(1, SeqCst);
    for calls in [2, 1, 1] {
        let run = server.invoke(BON, json!({"prompt": "?", "n": 1})).await;
        assert_eq!(run["usage"]["calls"], calls);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn when_the_grace_period_ends_each_caller_gets_its_best_answer_or_a_last_event() {
    let provider = Provider::start(|request| match request.index {
        0 => completion("50"),
        _ => Stalls::default().stall(),
    });
    let provider = provider.await;
    let mut server = Setup::on(&provider)
        .toml("[limits]\nshutdown_grace_ms = 500")
        .serve()
        .await;
    let whole = tokio::spawn(server.request(BON, json!({"prompt": "?", "n": 2})).send());
    until(|| provider.received().len() == 2).await;
    let streamed = server
        .request(BON, json!({"prompt": "?"}))
        .header("accept", "text/event-stream");
    let streamed = streamed.send().await.unwrap();
    server.terminate();

    let run: Value = whole.await.unwrap().unwrap().json().await.unwrap();
    assert_eq!(
        (&run["output"]["answer"], &run["output"]["stop"]),
        (&json!("50"), &json!("deadline"))
    );
    let (name, last) = events(streamed).await.pop().unwrap();
    assert_eq!(
        (&*name, &last["detail"]),
        ("failed", &json!("the server is shutting down"))
    );
    assert!(server.process.wait().await.unwrap().success());
}
