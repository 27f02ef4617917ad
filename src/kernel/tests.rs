use serde_json::{Value, json};

use crate::run::{Caller, Interest};
use crate::testing::{Line, Rig, Scripted};

const BON: &str = "bon/best_of_n";

#[tokio::test(start_paused = true)]
async fn every_example_works_and_its_output_fits_the_published_schema() {
    let rig = Rig::new(Scripted::saying(["The answer is 50."]));
    // The memory functions need an embedder, and have their own tests.
    for entry in rig
        .app
        .registry
        .entries()
        .iter()
        .filter(|entry| !["memory", "process"].contains(&entry.info.plugin.name))
    {
        let output = rig.output(&entry.id, entry.example.clone()).await;
        let validator = jsonschema::validator_for(&entry.output_schema).unwrap();
        validator
            .validate(&output)
            .unwrap_or_else(|error| panic!("{}: {error}", entry.id));
    }
}

#[test]
fn input_schemas_are_inline_single_typed_described_and_accept_their_examples() {
    for entry in Rig::new(Scripted::saying([""])).app.registry.entries() {
        let text = entry.input_schema.to_string();
        assert!(
            !["$ref", "allOf", "x-tag", " @", "\"type\":["]
                .iter()
                .any(|keyword| text.contains(keyword)),
            "{}",
            entry.id
        );
        for (name, property) in entry.input_schema["properties"].as_object().unwrap() {
            assert!(property["description"].is_string(), "{}: {name}", entry.id);
        }
        entry.arguments.check(&mut entry.example.clone()).unwrap();
    }
}

#[tokio::test]
async fn bad_input_names_its_field_and_costs_nothing() {
    let rig = Rig::new(Scripted::saying(["50"]));
    let verifier = |verifier: Value| json!({"prompt": "?", "verifiers": [verifier]});
    for (input, named) in [
        (json!({}), "`prompt` or `messages`"),
        (
            json!({"prompt": "?", "messages": [{"role": "user", "content": "?"}]}),
            "not both",
        ),
        (
            json!({"prompt": "?", "temprature": 1}),
            "unknown field `temprature`",
        ),
        (
            json!({"prompt": "?", "n": 257}),
            "n: 257 is greater than the maximum of 256",
        ),
        (json!({"prompt": "?", "n": "4"}), "n: "),
        (json!({"prompt": "?", "select": "best"}), "\"vote\""),
        (
            json!({"prompt": "?", "budget": {"calls": 1}}),
            "budget: unknown field `calls`",
        ),
        (
            json!({"prompt": "?", "budget": {"max_cost_usd": 1}}),
            "no known price",
        ),
        (
            json!({"prompt": "?", "answer_pattern": "no group"}),
            "answer_pattern: ",
        ),
        (
            json!({"prompt": "?", "extra_body": {"n": 100}}),
            "extra_body: `n`",
        ),
        (
            json!({"messages": [{"role": "robot", "content": "?"}]}),
            "messages[0].role",
        ),
        (
            verifier(json!({"type": "magic"})),
            "verifiers[0].type: must be one of answer, regex",
        ),
        (
            verifier(json!({"type": "regex"})),
            "verifiers[0]: \"pattern\" is a required",
        ),
        (
            verifier(json!({"type": "regex", "pattern": "("})),
            "verifiers[0]: pattern: ",
        ),
        (
            verifier(json!({"type": "answer", "expected": true})),
            "verifiers[0].expected: ",
        ),
        (
            verifier(json!({"type": "answer", "expected": 1e30})),
            "as a string",
        ),
        (
            verifier(json!({"type": "webhook", "name": "http://127.0.0.1"})),
            "there is no webhook",
        ),
    ] {
        let (code, detail) = rig.error(BON, input).await;
        assert!(
            code == "invalid_input" && detail.contains(named),
            "{detail} should hold {named}"
        );
    }
    assert_eq!(rig.calls(), 0);
}

#[tokio::test]
async fn nulls_whole_floats_and_aliases_are_read() {
    let rig = Rig::new(Scripted::saying(["50"]));
    let input = json!({"prompt": "?", "strategie": "bon", "n": 2.0, "model": null, "budget": {"max_calls": null}});
    assert_eq!(
        rig.invoke("routeur/resoudre", input).await.unwrap()["usage"]["calls"],
        2
    );
}

