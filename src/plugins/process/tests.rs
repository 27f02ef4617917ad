use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::app::App;
use crate::testing::{Line, Rig, Scripted, settings_in};

const RUN: &str = "process/run";

fn ask(id: &str, prompt: &str, next: Value) -> Value {
    json!({"id": id, "call": "bon/best_of_n", "args": {"prompt": prompt, "n": 1}, "next": next})
}

#[tokio::test]
async fn the_example_takes_its_edge_only_when_agreement_is_low_or_null() {
    for (samples, path) in [
        (["50", "50", "50"], json!(["first"])),
        (["48", "49", "50"], json!(["first", "second"])),
        (
            ["Roses are red", "Violets are blue", "Sugar is sweet"],
            json!(["first", "second"]),
        ),
    ] {
        let rig = Rig::new(Scripted::new(move |asked| {
            *samples.get(asked.index).unwrap_or(&"OK")
        }));
        let output = rig
            .output(RUN, rig.app.registry.find(RUN).unwrap().example.clone())
            .await;
        assert_eq!(
            (&output["path"], &output["stop"]),
            (&path, &json!("completed")),
            "{output}"
        );
        assert_eq!(
            output["result"],
            output["steps"][path.as_array().unwrap().last().unwrap().as_str().unwrap()]
        );
    }
}

#[tokio::test]
async fn a_loop_ends_at_the_step_limit_with_an_event_for_each_step() {
    let rig = Rig::new(Scripted::saying(["{{ 1 + 1 }}"]));
    let steps = [ask(
        "again",
        "After {{ steps.again.text if steps.again is defined }}",
        json!([{"to": "again"}]),
    )];
    let events = rig
        .events(RUN, json!({"steps": steps, "max_steps": 3}))
        .await;
    let indexes: Vec<_> = events
        .iter()
        .filter(|(name, _)| *name == "step")
        .map(|(_, data)| &data["index"])
        .collect();
    assert_eq!(json!(indexes), json!([0, 1, 2]));
    assert_eq!(events.last().unwrap().1["output"]["stop"], "exhausted");
    assert!(rig.model.asked()[2].text().contains("After {{ 1 + 1 }}"));
}

#[tokio::test(start_paused = true)]
async fn running_out_returns_what_there_is_and_with_nothing_is_an_error() {
    let rig = Rig::new(Scripted::saying([Line::from("50").after(100)]));
    let steps = json!([
        ask("a", "?", json!([{"to": "b"}])),
        ask("b", "?", json!([]))
    ]);
    for (budget, stop) in [
        (json!({"max_calls": 1}), "budget"),
        (json!({"timeout_ms": 150}), "deadline"),
    ] {
        let output = rig
            .output(
                RUN,
                json!({"steps": steps, "result": "b", "budget": budget}),
            )
            .await;
        assert_eq!(
            json!([output["stop"], output["path"], output["result"]["answer"]]),
            json!([stop, ["a"], "50"])
        );
    }
    let nothing = json!({"process": "solve_and_learn", "input": {"prompt": "?"}, "budget": {"max_total_tokens": 1}});
    assert_eq!(rig.error(RUN, nothing).await.0, "budget_exhausted");
}

#[tokio::test]
async fn a_failing_step_names_itself() {
    let rig = Rig::new(Scripted::saying([Line::refusal("down")]));
    let (code, detail) = rig
        .error(RUN, json!({"steps": [ask("draft", "?", json!([]))]}))
        .await;
    assert!(
        code == "upstream_failed" && detail.starts_with("step `draft`"),
        "{detail}"
    );
}

