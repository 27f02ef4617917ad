use serde_json::{Value, json};

use crate::testing::{Line, Rig, Scripted};

const REFLEXION: &str = "reflexion/reflexion";
const REFINE: &str = "reflexion/refine";

fn expecting(answer: u32) -> Value {
    json!({"prompt": "How many?", "verifiers": [{"type": "answer", "expected": answer}]})
}

#[tokio::test(start_paused = true)]
async fn reflexion_remembers_every_failure_and_stops_at_the_first_pass() {
    let rig = Rig::new(Scripted::saying([
        "26",
        "Add boarders.",
        "64",
        "Subtract leavers.",
        "731904",
    ]));
    let output = rig.output(REFLEXION, expecting(731904)).await;
    assert_eq!(
        (&output["stop"], &output["lesson"], rig.calls()),
        (&json!("verified"), &json!("Subtract leavers."), 5)
    );
    let asked = rig.model.asked();
    assert_eq!(asked[0].text(), "user: How many?\n");
    assert!(
        ["26", "Add boarders.", "64", "Subtract leavers."]
            .iter()
            .all(|learnt| asked[4].text().contains(learnt))
    );
    assert!(asked.iter().all(|asked| !asked.text().contains("731904")));
}

#[tokio::test(start_paused = true)]
async fn reflexion_does_not_reflect_on_its_last_attempt_and_a_failure_has_no_lesson() {
    let rig = Rig::new(Scripted::saying(["49"]));
    let output = rig.output(REFLEXION, expecting(50)).await;
    assert_eq!(
        (&output["stop"], &output["lesson"], rig.calls()),
        (&json!("exhausted"), &json!(null), 5)
    );
}

#[tokio::test(start_paused = true)]
async fn reflexion_keeps_its_attempt_when_the_budget_or_the_provider_gives_out() {
    let mut input = expecting(50);
    input["budget"] = json!({"max_calls": 2});
    assert_eq!(
        Rig::new(Scripted::saying(["49"]))
            .output(REFLEXION, input)
            .await["stop"],
        "budget"
    );
    let output = Rig::new(Scripted::saying([Line::from("49"), Line::refusal("down")]))
        .output(REFLEXION, expecting(50))
        .await;
    assert!(
        output["answer"] == "49" && output["warnings"].to_string().contains("down"),
        "{output}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_stand_in_judge_approves_but_does_not_verify() {
    let output = Rig::new(Scripted::saying(["50", "VERDICT: PASS"]))
        .output(REFLEXION, json!({"prompt": "?"}))
        .await;
    assert_eq!(
        (&output["stop"], &output["verified"]),
        (&json!("approved"), &json!(null))
    );
    assert_eq!(output["warnings"].as_array().unwrap().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn refine_stops_on_the_stop_word_alone_and_keeps_every_critique() {
    let rig = Rig::new(Scripted::saying([
        "first",
        "Not OK: too short.",
        "second",
        " **ok!** ",
    ]));
    let input = json!({"prompt": "Write.", "system": "WRITER", "critic_system": "CRITIC", "critic_model": "stern"});
    let output = rig.output(REFINE, input).await;
    assert_eq!(
        (&output["text"], &output["stop"]),
        (&json!("second"), &json!("approved"))
    );
    assert_eq!(output["candidates"][0]["feedback"], "Not OK: too short.");
    for asked in rig.model.asked() {
        let is_critic = asked.index % 2 == 1;
        let persona = asked.call.chat.prompt.messages().next().unwrap().text();
        assert_eq!(persona, if is_critic { "CRITIC" } else { "WRITER" });
        assert_eq!(asked.text().contains("CRITIC"), is_critic);
        assert_eq!(&*asked.call.model == "stern", is_critic);
    }
}

#[tokio::test(start_paused = true)]
async fn a_long_refinement_keeps_the_task_and_only_the_latest_rounds() {
    let rig = Rig::new(Scripted::new(|asked| format!("turn {}.", asked.index)));
    let output = rig
        .output(REFINE, json!({"prompt": "THE TASK", "k": 20}))
        .await;
    assert_eq!(
        (&output["text"], &output["stop"], rig.calls()),
        (&json!("turn 38."), &json!("exhausted"), 39)
    );
    for asked in &rig.model.asked()[37..] {
        assert!(
            asked.text().contains("THE TASK") && asked.roles().len() <= 6,
            "{}",
            asked.text()
        );
    }
}

#[tokio::test(start_paused = true)]
async fn refine_cannot_approve_a_draft_that_the_verifiers_fail() {
    let rig = Rig::new(Scripted::saying(["49", "50", "OK"]));
    let output = rig.output(REFINE, expecting(50)).await;
    assert_eq!(
        (&output["answer"], &output["verified"], &output["stop"]),
        (&json!("50"), &json!(true), &json!("approved"))
    );
}
