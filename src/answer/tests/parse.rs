//! The ways of writing one value.

use serde_json::json;

use super::*;

#[test]
fn numbers_have_one_canonical_form() {
    assert_reads(
        Kind::Auto,
        &[
            ("It comes to $7,040.50.", "7040.5"),
            ("Le prix est de 7\u{202f}040,50 €.", "7040.5"),
            ("7.040,50", "7040.5"),
            ("La réponse est 0,125.", "0.125"),
            ("The result is \u{2212}8.", "-8"),
            ("-$8", "-8"),
            ("The answer is negative 8.", "-8"),
            ("2/6", "1/3"),
            ("2 1/2", "2.5"),
            ("2½", "2.5"),
            ("1.5e-3", "0.0015"),
            ("Answer: 2.5 million", "2500000"),
            ("Answer: 12.50 %", "12.5%"),
            ("\\boxed{10,\\!500}", "10500"),
            ("\\boxed{3{,}5}", "3.5"),
            ("\\boxed{0.1\\overline{6}}", "1/6"),
            ("{\"answer\": \"$90/day\"}", "90"),
        ],
    );
}

#[test]
fn a_time_is_a_number_only_on_the_hour_and_on_request() {
    assert_reads(Kind::Number, &[("\\boxed{3:00 pm}", "3")]);
    assert_reads(Kind::Auto, &[("\\boxed{3:00 pm}", "3:00 pm")]);
    assert_abstains(Kind::Number, &["\\boxed{3:10 pm}"]);
}

#[test]
fn integers_of_any_size_are_exact() {
    for length in [25, 5000] {
        let digits = "7".repeat(length);
        assert!(passes(
            Kind::Auto,
            &format!("{digits}1"),
            &format!("The answer is {digits}1.")
        ));
        assert!(!passes(
            Kind::Number,
            &format!("{digits}1"),
            &format!("The answer is {digits}2.")
        ));
    }
}

#[test]
fn short_text_ignores_case_and_decoration_only() {
    for reply in [
        "lisbon",
        "The answer is **Lisbon**.",
        "The capital of Portugal is Lisbon.",
        "\\boxed{\\text{Lisbon}}",
    ] {
        assert!(passes(Kind::Auto, "Lisbon", reply), "{reply}");
    }
    for (expected, reply) in [
        ("Lisbon", "The answer is not Lisbon."),
        ("east", "seat"),
        ("no", "on"),
        ("C++", "C#"),
    ] {
        assert!(!passes(Kind::Auto, expected, reply), "{reply}");
    }
    assert_reads(
        Kind::Auto,
        &[
            ("Lisbon.", "Lisbon"),
            ("Apollo 11", "Apollo 11"),
            ("Answer: Yes, because 3 is odd.", "Yes"),
        ],
    );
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

#[test]
fn json_is_found_only_when_it_is_valid() {
    for reply in [
        "{\"a\": [1]}",
        "See [1]:\n```json\n{\"a\": [1]}\n```",
        "As in [2] and {this}, {\"a\": [1]} fits.",
    ] {
        assert_eq!(json_in(reply).unwrap(), json!({"a": [1]}), "{reply}");
    }
    assert_eq!(
        json_in("```json\n{\"a\": \"```\"}\n```").unwrap(),
        json!({"a": "```"})
    );
    assert!(
        json_in("Here: {\"a\": {\"b\": 1},}")
            .unwrap_err()
            .to_string()
            .contains("trailing comma")
    );
    assert!(
        json_in("{\"a\": [1], \"b\"")
            .unwrap_err()
            .to_string()
            .contains("EOF")
    );
    assert!(
        json_in("None today.")
            .unwrap_err()
            .to_string()
            .contains("no JSON")
    );
}

#[test]
fn numbers_and_fractions_may_be_spelt() {
    assert_passes(
        true,
        &[
            ("3/5", "The answer is three fifths."),
            ("1/4", "Answer: one-quarter"),
            ("0.75", "The answer is three quarters of the pie."),
            ("0.5", "The answer is half."),
            ("2/3", "The share is two-thirds."),
            ("2/5", "Answer: 2 fifths"),
            ("3.5", "The answer is three and a half."),
            ("3.5", "The answer is 3 and a half."),
            ("105", "The answer is one hundred and five."),
            ("2300000", "Answer: two million three hundred thousand"),
            ("50", "The answer is fifty cents."),
            ("9", "The answer is 9 quarters."),
            ("3", "The answer is 3 quarts of milk."),
        ],
    );
    assert_passes(
        false,
        &[
            ("2", "She ate 2 fifths of it."),
            ("2", "The answer is 2 quarters."),
            ("20/3", "The answer is twenty third."),
            ("0.5", "The answer is half of ten."),
            ("0.5", "Answer: half brother"),
            ("2", "The answer is two or three."),
            ("2", "The answer is two hours and a half."),
        ],
    );
}

#[test]
fn a_letter_scales_only_money() {
    assert_passes(
        true,
        &[
            ("12000", "It costs $12k."),
            ("12000", "Answer: £12K a year"),
            ("2500000", "The answer is $2.5M."),
            ("3000000000", "They raised $3bn."),
            ("12000", "Answer: 12k dollars"),
        ],
    );
    assert_passes(
        false,
        &[
            ("12", "It costs $12k."),
            ("12000", "\\boxed{12k}"),
            ("12000", "The answer is $12k$."),
            ("12000", "The answer is 12 K."),
        ],
    );
}

#[test]
fn a_name_is_read_from_its_sentence_and_its_quotes() {
    assert_passes(
        true,
        &[
            ("Ada Lovelace", "That was Ada Lovelace."),
            ("Leonardo da Vinci", "It was Leonardo da Vinci."),
            ("Ada Lovelace", "The first programmer was Ada Lovelace."),
            ("Ada Lovelace", "It was Ada Lovelace who wrote the notes."),
            ("Jane Austen", "The novel was written by Jane Austen."),
            ("Nile", "It's the Nile."),
            ("heron", "Answer: ‘heron’"),
            ("heron", "The answer is 'heron.' It wades."),
            ("12", "The answer is '12'."),
            ("It is raining", "It is raining."),
            ("The sky was Blue", "The sky was Blue."),
            ("Not mentioned", "Answer: not mentioned"),
            ("unknown", "Unknown."),
        ],
    );
    assert_passes(
        false,
        &[
            ("Ada Lovelace", "It wasn't Ada Lovelace."),
            ("Ada Lovelace", "It was Ada Lovelace or Charles Babbage."),
            ("Ada Lovelace", "It was Ada Lovelace's tutor."),
            ("Ada Lovelace", "It was the mother of Ada Lovelace."),
            ("Ada Lovelace", "Was it Ada Lovelace?"),
            ("Jane Austen", "It was not written by Jane Austen."),
            ("It was cold", "It is cold."),
            ("f", "\\boxed{f'}"),
        ],
    );
    assert_votes(
        true,
        &[
            ("'heron'", "Heron"),
            ("It was Leonardo da Vinci.", "Leonardo da Vinci"),
        ],
    );
}
