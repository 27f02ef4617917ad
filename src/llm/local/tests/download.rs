//! Downloads from a mock hub, which redirects to a mock storage host as the real one does.

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::response::{Builder, Response};
use futures_util::{StreamExt, stream};
use sha2::{Digest, Sha256};

use super::super::error::Fallible;
use super::super::hub::STALL_TIMEOUT;
use super::super::loader::Progress;
use super::super::repository::Repository;
use super::super::{DEFAULT_CHAT_MODEL, FORMER_CHAT_MODEL, Hub, default_chat_model};
use super::tiny::Tiny;
use super::{ask, assert_says, chat_model, hub, offline};
use crate::hashing::hex;

const WEIGHTS: &str = "model.safetensors";

#[derive(Clone, Copy)]
enum Fault {
    CutAfter(usize),
    StallAfter(usize),
    Corrupt,
    IgnoreRange,
}

#[derive(Default)]
struct Log {
    /// One is used up by each download.
    faults: Vec<Fault>,
    /// How many more requests the hub answers with a rate limit.
    rate_limits: usize,
    hub_tokens: Vec<Option<String>>,
    storage_saw_token: bool,
    offsets: Vec<usize>,
}

struct Mock {
    tiny: Tiny,
    hub: Hub,
    log: Arc<Mutex<Log>>,
}

async fn serve(
    answer: impl Fn(Request) -> Response<Body> + Clone + Send + Sync + 'static,
) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let router = Router::new().fallback(move |request| std::future::ready(answer(request)));
    tokio::spawn(async move { axum::serve(listener, router).await });
    url
}

fn header(request: &Request, name: &str) -> Option<String> {
    request
        .headers()
        .get(name)
        .map(|value| value.to_str().unwrap().to_owned())
}

fn send_file(mut bytes: Vec<u8>, request: &Request, log: &mut Log) -> Response<Body> {
    let mut offset =
        header(request, "range").map_or(0, |range| range[6..range.len() - 1].parse().unwrap());
    log.storage_saw_token |= header(request, "authorization").is_some();
    log.offsets.push(offset);
    let fault = (!log.faults.is_empty()).then(|| log.faults.remove(0));
    let size = bytes.len();
    match fault {
        Some(Fault::CutAfter(count) | Fault::StallAfter(count)) => bytes.truncate(offset + count),
        Some(Fault::Corrupt) => bytes[size - 1] ^= 1,
        Some(Fault::IgnoreRange) => offset = 0,
        None => {}
    }
    let stall = stream::pending().take(usize::from(matches!(fault, Some(Fault::StallAfter(_)))));
    let body = stream::iter([std::io::Result::Ok(bytes.split_off(offset))]).chain(stall);
    let reply = Builder::new().status(if offset > 0 { 206 } else { 200 });
    reply.body(Body::from_stream(body)).unwrap()
}

