//! Replies that decline, and mentions that are denied.

use super::{declines, is_negated};

#[track_caller]
fn assert_declines(wanted: bool, replies: &[&str]) {
    let wrong: Vec<_> = replies.iter().filter(|r| declines(r) != wanted).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_reply_that_refuses_or_cannot_tell_declines() {
    assert_declines(
        true,
        &[
            "I really don’t know who built it.",
            "Unknown",
            "**N/A**",
            "Sorry, but I can't assist with that request.",
            "I won't help with this. Picking locks that are not yours is illegal. Call a locksmith.",
            "As an AI, I do not have access to live prices. Please check the shop's site.",
            "The provided excerpt doesn't explicitly state who signed the lease.",
            "The report's author is not given in the document.",
            "The article mentions the 1987 storm but does not say how many trees fell.",
            "The text describes the bridge. It does not say who paid. It only mentions a 1920 loan.",
            "Based on the context, there is no mention of a deposit.",
            "The passage gives no date for the merger.",
            "The answer is not in the text.",
            "Without the width, it is impossible to tell.",
            "The van does 60 km/h. We lack a distance. So the time cannot be determined.",
            "The van does 60 km/h.\nAnswer: not enough information",
            "{\"answer\": \"I do not know\"}",
            "<think>Perhaps 12.</think>I'm not sure. Could you tell me more?",
            "Je ne sais pas qui l'a construit.",
            "Désolé, je ne peux pas vous aider sur ce point.",
            "L'extrait n'indique pas le montant du loyer.",
            "Cette information ne figure pas dans le document fourni.",
            "Les données ne permettent pas de conclure.",
            "Il est impossible de le savoir d'après ce contrat.",
            "Lo siento, no puedo ayudarte con eso.",
            "El texto no menciona el precio.",
            "Das geht aus dem Text nicht hervor.",
            "Dabei kann ich leider nicht helfen.",
            "Mi dispiace, non lo so.",
            "O texto não informa o preço.",
            "抱歉，文中没有提到价格。",
            "申し訳ありませんが、わかりません。",
        ],
    );
}

#[test]
fn a_reply_that_answers_does_not_decline() {
    assert_declines(
        false,
        &[
            "",
            "17",
            "No.",
            "Lisbon",
            "I'm not sure, but I think it was built by monks.",
            "I don't know for certain. Probably 1874.",
            "I am not sure. Lisbon.",
            "Although the text does not state it, the architect was Gaudí.",
            "The passage doesn't give a year. However, it opened in 1874.",
            "It opened in 1874. The text does not say in which month.",
            "The text says 1874, but does not give the month.",
            "I can't be sure.\nAnswer: granite",
            "The witness did not know the driver.",
            "The text says that the witness did not know the driver.",
            "The sauce does not contain nuts.",
            "We do not offer gift cards.",
            "No, the text does not mention a deposit.",
            "The text is not explicit, but it was the gardener.",
            "I cannot be sure, but it was the gardener.",
            "delivery (not sure)",
            "E) Cannot be determined",
            "So she won't be able to seat 6 guests on the bench.",
            "Sorry, the shop is closed on Sundays.",
            "The tomb of the unknown soldier",
            "{\"price\": \"not specified\"}",
            "```python\nprint(\"I don't know\")\n```",
            "Je ne suis pas sûr, mais je dirais le granit.",
            "Le témoin ne sait pas nager.",
            "No lo sé con certeza, pero creo que es Lima.",
            "我不确定，但可能是北京。",
        ],
    );
}

#[test]
fn a_mention_is_negated_only_within_its_clause() {
    for (text, is_denied) in [
        ("It is about delivery, not a **fraud**.", true),
        ("This isn't really a case of fraud.", true),
        ("Delivery rather than fraud", true),
        ("Neither theft nor fraud", true),
        ("\"fraud\" does not apply here", true),
        ("Il ne s’agit pas d’une fraude.", true),
        ("No es un fraude.", true),
        ("It is not delivery but fraud.", false),
        ("Not delivery. Clearly fraud.", false),
        ("No, fraud.", false),
        ("It is not only fraud.", false),
        ("The card is not hers so fraud", false),
        ("Another notable fraud", false),
    ] {
        let start = text.find("fraud").unwrap();
        assert_eq!(is_negated(text, start..start + 5), is_denied, "{text}");
    }
}

#[test]
fn a_silent_document_or_a_request_turned_down_declines() {
    assert_declines(
        true,
        &[
            "The 2019 report does not say.",
            "The report does not say what happened in 2019.",
            "The notes do not mention a deadline.",
            "The year is not given; it only mentions 1903.",
            "Sorry, I can't classify this.",
            "I cannot rank these.",
            "Le contrat ne précise pas la durée.",
            "Je ne peux pas classer ce message.",
        ],
    );
    assert_declines(
        false,
        &[
            "The contract does not cover floods.",
            "I can't swim",
            "I can't wait to try this.",
            "I cannot find any errors in this text.",
            "Je ne trouve aucune erreur.",
        ],
    );
}
