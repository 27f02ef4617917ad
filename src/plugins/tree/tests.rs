use std::collections::HashMap;
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::testing::{Line, Rig, Scripted};

/// The Game of 24 on 4 9 10 13. The step that looks best is a dead end.
fn game_of_24() -> Rig {
    let proposed = Mutex::new(HashMap::<String, usize>::new());
    Rig::new(Scripted::new(move |asked| {
        let request = asked.text();
        let has = |step: &str| request.contains(step);
        if has("SCORE") {
            let scores = [
                ("10 - 4", 10),
                ("13 + 9", 2),
                ("9 + 13", 1),
                ("10 + 4", 9),
                ("13 - 9", 6),
            ];
            return format!(
                "SCORE: {}",
                scores
                    .iter()
                    .find(|(step, _)| has(step))
                    .map_or(0, |(_, score)| *score)
            );
        }
        if has("Now finish") {
            return if has("10 - 4") {
                "(13 - 9) * (10 - 4) = 24"
            } else {
                "10 + 4 + 13 - 9 = 24"
            }
            .into();
        }
        let steps = match () {
            () if has("10 + 4") => ["13 + 9 = 22", "9 + 13 = 22", "13 * 9 = 117"],
            () if has("13 - 9") => ["10 * 4 = 40", "10 - 4 = 6", "10 / 4 = 2.5"],
            () => ["10 + 4 = 14", "13 - 9 = 4", "4 * 9 = 36"],
        };
        let mut proposed = proposed.lock().unwrap();
        steps[*proposed
            .entry(request.clone())
            .and_modify(|count| *count += 1)
            .or_default()
            % 3]
        .into()
    }))
}

fn puzzle(breadth: usize, budget: Value) -> Value {
    let verifiers = json!([{"type": "expression", "equals": 24, "numbers": [4, 9, 10, 13]}]);
    json!({"prompt": "Make 24.", "breadth": breadth, "branching": 3, "depth": 2, "verifiers": verifiers, "budget": budget})
}

#[tokio::test(start_paused = true)]
async fn a_wider_search_succeeds_where_the_greedy_one_fails() {
    assert_eq!(
        game_of_24()
            .output("tree/search", puzzle(1, json!({})))
            .await["verified"],
        false
    );
    let wide = game_of_24()
        .output("tree/search", puzzle(2, json!({})))
        .await;
    assert_eq!(
        (&wide["text"], &wide["stop"]),
        (&json!("(13 - 9) * (10 - 4) = 24"), &json!("verified"))
    );
}

#[tokio::test(start_paused = true)]
async fn a_short_budget_is_kept_for_finishing() {
    let rig = game_of_24();
    let output = rig
        .output("tree/search", puzzle(2, json!({"max_calls": 10})))
        .await;
    assert_eq!(
        (
            &output["stop"],
            output["candidates"].as_array().unwrap().len(),
            rig.calls()
        ),
        (&json!("budget"), 2, 8)
    );
}

#[tokio::test(start_paused = true)]
async fn at_the_deadline_the_best_line_is_returned_without_an_answer() {
    let rig = Rig::new(Scripted::saying([
        Line::from("45 + 12 = 57"),
        Line::from("50").after(9000),
    ]));
    let output = rig
        .output(
            "tree/search",
            json!({"prompt": "?", "branching": 1, "budget": {"timeout_ms": 1000}}),
        )
        .await;
    assert_eq!(
        (&output["text"], &output["answer"], &output["stop"]),
        (&json!("45 + 12 = 57"), &json!(null), &json!("deadline"))
    );
}
