//! Named keys and stored runs, on two replicas that share a database of each kind.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use futures_util::future::join_all;
use reqwest::RequestBuilder;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, SqliteConnection};
use tempfile::TempDir;
use tokio::sync::RwLock;

use crate::harness::{BON, Server, Setup, events, problem, status, until};
use crate::provider::{Provider, Stalls, completion, embedding, refusal};

/// Held for writing by the test that restarts PostgreSQL.
static POSTGRES: RwLock<()> = RwLock::const_new(());

const SETTINGS: &str = r#"
embedding_model = "embedder"
[keys.support]
key = "support"
monthly_calls = 200
models = ["mock", "stalls", "fails"]
[keys.sales]
key_env = "SALES_KEY"
monthly_usd = 5
[keys.operator]
key_sha256 = "06e55b633481f7bb072957eabcf110c972e86691c3cfedabe088024bffe42f23"
admin = true
[models.mock]
price = { input = 100, output = 100 }
"#;

struct Team {
    provider: Provider,
    stalls: Stalls,
    database_url: String,
}

impl Team {
    async fn on(database_url: String) -> Self {
        let stalls = Stalls::default();
        let provider = Provider::start({
            let stalls = stalls.clone();
            move |request| match request.body["model"].as_str() {
                Some("stalls") => stalls.stall(),
                Some("fails") => refusal(400, "no"),
                Some("embedder") => embedding(),
                _ => completion("50"),
            }
        });
        Self {
            provider: provider.await,
            stalls,
            database_url,
        }
    }

    /// `more` goes at the end of the settings.
    async fn replica(&self, more: &str) -> Server {
        let setup = Setup::on(&self.provider).toml(&format!("{SETTINGS}{more}"));
        let setup = setup.env("THINKTWICE_DATABASE_URL", &self.database_url);
        let setup = setup.env("THINKTWICE_API_KEYS", "shared");
        setup.env("SALES_KEY", "sales").serve().await
    }

    fn calls(&self) -> usize {
        self.provider.received().len()
    }
}

fn postgres(verb: &str) -> String {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/.ci/postgres");
    let output = Command::new(script).arg(verb).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().into()
}

async fn new_database(name: &str) -> String {
    postgres("start");
    let url = postgres("url");
    let mut admin = PgConnection::connect(&url).await.unwrap();
    for sql in [
        "DROP DATABASE IF EXISTS NAME WITH (FORCE)",
        "CREATE DATABASE NAME",
    ] {
        let sql = AssertSqlSafe(sql.replace("NAME", name));
        admin.execute(sql).await.unwrap();
    }
    format!("{}{name}", url.trim_end_matches("postgres"))
}

macro_rules! on_both_databases {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            use super::*;

            #[tokio::test]
            async fn sqlite() {
                let folder = TempDir::new().unwrap();
                let url = format!("sqlite://{}/store.db", folder.path().display());
                $name(Team::on(url).await).await;
            }

            #[tokio::test]
            #[ignore = "needs PostgreSQL"]
            async fn postgres() {
                let _running = POSTGRES.read().await;
                $name(Team::on(new_database(stringify!($name)).await).await).await;
            }
        }
    )*};
}

on_both_databases!(
    a_quota_holds_across_replicas_and_restarts,
    a_key_keeps_to_its_models_lessons_and_figures,
    a_background_run_is_its_owner_s_on_any_replica,
    a_repeat_gets_the_same_reply_for_free,
    background_runs_drain_at_shutdown,
    the_operator_can_keep_every_run,
);

fn ask(server: &Server, key: &str, mut input: Value) -> RequestBuilder {
    input["prompt"] = "?".into();
    server.request(BON, input).bearer_auth(key)
}

async fn body(request: RequestBuilder) -> Value {
    request.send().await.unwrap().json().await.unwrap()
}

async fn get(server: &Server, key: &str, path: &str) -> Value {
    body(server.get(path).bearer_auth(key)).await
}

/// Gives the run's path.
async fn in_background(request: RequestBuilder) -> String {
    let response = request.header("prefer", "wait=1, Respond-Async").send();
    let response = response.await.unwrap();
    assert_eq!(response.status(), 202);
    response.headers()["location"].to_str().unwrap().into()
}