impl Mock {
    async fn start(faults: &[Fault]) -> Self {
        let tiny = Tiny::new("llama");
        let log = Arc::new(Mutex::new(Log {
            faults: faults.to_vec(),
            ..Log::default()
        }));
        let (folder, shared) = (tiny.folder(), log.clone());
        let storage = serve(move |request| {
            let bytes = fs::read(folder.join(&request.uri().path()[1..])).unwrap();
            send_file(bytes, &request, &mut shared.lock().unwrap())
        })
        .await;
        let (folder, shared) = (tiny.folder(), log.clone());
        let endpoint = serve(move |request| {
            let mut log = shared.lock().unwrap();
            let token = header(&request, "authorization");
            log.hub_tokens.push(token.clone());
            let parts: Vec<_> = request.uri().path().split('/').collect();
            let reply = Builder::new().header("x-repo-commit", "c0ffee");
            let reply = match (parts[2], fs::read(folder.join(parts[5]))) {
                _ if log.rate_limits > 0 => {
                    log.rate_limits -= 1;
                    reply
                        .status(429)
                        .header("ratelimit", r#""resolvers";r=0;t=0"#)
                }
                _ if token.as_deref() == Some("Bearer hf_expired") => reply.status(401),
                ("gated", _) => reply.status(403).header("x-error-code", "GatedRepo"),
                ("tiny", Err(_)) => reply.status(404).header("x-error-code", "EntryNotFound"),
                ("tiny", Ok(bytes)) => reply
                    .status(302)
                    .header("location", format!("{storage}/{}", parts[5]))
                    .header("x-linked-size", bytes.len())
                    .header(
                        "x-linked-etag",
                        format!("\"{}\"", hex(&Sha256::digest(&bytes))),
                    ),
                _ => reply.status(401).header("x-error-code", "RepoNotFound"),
            };
            reply.body(Body::empty()).unwrap()
        })
        .await;
        Self {
            hub: Hub {
                token: Some("hf_secret".into()),
                ..hub(&endpoint, &tiny.cache())
            },
            tiny,
            log,
        }
    }

    async fn fetch(&self) -> Fallible<PathBuf> {
        let repository = Repository::new(self.hub.clone(), "test/tiny", Progress::default());
        Ok(repository.fetch(WEIGHTS).await?.unwrap())
    }

    async fn assert_fetches_from(&self, offsets: &[usize]) {
        let fetched = fs::read(self.fetch().await.unwrap()).unwrap();
        assert!(fetched == fs::read(self.tiny.folder().join(WEIGHTS)).unwrap());
        assert_eq!(self.log.lock().unwrap().offsets, offsets);
    }

    fn blobs(&self) -> Vec<PathBuf> {
        let blobs = fs::read_dir(self.tiny.cache().join("models--test--tiny/blobs"))
            .into_iter()
            .flatten();
        blobs.map(|entry| entry.unwrap().path()).collect()
    }
}

#[tokio::test]
async fn a_sharded_model_is_fetched_into_the_hubs_layout_and_then_needs_no_network() {
    let mock = Mock::start(&[]).await;
    mock.tiny.shard();
    let model = |hub| chat_model(hub, "test/tiny");
    assert_says(
        model(offline(&mock.tiny.cache())).ready().await,
        "HF_HUB_OFFLINE",
    );
    model(mock.hub.clone())
        .generate(ask("Hi", 1))
        .await
        .unwrap();

    let folder = mock.tiny.cache().join("models--test--tiny");
    assert_eq!(
        fs::read_to_string(folder.join("refs/main")).unwrap(),
        "c0ffee"
    );
    assert!(folder.join("snapshots/c0ffee/b.safetensors").is_file());
    let log = std::mem::take(&mut *mock.log.lock().unwrap());
    assert!(
        log.hub_tokens
            .iter()
            .all(|token| token.as_deref() == Some("Bearer hf_secret"))
    );
    assert!(!log.storage_saw_token);

    model(mock.hub.clone()).ready().await.unwrap();
    assert!(mock.log.lock().unwrap().hub_tokens.is_empty());
}

#[tokio::test]
async fn a_cut_download_resumes_or_starts_over_if_the_host_ignores_ranges() {
    let mock = Mock::start(&[
        Fault::CutAfter(1000),
        Fault::CutAfter(500),
        Fault::IgnoreRange,
    ])
    .await;
    mock.assert_fetches_from(&[0, 1000, 1500]).await;
}

#[tokio::test]
async fn a_download_that_gives_up_leaves_a_part_that_the_next_one_resumes() {
    let mock = Mock::start(&[1000, 0, 0, 0].map(Fault::CutAfter)).await;
    let error = mock.fetch().await.unwrap_err().to_string();
    assert!(error.contains("the next try resumes it"));
    assert_eq!(
        mock.blobs()
            .iter()
            .map(|path| path.extension().unwrap())
            .collect::<Vec<_>>(),
        ["incomplete"]
    );
    mock.assert_fetches_from(&[0, 1000, 1000, 1000, 1000]).await;
}

#[tokio::test]
async fn a_stalled_download_times_out_and_resumes() {
    let mock = Mock::start(&[Fault::StallAfter(1000)]).await;
    let skip_the_wait = async {
        while !mock
            .blobs()
            .iter()
            .any(|path| path.metadata().unwrap().len() == 1000)
        {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        tokio::time::pause();
        tokio::time::advance(STALL_TIMEOUT).await;
        tokio::time::resume();
    };
    tokio::join!(mock.assert_fetches_from(&[0, 1000]), skip_the_wait);
}

#[tokio::test]
async fn a_file_with_the_wrong_hash_is_discarded() {
    let mock = Mock::start(&[Fault::Corrupt]).await;
    let error = mock.fetch().await.unwrap_err().to_string();
    assert!(error.contains("does not match"));
    assert!(mock.blobs().is_empty());
    mock.assert_fetches_from(&[0, 0]).await;
}

#[tokio::test]
async fn two_downloaders_of_one_file_fetch_it_once() {
    let mock = Mock::start(&[]).await;
    tokio::join!(
        mock.assert_fetches_from(&[0]),
        mock.assert_fetches_from(&[0])
    );
}

#[tokio::test]
async fn a_gated_or_missing_model_names_the_cure() {
    let mock = Mock::start(&[]).await;
    assert_says(
        chat_model(mock.hub.clone(), "test/gated").ready().await,
        "accept its terms",
    );
    assert_says(
        chat_model(mock.hub.clone(), "test/typo").ready().await,
        "no such model",
    );
}

#[tokio::test]
async fn a_rate_limit_is_waited_out_but_not_for_ever() {
    let mock = Mock::start(&[]).await;
    mock.log.lock().unwrap().rate_limits = 9;
    assert!(mock.fetch().await.unwrap_err().to_string().contains("429"));
    assert_eq!(mock.log.lock().unwrap().rate_limits, 3);
    mock.assert_fetches_from(&[0]).await;
}

#[tokio::test]
async fn an_expired_token_does_not_bar_a_public_model() {
    let mut mock = Mock::start(&[]).await;
    mock.hub.token = Some("hf_expired".into());
    mock.assert_fetches_from(&[0]).await;
}

#[test]
fn a_cache_with_only_the_former_default_keeps_it_until_the_new_one_is_whole() {
    let cache = tempfile::tempdir().unwrap();
    let add = |model: &str, file: &str, text: &str| {
        let folder = cache
            .path()
            .join(format!("models--{}", model.replace('/', "--")));
        for (path, text) in [
            ("refs/main", "c0ffee"),
            (&format!("snapshots/c0ffee/{file}"), text),
        ] {
            fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
            fs::write(folder.join(path), text).unwrap();
        }
        default_chat_model(&offline(cache.path()))
    };
    let index = r#"{"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}}"#;
    assert_eq!(
        add(FORMER_CHAT_MODEL, "config.json", "{}"),
        DEFAULT_CHAT_MODEL
    );
    assert_eq!(add(FORMER_CHAT_MODEL, WEIGHTS, ""), FORMER_CHAT_MODEL);
    assert_eq!(
        add(DEFAULT_CHAT_MODEL, "model.safetensors.index.json", index),
        FORMER_CHAT_MODEL
    );
    assert_eq!(
        add(DEFAULT_CHAT_MODEL, "1.safetensors", ""),
        FORMER_CHAT_MODEL
    );
    assert_eq!(
        add(DEFAULT_CHAT_MODEL, "2.safetensors", ""),
        DEFAULT_CHAT_MODEL
    );
}