#[tokio::test]
async fn the_operator_s_ceilings_are_published_and_enforced() {
    let rig = Rig::configured(
        Scripted::saying(["50"]),
        "[limits]\nn = 5\n[budget]\nmax_calls = 2",
    );
    assert_eq!(
        rig.app.registry.find(BON).unwrap().input_schema["properties"]["n"]["maximum"],
        5
    );
    assert_eq!(
        rig.error(BON, json!({"prompt": "?", "n": 6})).await.0,
        "invalid_input"
    );
    let output = rig
        .output(
            BON,
            json!({"prompt": "?", "n": 5, "budget": {"max_calls": 100}}),
        )
        .await;
    assert_eq!((&output["stop"], rig.calls()), (&json!("budget"), 2));
}

#[tokio::test]
async fn a_full_server_refuses_until_a_run_is_dropped() {
    let rig = Rig::configured(Scripted::saying(["50"]), "[limits]\nmax_runs = 1");
    let held = rig
        .app
        .admission
        .admit(
            Caller::Operator,
            rig.app.registry.find(BON).unwrap(),
            json!({"prompt": "?"}),
        )
        .unwrap();
    assert_eq!(rig.error(BON, json!({"prompt": "?"})).await.0, "overloaded");
    drop(held);
    assert_eq!(
        rig.output(BON, json!({"prompt": "?"})).await["answer"],
        "50"
    );
}

#[tokio::test(start_paused = true)]
async fn a_stream_starts_once_and_ends_once_and_bad_input_never_opens_one() {
    let rig = Rig::new(Scripted::saying([
        Line::from("50"),
        Line::from("50"),
        Line::refusal("no"),
    ]));
    let names = async |input| {
        rig.events("router/solve", input)
            .await
            .into_iter()
            .map(|(name, _)| name)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        names(json!({"prompt": "?", "n": 2})).await,
        ["started", "candidate", "candidate", "verdict", "done"]
    );
    assert_eq!(
        names(json!({"prompt": "?", "n": 2})).await,
        ["started", "failed"]
    );

    let input = json!({"prompt": "?", "verifiers": [{"type": "regex", "pattern": "("}]});
    assert!(
        rig.app
            .admission
            .admit(Caller::Operator, rig.app.registry.find(BON).unwrap(), input)
            .unwrap()
            .stream(Interest::Deltas)
            .await
            .is_err()
    );
}

#[tokio::test(start_paused = true)]
async fn defaults_keep_to_the_ceilings_which_bind_no_other_argument() {
    let never = json!([{"type": "answer", "expected": 0}]);
    for (function, input, calls) in [
        (BON, json!({"prompt": "?"}), 2),
        (
            "reflexion/reflexion",
            json!({"prompt": "?", "verifiers": never}),
            1,
        ),
        (
            "router/solve",
            json!({"prompt": "?", "verifiers": never}),
            1,
        ),
        (
            "router/solve",
            json!({"prompt": "?", "strategy": "refine"}),
            1,
        ),
        ("router/solve", json!({"prompt": "?", "strategy": "bon"}), 2),
    ] {
        let rig = Rig::configured(Scripted::saying(["50"]), "[limits]\nn = 2\nk = 1");
        let output = rig.output(function, input).await;
        assert_eq!(
            (rig.calls(), &output["warnings"]),
            (calls, &json!([])),
            "{function}"
        );
    }
    let rig = Rig::configured(Scripted::saying(["50"]), "[limits]\nk = 1\nverifiers = 2");
    let schema = |function| &rig.app.registry.find(function).unwrap().input_schema["properties"];
    assert_eq!(schema("memory/recall")["k"]["maximum"], 32);
    assert_eq!(schema("router/solve")["k"]["maximum"], 1);
    for function in [BON, "verify/check", "router/solve", "router/agent"] {
        assert_eq!(schema(function)["verifiers"]["maxItems"], 2, "{function}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_that_fails_for_want_of_budget_says_that_the_server_lowered_it() {
    let rig = Rig::configured(Scripted::saying(["50"]), "[budget]\nmax_total_tokens = 1");
    let input = json!({"prompt": "?", "budget": {"max_total_tokens": 5000}});
    let (code, detail) = rig.error(BON, input).await;
    assert_eq!(code, "budget_exhausted");
    assert!(detail.contains("lowered from 5000 to 1"), "{detail}");
}