async fn ended(server: &Server, key: &str, path: &str) -> Value {
    for _ in 0..600 {
        let run = get(server, key, path).await;
        if run["status"] == "done" || run["status"] == "failed" {
            return run;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    panic!("{path} never ended");
}

async fn stop(mut server: Server) {
    server.terminate();
    assert!(server.process.wait().await.unwrap().success());
}

async fn ask_until_refused(server: &Server) {
    while status(ask(server, "support", json!({"n": 3}))).await != 429 {}
}

async fn a_quota_holds_across_replicas_and_restarts(team: Team) {
    let first = team.replica("").await;
    assert_eq!(status(ask(&first, "support", json!({}))).await, 200);
    stop(first).await;
    let replicas = [team.replica("").await, team.replica("").await];
    join_all(replicas.iter().cycle().take(6).map(ask_until_refused)).await;
    assert_eq!(team.calls(), 200);
    join_all(replicas.map(stop)).await;

    let server = team.replica("").await;
    let chat = json!({"model": "mock", "input": "?", "stream": true});
    let refused = body(
        server
            .post("/v1/responses")
            .json(&chat)
            .bearer_auth("support"),
    )
    .await;
    assert_eq!(refused["error"]["code"], "quota_exceeded");
    let request = ask(&server, "support", json!({})).header("prefer", "respond-async");
    problem(request, 429, "monthly_calls of 200").await;
    let own = &get(&server, "support", "/usage").await["keys"][0];
    let figures = ["calls", "prompt_tokens", "cost_usd", "reserved_calls"].map(|name| &own[name]);
    assert_eq!(json!(figures), json!([200, 2000, 0.3, 0]));
}

async fn a_key_keeps_to_its_models_lessons_and_figures(team: Team) {
    let server = team.replica("").await;
    let invoke = |key, function, input| server.request(function, input).bearer_auth(key);
    let stages = json!({"prompt": "?", "stages": [{"model": "mock"}, {"model": "dear"}]});
    for request in [
        ask(&server, "support", json!({"judge_model": "dear"})),
        invoke("support", "router/cascade", stages),
        invoke(
            "support",
            "router/solve",
            json!({"prompt": "?", "escalate_to": "dear"}),
        ),
    ] {
        problem(request, 403, "`dear`").await;
    }
    problem(
        ask(&server, "sales", json!({"model": "dear"})),
        422,
        "no known price",
    )
    .await;
    let embed = server.post("/v1/embeddings").bearer_auth("sales");
    let refused = body(embed.json(&json!({"model": "embedder", "input": "?"}))).await;
    assert!(refused.to_string().contains("no known price"), "{refused}");
    assert_eq!(team.calls(), 0);

    body(invoke(
        "sales",
        "memory/add",
        json!({"lesson": "Discounts end."}),
    ))
    .await;
    for (key, found) in [("sales", 1), ("support", 0), ("operator", 0), ("shared", 0)] {
        let recalled = body(invoke(key, "memory/recall", json!({"query": "?"}))).await;
        assert_eq!(
            recalled["output"]["lessons"].as_array().unwrap().len(),
            found
        );
    }
    let process = json!({"process": "solve_and_learn", "input": {"prompt": "?"}});
    assert_eq!(status(invoke("support", "process/run", process)).await, 200);
    assert!(server.log().contains("key:support"));

    for (key, sees_sales, keys) in [
        ("support", false, 1),
        ("operator", true, 3),
        ("shared", true, 0),
    ] {
        let usage = get(&server, key, "/usage").await;
        assert_eq!(usage["keys"].as_array().unwrap().len(), keys);
        let metrics = server.get("/metrics").bearer_auth(key).send();
        let metrics = metrics.await.unwrap().text().await.unwrap();
        assert!(metrics.contains("key=\"support\""));
        assert_eq!(metrics.contains("key=\"sales\""), sees_sales);
    }
}

async fn a_background_run_is_its_owner_s_on_any_replica(team: Team) {
    let (here, there) = (team.replica("").await, team.replica("").await);
    let done = in_background(ask(&here, "support", json!({}))).await;
    let run = ended(&there, "support", &done).await;
    assert_eq!(
        (&run["result"]["output"]["answer"], &run["usage"]["calls"]),
        (&json!("50"), &json!(3))
    );
    let stalled = in_background(ask(&here, "support", json!({"model": "stalls"}))).await;
    until(|| team.stalls.open() == 3).await;
    assert_eq!(status(ask(&here, "support", json!({}))).await, 200);

    let first = get(&there, "support", "/runs?limit=1").await;
    let next = format!("/runs?limit=1&cursor={}", first["next"].as_str().unwrap());
    let second = get(&there, "support", &next).await;
    assert_eq!(first["runs"][0]["status"], "running");
    assert_eq!(
        (&second["runs"][0]["run_id"], &second["next"]),
        (&run["run_id"], &Value::Null)
    );
    for key in ["sales", "operator", "shared"] {
        assert_eq!(status(there.get(&done).bearer_auth(key)).await, 404);
        assert_eq!(status(there.delete(&stalled).bearer_auth(key)).await, 404);
        assert_eq!(get(&there, key, "/runs").await["runs"], json!([]));
    }
    assert_eq!(
        status(there.delete(&stalled).bearer_auth("support")).await,
        204
    );
    until(|| team.stalls.open() == 0).await;
    assert_eq!(status(here.get(&stalled).bearer_auth("support")).await, 404);
}

async fn a_repeat_gets_the_same_reply_for_free(team: Team) {
    let replicas = [team.replica("").await, team.replica("").await];
    let keyed = |request: RequestBuilder, key| request.header("idempotency-key", key);
    let at_once = replicas.iter().cycle().take(6);
    let at_once = at_once.map(|server| body(keyed(ask(server, "support", json!({})), "a")));
    let replies = join_all(at_once).await;
    assert!(replies.iter().all(|reply| *reply == replies[0]) && team.calls() == 3);
    let streamed =
        keyed(ask(&replicas[0], "support", json!({})), "a").header("accept", "text/event-stream");
    assert_eq!(
        events(streamed.send().await.unwrap()).await[1].1,
        replies[0]
    );
    problem(
        keyed(ask(&replicas[1], "support", json!({"n": 2})), "a"),
        422,
        "another request",
    )
    .await;

    for (path, model) in [
        ("/v1/responses", "mock"),
        ("/v1/responses", "bon"),
        ("/v1/embeddings", "embedder"),
    ] {
        let input = json!({"model": model, "input": "?"});
        let send = |server: &Server| {
            body(keyed(server.post(path).json(&input), model).bearer_auth("shared"))
        };
        let (first, calls) = (send(&replicas[0]).await, team.calls());
        assert!(first["usage"].is_object());
        assert_eq!((send(&replicas[1]).await, team.calls()), (first, calls));
    }

    let failing = keyed(ask(&replicas[0], "support", json!({"model": "fails"})), "b");
    assert_eq!(status(failing).await, 502);
    assert_eq!(
        status(keyed(ask(&replicas[1], "support", json!({})), "b")).await,
        200
    );
}

async fn background_runs_drain_at_shutdown(team: Team) {
    let leaving = team
        .replica("[limits]\nshutdown_grace_ms = 100\nmax_runs = 1")
        .await;
    let input = json!({"models": ["mock", "stalls"]});
    let path = in_background(ask(&leaving, "support", input)).await;
    until(|| team.stalls.open() == 1).await;
    problem(ask(&leaving, "support", json!({})), 503, "in use").await;
    stop(leaving).await;
    let run = get(&team.replica("").await, "support", &path).await;
    let output = &run["result"]["output"];
    assert_eq!([&output["answer"], &output["stop"]], ["50", "deadline"]);
}

async fn the_operator_can_keep_every_run(team: Team) {
    let server = team.replica("[runs]\nkeep = 'all'").await;
    let reply = body(ask(&server, "shared", json!({}))).await;
    let path = format!("/runs/{}", reply["run_id"].as_str().unwrap());
    assert_eq!(ended(&server, "shared", &path).await["result"], reply);

    let leaving = tokio::spawn(ask(&server, "shared", json!({"model": "stalls"})).send());
    until(|| team.stalls.open() == 3).await;
    leaving.abort();
    until(|| team.stalls.open() == 0).await;
    let mut newest = reply;
    while newest["problem"].is_null() {
        newest = get(&server, "shared", "/runs").await["runs"][0].take();
    }
    assert_eq!(newest["problem"]["code"], "interrupted");
}

/// A server, and a connection that has locked its SQLite file against writers.
async fn with_a_locked_store(folder: &TempDir) -> (Team, Server, SqliteConnection) {
    let team = Team::on(format!("sqlite://{}/store.db", folder.path().display())).await;
    let server = team.replica("").await;
    get(&server, "shared", "/runs").await;
    let mut store = SqliteConnection::connect(&team.database_url).await.unwrap();
    store.execute("BEGIN IMMEDIATE").await.unwrap();
    (team, server, store)
}

#[tokio::test]
async fn a_run_goes_on_if_its_caller_leaves_while_it_is_being_stored() {
    let folder = TempDir::new().unwrap();
    let (team, server, mut store) = with_a_locked_store(&folder).await;
    let request = || ask(&server, "shared", json!({"n": 1})).header("idempotency-key", "a");
    let impatient = request().timeout(Duration::from_secs(1));
    assert!(impatient.send().await.is_err());
    store.execute("COMMIT").await.unwrap();
    until(|| team.calls() == 1).await;
    assert_eq!((status(request()).await, team.calls()), (200, 1));
}

#[tokio::test]
async fn a_silent_replica_s_run_is_ended_only_if_it_stays_silent() {
    let folder = TempDir::new().unwrap();
    let (team, other, mut store) = with_a_locked_store(&folder).await;
    store.execute("COMMIT").await.unwrap();
    let mut owner = team.replica("").await;
    let path = in_background(ask(&owner, "shared", json!({"model": "stalls"}))).await;
    // As the store would be after a minute's outage.
    let outage = "UPDATE thinktwice_runs SET created_at = created_at - 60000;
                  UPDATE thinktwice_replicas SET seen_at = seen_at - 60000";
    store.execute(outage).await.unwrap();
    assert_eq!(get(&other, "shared", &path).await["status"], "running");
    owner.process.kill().await.unwrap();
    store.execute(outage).await.unwrap();
    let run = get(&other, "shared", &path).await;
    assert_eq!(run["problem"]["code"], "interrupted");
}

#[tokio::test]
async fn with_the_database_down_only_those_who_need_it_are_refused() {
    let folder = TempDir::new().unwrap();
    let team = Team::on(format!("sqlite://{}", folder.path().display())).await;
    let server = team.replica("[runs]\nkeep = 'all'").await;
    problem(ask(&server, "support", json!({})), 503, "quota").await;
    let keyed = ask(&server, "shared", json!({})).header("idempotency-key", "a");
    problem(keyed, 503, "store").await;
    for key in ["operator", "shared"] {
        assert_eq!(status(ask(&server, key, json!({}))).await, 200);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_restart_of_postgres_in_mid_load_loses_nothing_and_overspends_nothing() {
    let _alone = POSTGRES.write().await;
    let team = Team::on(new_database("restarted_in_load").await).await;
    let replicas = [team.replica("").await, team.replica("").await];
    let lasting = json!({"models": ["mock", "stalls"], "budget": {"timeout_ms": 2000}});
    let path = in_background(ask(&replicas[0], "operator", lasting)).await;
    let is_back = AtomicBool::new(false);
    // Each caller repeats its request until it is answered, as a careful client would.
    let caller = async |number: usize| {
        for order in 0.. {
            let key = format!("{number}-{order}");
            let mut answer = 503;
            while answer == 503 {
                let request = ask(&replicas[(number + order) % 2], "support", json!({"n": 1}));
                answer = status(request.header("idempotency-key", &key)).await;
            }
            if answer == 429 {
                return order;
            }
            assert_eq!(answer, 200);
            if !is_back.load(SeqCst) {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        }
        unreachable!()
    };
    let restart = async {
        until(|| team.calls() > 30).await;
        for (verb, pause) in [("stop", 4), ("start", 0)] {
            tokio::task::spawn_blocking(|| postgres(verb))
                .await
                .unwrap();
            tokio::time::sleep(Duration::from_secs(pause)).await;
        }
        is_back.store(true, SeqCst);
    };
    let (answered, ()) = tokio::join!(join_all((0..4).map(caller)), restart);
    assert_eq!((answered.iter().sum::<usize>(), team.calls()), (200, 202));
    assert_eq!(
        ended(&replicas[1], "operator", &path).await["status"],
        "done"
    );
    join_all(replicas.map(stop)).await;
    let usage = get(&team.replica("").await, "support", "/usage").await;
    assert_eq!(usage["keys"][0]["calls"], 200);
}
