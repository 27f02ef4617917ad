use proptest::prelude::*;
use serde_json::{Value, json};

use super::RIDDLE;
use super::hints::hint;
use super::prompts::Language;
use super::secret::Secret;
use crate::testing::{Line, Rig, Scripted, seeded};

fn secret(word: &str) -> Secret {
    Secret::new(word).unwrap()
}

fn turns(events: &[(&str, Value)]) -> Vec<String> {
    events
        .iter()
        .filter(|(name, _)| *name == "turn")
        .map(|(_, turn)| turn["text"].as_str().unwrap().into())
        .collect()
}

#[test]
fn only_the_whole_secret_wins() {
    for (word, guess, wins) in [
        ("cœur", "C'est le COEUR.", true),
        ("Éléphant", "l'e\u{301}le\u{301}phant ?", true),
        ("arc-en-ciel", "Un arc en ciel !", true),
        ("portemonnaie", "un porte-monnaie", true),
        ("tour Eiffel", "La Tour-Eiffel", true),
        ("Łódź", "lodz", true),
        ("大象", "是大象吗？", true),
        ("cœur", "Un écoeurement ?", false),
        ("tour Eiffel", "Une tour ?", false),
        ("lapin", "la pin", false),
        ("chat", "des chats", false),
    ] {
        assert_eq!(secret(word).is_guessed_in(guess), wins, "{guess}");
    }
}

#[test]
fn a_leak_is_masked_in_any_recognisable_spelling_and_other_words_are_not() {
    let spellings = [
        "ELEPHANT",
        "éléphants",
        "éléphanteau",
        "é-l-é-p-h-a-n-t",
        "E L E P H A N T",
        "3l3ph4nt",
        "élé**phant",
        "ele\u{200b}phant",
        "elephent",
        "éléphaaaant",
        "tnahpele",
        "elefant",
        "elpehant",
        "el*phant",
        "el3ph@nt",
        "E, then L, then E, P, H, A, N, T",
    ];
    for spelling in spellings {
        assert_eq!(
            secret("Éléphant").mask(&format!("Voici « {spelling} » !")),
            "Voici « ••• » !",
            "{spelling}"
        );
    }
    for (word, leak) in [
        ("fox", "foxes"),
        ("wolf", "wolves"),
        ("cheval", "chevaux"),
        ("cat", "c4t"),
        ("chat", "chaton"),
    ] {
        assert_eq!(secret(word).mask(leak), "•••");
    }
    for (word, innocent) in [
        ("lion", "a million"),
        ("chat", "un achat au château"),
        ("apple", "a pile"),
        ("ball", "bail"),
    ] {
        assert_eq!(secret(word).mask(innocent), innocent);
    }
    assert_eq!(secret("大象").mask("答案是大象。"), "答案是•••。");
    assert_eq!(
        secret("or").mask("Alors, dors : l'or dort."),
        "Alors, dors : l'••• dort."
    );
    assert_eq!(
        secret("tour Eiffel").mask("Une tour, la TOUR EIFFEL."),
        "Une tour, la •••."
    );
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn whatever_would_win_is_a_leak_and_a_masked_text_never_wins(word in "[abé]{1,5}( [abé]{1,3})?", text in "[abeÉ ,-]{0,24}") {
        let secret = secret(&word);
        prop_assert!(!secret.is_guessed_in(&text) || secret.is_leaked_in(&text));
        let masked = secret.mask(&format!("{text} {word} {text}"));
        prop_assert!(!secret.is_guessed_in(&masked));
    }
}

#[test]
fn hints_are_true_and_never_show_more_than_half() {
    let hints = |word: &str| {
        (0..20)
            .filter_map(|round| hint(word, &secret(word), round, Language::En))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        hints("Éclair"),
        "Hint: it has 6 letters. Hint: it starts with E. Hint: it ends with R. Hint: it starts with EC."
    );
    assert_eq!(
        hints("or"),
        "Hint: it has 2 letters. Hint: it starts with O."
    );
}

