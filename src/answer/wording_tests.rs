//! Written cases where the words around a number decide what it says, in English and French.

use super::tests::{assert_abstains, assert_compare, assert_reads, passes};
use super::*;

/// Each pair is an expected answer and a reply.
#[track_caller]
fn assert_passes(wanted: bool, pairs: &[(&str, &str)]) {
    let wrong: Vec<_> = pairs
        .iter()
        .filter(|(expected, reply)| passes(Kind::Auto, expected, reply) != wanted)
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[track_caller]
fn assert_votes(together: bool, pairs: &[(&str, &str)]) {
    let read = |reply| Reader::new(Kind::Auto, None).unwrap().read(reply);
    let agree = |a, b| read(a).zip(read(b)).map(|(a, b)| a.same(&b));
    let wrong: Vec<_> = pairs
        .iter()
        .filter(|(a, b)| agree(a, b) != Some(together))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_date_is_one_answer() {
    assert_votes(
        false,
        &[
            ("Answer: 5 March", "Answer: 5 April"),
            ("Réponse : 8 mai 1945", "Réponse : 8 mars 1917"),
            ("It ended on May 8, 1945.", "It ended on March 8, 1945."),
            ("Answer: June 1944", "Answer: July 1944"),
        ],
    );
    assert_votes(
        true,
        &[
            ("Answer: May 8th, 1945", "C'est le 8 mai 1945."),
            ("1945-05-08", "the 8th of May 1945"),
        ],
    );
    assert_passes(
        false,
        &[
            ("14 août", "Réponse : le 14 juillet"),
            ("10/6/2024", "5/3/2024"),
            ("5", "Answer: 5 March"),
        ],
    );
    assert_passes(
        true,
        &[
            ("14 juillet", "La fête a lieu le 14 juillet."),
            ("20", "On March 5, Tom had 20 apples."),
            ("5", "He gives April 5 apples."),
            ("5", "Only 5 may enter."),
        ],
    );
}

#[test]
fn a_bound_or_an_operand_is_not_the_number() {
    for phrase in [
        "moins 5",
        "at least 5",
        "au moins 5",
        "supérieure à 5",
        "plus de 5",
        "5 or more",
        "over 5",
        "the square root of 5",
        "racine de 5",
        "5 au carré",
        "5 out of 8",
        "5 sur 8",
        "5 chances sur 8",
        "5 dozen",
        "5 douzaines",
        "5 remainder 2",
        "5 reste 2",
        "5 M€",
    ] {
        let replies = ["The answer is #.", "La réponse est #.", "So it is #.", "#"]
            .map(|form| form.replace('#', phrase));
        assert_passes(
            false,
            &replies.each_ref().map(|reply| ("5", reply.as_str())),
        );
    }
    assert_reads(
        Kind::Auto,
        &[
            ("La réponse est moins 5.", "-5"),
            ("Answer: 3 out of 4", "0.75"),
            ("Réponse : 5 douzaines", "60"),
            ("60 / 12 = 5. So she sells 5 dozen.", "5"),
            ("So they add up to 5 hours.", "5"),
            ("So they need at least 5 buses.", "5"),
            ("The square root of 25 is 5.", "5"),
        ],
    );
}

#[test]
fn a_direction_a_scale_and_a_power_must_agree() {
    assert_votes(
        false,
        &[
            ("Answer: 20% increase", "Answer: 20% decrease"),
            ("5 km au nord", "5 km au sud"),
        ],
    );
    assert_passes(
        false,
        &[
            ("20% decrease", "Answer: 20% increase"),
            ("20 % de hausse", "C'est une baisse de 20 %."),
            ("5 km south", "She ends up 5 km north of home."),
            ("20°F", "Answer: 20°C"),
            ("20°F", "Il fait 20 degrés Celsius."),
            ("5 m^2", "Answer: 5 m"),
            ("5 m", "The area is 5 m²."),
        ],
    );
    assert_passes(
        true,
        &[
            ("20", "Answer: 20% decrease"),
            ("20% decrease", "It fell by 20%."),
            ("20°C", "Answer: 20 degrees"),
            ("5 m^2", "The area is 5 square meters."),
            ("5 m²", "L'aire est de 5 mètres carrés."),
        ],
    );
}

#[test]
fn yes_and_no_are_answers() {
    assert_passes(
        true,
        &[
            ("yes", "Yes, 17 is a prime number."),
            ("oui", "Oui, 17 est premier."),
            ("no", "**No.** 91 = 7 x 13."),
            ("no", "7 divides 91. So no, it is not prime."),
            ("91", "Yes, the total is 91."),
            ("Paris", "Yes, the capital is Paris."),
        ],
    );
    assert_passes(
        false,
        &[
            ("yes", "No, 91 is not prime."),
            ("no", "No one knows why."),
            ("yes", "Yes and no."),
        ],
    );
    assert_votes(
        true,
        &[
            ("No, 91 is not prime.", "Answer: No, since 7 x 13 = 91."),
            ("Oui.", "Oui, 17 est premier."),
        ],
    );
    assert_votes(
        false,
        &[
            ("Yes, the total is 91.", "No, the total is 91."),
            ("Yes, the total is 91.", "Yes, the total is 92."),
            ("Yes, I can help. 6 * 7 = 42", "Yes, I can help. 6 * 7 = 48"),
        ],
    );
}

#[test]
fn a_check_a_note_or_a_supposition_is_not_the_answer() {
    let replies = [
        "There are **50 passengers** on board.\n\nVerification: 50 + 7 - 12 = 45",
        "Il reste 50 passagers.\n\n**Vérification :**\n50 + 7 = 57\n57 - 12 = 45",
        "57 is incorrect; the correct answer is 50. That is 7 fewer.",
        "She has 50. Check: 50 - 8 = 42",
        "The answer is 50.\n\nNote: if 2 more got on, the answer would be 52.",
        "La réponse est 50. Si 2 autres montaient, la réponse serait 52.",
        "The intuitive answer is 10 cents. However, that is wrong. The ball costs 50 cents.",
        "Many think the answer is 10, but it is actually 50.",
        "La réponse est 57. Mais c'est faux. Il en reste 50.",
        "If the answer is 5, then we get a contradiction. So it must be 50.",
        "Si la réponse est 5, c'est absurde. C'est donc 50.",
        "45 + 12 = 57\nNote: 7 get off.\n57 - 7 = 50",
        "I get 57.\nCheck: 7 get off, so the answer is 50.",
    ];
    assert_reads(Kind::Number, &replies.map(|reply| (reply, "50")));
    assert_passes(true, &replies.map(|reply| ("50", reply)));
    assert_abstains(Kind::Auto, &["The answer is 10. But that is wrong."]);
}

#[test]
fn a_check_does_not_replace_an_expression() {
    let game = Arithmetic::new("24", Some(&["4", "9", "10", "13"].map(String::from))).unwrap();
    assert!(
        game.check("(10 − 4) x (13 − 9) = 24\n\nCheck: 6 * 4 = 24")
            .is_ok()
    );
    assert!(
        Arithmetic::new("24", None)
            .unwrap()
            .check("6 + 4\n\nVérification : 6 * 4 = 24")
            .is_err()
    );
}

#[test]
fn boxes_in_a_list_are_one_answer() {
    for reply in [
        "x = \\boxed{2} or x = \\boxed{3}",
        "$x_1 = \\boxed{2} \\quad \\text{ou} \\quad x_1 = \\boxed{3}$",
    ] {
        assert_passes(false, &[("3", reply)]);
        assert_passes(true, &[("\\{3, 2\\}", reply)]);
    }
    assert_votes(
        false,
        &[(
            "x = \\boxed{2}, y = \\boxed{3}",
            "x = \\boxed{3}, y = \\boxed{2}",
        )],
    );
}

#[test]
fn a_tag_in_code_or_a_string_is_text() {
    for code in [
        "x = re.sub(r'<think>.*?</think>', '', s)",
        "```xml\n<think>\nplan\n</think>\n```",
        "a = \"b </think> c\"",
    ] {
        assert_eq!(visible(code), code);
        assert_eq!(visible(&format!("<think>Try {code}</think>\n{code}")), code);
    }
    for reply in [
        "[THINK]3[/THINK]it's 5",
        "<think>a \"b ```</think>it's 5",
        "l'idée, it's\n```\n3\n</think>it's 5",
    ] {
        assert_eq!(visible(reply), "it's 5");
    }
}

#[test]
fn an_option_is_announced_like_an_answer() {
    let cases = [
        ("The correct option is C.\n\nA is wrong.", "C"),
        ("Le bon choix est C. A est faux.", "C"),
    ];
    assert_reads(Kind::Auto, &cases);
    assert_reads(Kind::Choice, &cases);
}

#[test]
fn french_intervals_are_intervals() {
    assert_compare(
        true,
        &[
            ("]1;4]", "(1,4]"),
            ("[0,5 ; 4[", "[1/2, 4)"),
            (
                "]-\\infty;2[ \\cup ]3;+\\infty[",
                "(-\\infty,2) \\cup (3,\\infty)",
            ),
        ],
    );
    assert_compare(false, &[("]1;4]", "[1;4]"), ("]1;4[", "]1;4]")]);
}