#[tokio::test]
async fn a_fault_in_a_later_step_is_refused_before_anything_is_spent() {
    let rig = Rig::new(Scripted::saying(["50"]));
    let bon = |args: Value| json!({"id": "b", "call": "bon/best_of_n", "args": args});
    for (second, cause) in [
        (
            json!({"id": "b", "call": "bon/best"}),
            "there are bon/best_of_n",
        ),
        (
            json!({"id": "b", "call": "process/run"}),
            "no function `process/run`",
        ),
        (json!({"id": "b", "call": "memory/add"}), "lesson"),
        (
            ask("b", "?", json!([{"to": "c"}])),
            "no step `c`; there are a, b",
        ),
        (
            ask(
                "b",
                "?",
                json!([{"when": "steps.a.agreement <", "to": "a"}]),
            ),
            "next: when",
        ),
        (ask("b", "{{ steps.c.text }}", json!([])), "no step `c`"),
        (
            ask("b", "{{ steps['a'].txt[1:] }}", json!([])),
            "no output `txt`",
        ),
        (
            ask("b", "{{ input.qestion }}", json!([])),
            "no input `qestion`; there are question",
        ),
        (ask("b", "{{ question }}", json!([])), "no name `question`"),
        (
            ask("b", "{{ input.question | shout }}", json!([])),
            "no filter `shout`",
        ),
        (ask("b", "{% if true %}", json!([])), "unexpected end"),
        (
            bon(json!({"promt": "{{ input.question }}"})),
            "unknown field `promt`",
        ),
        (
            bon(json!({"prompt": "{{ input.question }}", "n": 0})),
            "n: 0",
        ),
        (
            bon(json!({"prompt": "?", "verifiers": [{"type": "regex", "pattern": "("}]})),
            "pattern",
        ),
        (bon(json!({"n": 2})), "`prompt` or `messages`"),
    ] {
        let steps = json!([ask("a", "?", json!([{"to": "b"}])), second]);
        let (code, detail) = rig
            .error(RUN, json!({"steps": steps, "input": {"question": "?"}}))
            .await;
        assert!(
            code == "invalid_input" && detail.contains("step `b`") && detail.contains(cause),
            "{detail}"
        );
    }
    let twins = json!({"steps": [ask("a", "?", json!([])), ask("a", "?", json!([]))]});
    assert!(rig.error(RUN, twins).await.1.contains("two steps"));
    assert!(
        rig.error(RUN, json!({"process": "other"}))
            .await
            .1
            .contains("solve_and_learn")
    );
    assert_eq!(rig.calls(), 0);
}

#[tokio::test]
async fn a_named_process_runs_and_is_checked_at_start_up() {
    let toml = "[[processes.once.steps]]\nid = 'a'\ncall = 'bon/best_of_n'\nargs = { prompt = '{{ input.q }}', n = 1 }";
    let rig = Rig::configured(Scripted::saying(["50"]), toml);
    assert_eq!(
        rig.output(RUN, json!({"process": "once", "input": {"q": "?"}}))
            .await["result"]["answer"],
        "50"
    );

    let home = tempfile::TempDir::new().unwrap();
    let error = App::new(&settings_in(
        &home,
        &format!("{toml}\nnext = [{{ to = 'z' }}]"),
    ))
    .err()
    .unwrap()
    .detail;
    assert!(error.ends_with(
        "thinktwice.toml: processes.once: step `a`: next: to: there is no step `z`; there are a"
    ));
}

#[tokio::test]
async fn a_graph_that_doubles_its_data_is_stopped() {
    let rig = Rig::new(Scripted::saying(["50"]));
    let prompt = "{{ steps.a.question ~ steps.a.question if steps.a is defined else input.seed }}";
    let steps = json!([{"id": "a", "call": "router/choose", "args": {"prompt": prompt}, "next": [{"to": "a"}]}]);
    let (code, detail) = rig
        .error(
            RUN,
            json!({"steps": steps, "input": {"seed": "x".repeat(5 << 20)}}),
        )
        .await;
    assert!(
        code == "invalid_input" && detail.contains("limit"),
        "{detail}"
    );
}

#[tokio::test]
async fn solve_and_the_graph_agree_on_failures_and_escalations() {
    let is_50 = json!([{"type": "answer", "expected": 50}]);
    let reflexion = json!({"prompt": "?", "namespace": "n", "k": 2, "verifiers": is_50});
    let escalating = json!({"prompt": "?", "namespace": "n", "k": 1, "verifiers": is_50, "escalate_to": "strong"});
    let voting =
        json!({"prompt": "?", "namespace": "n", "strategie": "bon", "escalate_to": "strong"});
    for (job, replies, max_calls, path) in [
        (&reflexion, &["26"][..], 99, "plan recall attempt"),
        (&reflexion, &["26"], 1, "plan recall attempt"),
        (
            &escalating,
            &["26", "50"],
            99,
            "plan recall attempt escalate",
        ),
        (
            &escalating,
            &["26", "50"],
            1,
            "plan recall attempt escalate",
        ),
        (&escalating, &["50"], 99, "plan recall attempt"),
        (
            &voting,
            &["1", "2", "3", "4", "50"],
            99,
            "plan recall attempt escalate",
        ),
    ] {
        // The store is down, which costs each of them one warning.
        let file = tempfile::NamedTempFile::new().unwrap();
        let toml = format!(
            "database_url = 'sqlite://{}/under-a-file.db'",
            file.path().display()
        );
        let [solver, walker] =
            [(); 2].map(|()| Rig::configured(Scripted::saying(replies.iter().copied()), &toml));
        let (budget, mut arguments) = (json!({"max_calls": max_calls}), job.clone());
        arguments["budget"] = budget.clone();
        let mut solved = solver.output("router/solve", arguments).await;
        let mut walked = walker
            .output(
                RUN,
                json!({"process": "solve_and_learn", "input": job, "budget": budget}),
            )
            .await;

        assert_eq!(walked["path"], json!(path.split(' ').collect::<Vec<_>>()));
        let warnings = |output: &mut Value| output["warnings"].take().as_array().unwrap().len();
        assert_eq!(
            warnings(&mut walked["result"]),
            warnings(&mut solved),
            "{path}"
        );
        assert_eq!(walked["result"], solved);
        let sent = |rig: &Rig| {
            rig.model
                .asked()
                .iter()
                .map(|asked| (asked.call.model.to_string(), asked.text()))
                .collect::<Vec<_>>()
        };
        assert_eq!(sent(&walker), sent(&solver));
    }
}