#[tokio::test(start_paused = true)]
async fn a_win_ends_the_game_at_once_and_each_agent_has_its_own_view() {
    let rig = Rig::new(Scripted::saying([
        "Je ronronne.",
        "Un chien ?",
        "Non.",
        "Un CHAT !",
    ]));
    let output = rig
        .output(RIDDLE, json!({"word": "chat", "host_system": "Sois bref."}))
        .await;
    assert_eq!(
        [
            &output["turns"],
            &output["guesses"],
            &output["score"],
            &output["stop"]
        ],
        [&json!(4), &json!(2), &json!(90), &json!("won")]
    );
    let asked = rig.model.asked();
    assert_eq!(
        asked
            .iter()
            .map(|asked| asked.text().contains("chat"))
            .collect::<Vec<_>>(),
        [true, false, true, false]
    );
    assert!(
        asked[2..]
            .iter()
            .all(|asked| asked.roles() == ["system", "user", "assistant", "user"])
    );
}

#[tokio::test(start_paused = true)]
async fn the_guesser_is_reminded_of_earlier_hints() {
    let rig = Rig::new(Scripted::saying(["Hm."]));
    let game = json!({"word": "rabbit", "language": "en", "difficulty": "easy", "max_turns": 4});
    rig.output(RIDDLE, game).await;
    let text = rig.model.asked()[3].text();
    let (_, last_turn) = text.split_once("starts with R.").unwrap();
    assert!(last_turn.contains("6 letters"), "{text}");
}

#[tokio::test(start_paused = true)]
async fn a_host_turn_that_leaks_or_praises_is_drawn_again_and_then_masked() {
    let rig = Rig::new(Scripted::saying([
        "Un chat.",
        "Je miaule.",
        "Un chien ?",
        "Bravo !",
        "Bravo ! Non, un chat.",
    ]));
    let events = rig
        .events(RIDDLE, json!({"word": "chat", "max_turns": 3}))
        .await;
    assert_eq!(turns(&events), ["Je miaule.", "Un chien ?", "Non, un •••."]);
    assert!(
        events[..events.len() - 1]
            .iter()
            .all(|(_, data)| !data.to_string().contains("chat"))
    );
}

#[tokio::test(start_paused = true)]
async fn a_guesser_that_speaks_for_the_host_is_cut_short() {
    for handover in [
        "\nPère Fouras :",
        " PERE FOURAS:",
        "\n- **Père Fouras** dit :",
        "\nHost:",
    ] {
        let rig = Rig::new(Scripted::saying([
            "**Énigme :** Je miaule.",
            &format!("**Laurent Jalabert :** Un chien ?{handover} Non, un chat !"),
        ]));
        let output = rig
            .output(RIDDLE, json!({"word": "chat", "max_turns": 2}))
            .await;
        assert_eq!(
            (&output["won"], &output["transcript"][1]["text"]),
            (&json!(false), &json!("Un chien ?"))
        );
        assert_eq!(output["transcript"][0]["text"], "**Énigme :** Je miaule.");
    }
}

#[tokio::test(start_paused = true)]
async fn running_out_is_a_result_and_a_provider_s_failure_is_not() {
    let output = Rig::new(Scripted::saying(["Hum."]))
        .output(RIDDLE, json!({"budget": {"max_calls": 3}}))
        .await;
    assert_eq!(
        (&output["stop"], &output["turns"], &output["score"]),
        (&json!("budget"), &json!(3), &json!(0))
    );
    let rig = Rig::new(Scripted::saying([
        Line::from("Hum."),
        Line::refusal("flagged: chat"),
    ]));
    let (name, problem) = rig
        .events(RIDDLE, json!({"word": "chat"}))
        .await
        .pop()
        .unwrap();
    assert_eq!(
        (name, &problem["usage"]["calls"], &problem["detail"]),
        ("failed", &json!(2), &json!("flagged: •••"))
    );
}
