use proptest::prelude::*;

use super::panel::read_choice;
use super::stopping::chance_of_lead;
use super::*;
use crate::testing::seeded;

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
            (chance_of_lead(leader, runner_up) - chance).abs() < 1e-9,
            "{leader} to {runner_up}"
        );
    }
}

/// How many of `answers` are drawn before the rule stops, with waves of the given size.
fn drawn(
    answers: &[usize],
    rule: StoppingRule,
    wave: impl Fn((usize, usize), usize) -> usize,
) -> usize {
    let top_two = |drawn: usize| {
        let mut counts = [0; 3];
        answers[..drawn]
            .iter()
            .for_each(|answer| counts[*answer] += 1);
        counts.sort_unstable();
        (counts[2], counts[1])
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
            prop_assert_eq!((&*message.role, &*message.text()), (role, &*format!("{text} {}", turns - 1 - back)));
        }
    }
}

#[test]
fn only_a_clear_choice_is_read() {
    for (opinion, choice) in [
        ("Reply 1 is long, 2 is right.\n**BEST: 2**", Some(2)),
        ("Best reply: Reply 3.", Some(3)),
        ("The best reply is 2 (better than 1).", Some(2)),
        ("2", Some(2)),
        ("BEST: 1 or 2", None),
        ("Reply 1 is not the best of the 3.", None),
    ] {
        assert_eq!(read_choice(opinion), choice, "{opinion}");
    }
}