#[tokio::test]
async fn the_built_in_keeps_to_the_operator_s_ceiling() {
    let rig = Rig::configured(
        Scripted::new(|asked| Line::from(&*asked.index.to_string())),
        "[limits]\nn = 2",
    );
    let output = rig
        .output(
            RUN,
            json!({"process": "solve_and_learn", "input": {"prompt": "?"}}),
        )
        .await;
    assert_eq!(
        (rig.calls(), &output["steps"]["plan"]["namespace"]),
        (2, &json!("default"))
    );
}

/// The address of a provider whose model is right only once it has been told `lesson`, and which
/// embeds all alike.
async fn teachable_provider(lesson: &'static str) -> String {
    let chat = move |body: String| async move {
        let text = match (body.contains(lesson), body.contains("It is 26.")) {
            (true, _) => "It is 50.",
            (false, true) => lesson,
            (false, false) => "It is 26.",
        };
        Json(
            json!({"choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}]}),
        )
    };
    let embed = || async { Json(json!({"data": [{"index": 0, "embedding": [0.6, 0.8]}]})) };
    let routes = Router::new()
        .route("/chat/completions", post(chat))
        .route("/embeddings", post(embed));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, routes).into_future());
    address
}

#[tokio::test]
async fn solve_and_the_graph_agree_on_a_recovery_and_both_learn_from_it() {
    let address = teachable_provider("Count those who board.").await;
    let toml = format!(
        "model = 'm'\nembedding_model = 'e'\n[providers.mock]\nbase_url = '{address}'\nstream = false"
    );
    let (home, mut rig) = (
        tempfile::TempDir::new().unwrap(),
        Rig::new(Scripted::saying([""])),
    );
    rig.app = App::new(&settings_in(&home, &toml)).unwrap();
    let job = |namespace| json!({"prompt": "?", "namespace": namespace, "verifiers": [{"type": "answer", "expected": 50}]});
    for calls in [3, 1] {
        let solved = rig.invoke("router/solve", job("solver")).await.unwrap();
        let walked = rig
            .invoke(
                RUN,
                json!({"process": "solve_and_learn", "input": job("walker")}),
            )
            .await
            .unwrap();
        assert_eq!(walked["output"]["result"], solved["output"]);
        assert_eq!(
            [&walked["usage"]["calls"], &solved["usage"]["calls"]],
            [calls, calls],
            "{walked}"
        );
    }
}

#[tokio::test]
async fn one_step_s_shortage_and_warnings_do_not_reach_the_next() {
    let rig = Rig::new(Scripted::new(|asked| (49 + asked.index % 2).to_string()));
    let wide = json!({"prompt": "?", "breadth": 4, "branching": 16});
    let steps = json!([
        {"id": "search", "call": "tree/search", "args": wide, "next": [{"to": "vote"}]},
        {"id": "vote", "call": "bon/best_of_n", "args": {"prompt": "?", "n": 12, "early_stop": true}},
    ]);
    let output = rig
        .output(RUN, json!({"steps": steps, "budget": {"max_calls": 30}}))
        .await;
    let Value::Object(steps) = &output["steps"] else {
        panic!("{output}")
    };
    assert_eq!(steps["vote"]["candidates"].as_array().unwrap().len(), 12);
    assert!(steps["vote"]["stop"] == "exhausted" && steps["vote"]["warnings"] == json!([]));
    assert!(
        steps["search"]["stop"] == "budget" && output["warnings"] == steps["search"]["warnings"]
    );
}
