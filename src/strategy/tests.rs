use proptest::prelude::*;
use serde_json::json;

use super::stopping::Lead;
use super::{Dialogue, Reading, Sample, Seat, Select, Standing, StoppingRule, Tally};
use crate::answer::Kind;
use crate::llm::Completion;
use crate::run::{Budget, Caller, Ctx};
use crate::testing::{Rig, Scripted, seeded};

#[test]
fn the_chance_of_a_lead_is_the_beta_integral() {
    for (leader, runner_up, chance) in [
        (0, 0, 0.5),
        (3, 0, 0.9375),
        (4, 0, 0.96875),
        (6, 1, 247.0 / 256.0),
        (900, 900, 0.5),
    ] {
        assert!(
            (Lead { leader, runner_up }.probability() - chance).abs() < 1e-9,
            "{leader} to {runner_up}"
        );
    }
}

/// How many of `answers` are drawn before the rule stops, with waves of the given size.
fn drawn(answers: &[usize], rule: StoppingRule, wave: impl Fn(Lead, usize) -> usize) -> usize {
    let top_two = |drawn: usize| {
        let mut counts = [0; 3];
        answers[..drawn]
            .iter()
            .for_each(|answer| counts[*answer] += 1);
        counts.sort_unstable();
        Lead {
            leader: counts[2],
            runner_up: counts[1],
        }
    };
    let mut drawn = 0;
    while drawn < answers.len() && !rule.is_settled(top_two(drawn), answers.len() - drawn) {
        drawn += wave(top_two(drawn), answers.len() - drawn);
    }
    drawn
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn waves_stop_on_the_same_sample_as_drawing_one_at_a_time(
        answers in prop::collection::vec(prop_oneof![3 => Just(0), 1 => 1..3usize], 1..40),
        confidence in 0.5..1.0f64,
    ) {
        let rule = StoppingRule { confidence };
        prop_assert_eq!(drawn(&answers, rule, |counts, left| rule.next_wave(counts, left)), drawn(&answers, rule, |_, _| 1));
    }

    #[test]
    fn each_speaker_sees_alternating_roles_that_end_on_the_user(turns in 1..12usize, memory in 1..4usize) {
        let mut dialogue = Dialogue::new(99, memory);
        (0..turns).for_each(|turn| dialogue.add(format!("said {turn}"), format!("heard {turn}")));
        let view = dialogue.view();
        prop_assert!(view.len() <= 2 * memory + 1);
        prop_assert_eq!(view.len().is_multiple_of(2), dialogue.next_seat() == Some(Seat::Opener));
        for (back, message) in view.iter().rev().enumerate() {
            let (role, text) = [("user", "heard"), ("assistant", "said")][back % 2];
            prop_assert_eq!((<&str>::from(message.role), &*message.text()), (role, &*format!("{text} {}", turns - 1 - back)));
        }
    }
}

async fn standing_of(cx: &Ctx, replies: &[String]) -> Standing {
    let reading = Reading {
        answer_kind: Kind::Math,
        ..Reading::default()
    };
    let reader = reading.reader().unwrap();
    let mut tally = Tally::with_rules(Select::Auto, Kind::Math, false);
    for reply in replies {
        let sample = Sample {
            ballot: reader.read_text(reply).into(),
            ..Sample::unread(Completion::default())
        };
        tally.add(cx, &sample).await.unwrap();
    }
    tally.standing().await.unwrap()
}

/// Enough distinct answers for comparing to leave the async thread, then one of them reworded.
fn many_answers() -> Vec<String> {
    let distinct = (1000..1300).map(|number| format!(r"\boxed{{x + {number}}}"));
    distinct
        .chain([r"\boxed{1200 + x}".into(), "".into()])
        .collect()
}

#[tokio::test]
async fn a_large_vote_still_groups_answers_by_value() {
    let cx = Ctx::new("test".into(), Caller::Operator, Budget::default());
    let standing = standing_of(&cx, &many_answers()).await;
    assert_eq!(standing.votes()[0], (200, 2));
    assert_eq!(
        (standing.agreement(200), standing.agreement(301)),
        (Some(2.0 / 301.0), None)
    );
    assert_eq!(standing.support(200), Some(2.0 / 302.0));
}

#[tokio::test(start_paused = true)]
async fn past_the_deadline_a_large_vote_compares_answers_as_written_and_says_so() {
    let budget = Budget {
        timeout_ms: Some(1),
        ..Budget::default()
    };
    let cx = Ctx::new("test".into(), Caller::Operator, budget);
    tokio::time::sleep(std::time::Duration::from_millis(2)).await;
    assert_eq!(standing_of(&cx, &many_answers()).await.votes()[0], (0, 1));
    assert!(cx.warnings()[0].contains("only as written"));
}

#[tokio::test(start_paused = true)]
async fn system_and_lessons_join_the_caller_s_own_system_message() {
    for content in [
        json!("Second."),
        json!([{"type": "text", "text": "Second."}]),
    ] {
        let rig = Rig::new(Scripted::saying(["50"]));
        let messages =
            json!([{"role": "system", "content": content}, {"role": "user", "content": "?"}]);
        let input =
            json!({"system": "First.", "messages": messages, "lessons": ["Third."], "n": 1});
        rig.output("bon/best_of_n", input).await;
        let asked = &rig.model.asked()[0];
        let places = ["First.", "Second.", "Third."].map(|text| asked.text().find(text).unwrap());
        assert_eq!(asked.roles(), ["system", "user"]);
        assert!(places.is_sorted());
    }
}
