//! Which values are the same, and which only look alike.

use serde_json::json;

use super::*;

#[test]
fn formulas_are_equal_by_value() {
    assert_compare(
        true,
        &[
            ("\\frac34", "0.75"),
            ("3\\sqrt{3}", "\\sqrt{27}"),
            ("\\frac{1}{\\sqrt2}", "\\frac{\\sqrt{2}}{2}"),
            ("\\sqrt[3]{-8}", "-2"),
            ("2^{100}", "4^{50}"),
            ("\\binom{6}{2}", "\\frac{5!}{8}"),
            ("\\frac{\\pi}{2}", "0.5π"),
            ("(1+i)^2", "2i"),
            ("(a-b)(a+b)", "a² - b²"),
            ("\\sin 2x", "2\\sin x\\cos x"),
            ("\\cos 60^\\circ", "1/2"),
            ("\\log_2 8", "3"),
            ("0.333333", "\\frac13"),
            ("40\\%", "0.4"),
            ("40\\%", "40"),
            ("45^\\circ", "45"),
            ("12\\text{ cm}^2", "12"),
            ("x = 7", "7"),
            ("C(7,6) = 7", "7"),
            ("y = 3x + 1", "6x - 2y + 2 = 0"),
            ("x = 1, y = 2", "(1, 2)"),
            ("\\left( 2, \\frac{1}{2} \\right)", "(2,0.5)"),
            ("1 < x \\le 4", "(1, 4]"),
            (
                "x < 0 \\text{ or } x \\geq 2",
                "[2,\\infty) \\cup (-\\infty,0)",
            ),
            ("2 \\pm \\sqrt3", "\\{2-\\sqrt3, 2+\\sqrt3\\}"),
            ("4, 9, 1", "1,4,9"),
            (
                "\\begin{pmatrix} 1 & 1/2 \\\\ 0 & 2 \\end{pmatrix}",
                "\\begin{bmatrix}1&0.5\\\\0&2\\end{bmatrix}",
            ),
            ("31_4", "31_{4}"),
            ("2^{99999}", "2^{ 99999 }"),
            (
                "\\mathbb{Z} \\setminus \\{0\\}",
                "\\mathbb{Z}\\setminus\\{0\\}",
            ),
        ],
    );
}

#[test]
fn near_misses_are_different() {
    assert_compare(
        false,
        &[
            ("3", "3\\sqrt{5}"),
            ("0.33", "\\frac13"),
            ("3.14", "\\pi"),
            ("0.3333331", "0.3333332"),
            ("5", "4.9999999"),
            ("2^{100}", "2^{100} + 1"),
            ("10^{20} + \\sqrt2", "10^{20} + \\sqrt3"),
            ("e^{-2000}", "0"),
            ("x^{100} + 1", "x^{100} + 2"),
            ("|x - 5|", "5 - x"),
            ("\\sqrt{x^2}", "x"),
            ("x + 1", "y + 1"),
            ("x = 7", "y = 7"),
            ("2x = 10", "10"),
            ("x = 1, y = 2", "x = 2, y = 1"),
            ("x + y < 1", "x + y > 1"),
            ("(3, 4)", "(4, 3)"),
            ("(3, 4]", "(3, 4)"),
            ("(1,250)", "1250"),
            ("1, 1, 2", "1, 2, 2"),
            ("2 \\pm \\sqrt3", "2 + \\sqrt3"),
            ("5 \\text{ km}", "5 \\text{ miles}"),
            ("31_4", "31_5"),
            ("\\frac{1}{0}", "\\frac{2}{0}"),
        ],
    );
}

#[test]
fn json_is_equal_by_value() {
    let answer = Answer::from_json(&json!({"b": [2.0], "a": 1}));
    assert!(answer.same(&Answer::from_json(&json!({"a": 1.0, "b": [2]}))));
    assert!(!answer.same(&Answer::from_json(&json!({"a": "1", "b": [2]}))));
    assert_reads(
        Kind::Auto,
        &[("```json\n{\"b\": 2, \"a\": 1}\n```", "{\"a\":1,\"b\":2}")],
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
fn different_units_are_different_votes() {
    assert_votes(
        false,
        &[("7 kg", "7 pounds"), ("$7", "7 €"), ("7 m", "7 m²")],
    );
    assert_votes(
        true,
        &[
            ("7 kg", "7"),
            ("7 cents", "$0.07 × 100 = 7 cents"),
            ("7 kg", "It weighs 7 kilograms."),
        ],
    );
    let reader = Reader::new(Kind::Auto, None).unwrap();
    let [kilos, pounds] = ["7 kg", "7 lb"].map(|reply| reader.read(reply).unwrap());
    assert_eq!(kilos.canonical(), pounds.canonical());
    assert_ne!(kilos.key(), pounds.key());
}

#[test]
fn an_unreadable_expected_answer_is_refused_without_being_quoted() {
    for kind in [Kind::Number, Kind::Choice, Kind::Json] {
        assert!(
            !Expected::new("Lisbon", kind)
                .unwrap_err()
                .to_string()
                .contains("Lisbon")
        );
    }
    assert!(Expected::new(" ", Kind::Auto).is_err());
}

#[test]
fn a_long_decimal_stands_for_its_fraction() {
    assert_compare(
        true,
        &[
            ("1/7", "0.142857142857143"),
            ("2/3", "0.6666666666666666"),
            ("1/3", "0.33333333333333333333333"),
            ("100/7", "14.285714285714286"),
        ],
    );
    assert_compare(
        false,
        &[
            ("1/7", "0.142857142857145"),
            ("1/3", "0.33333333333333333333339"),
            ("1/2", "0.5000000000000001"),
        ],
    );
}

#[test]
fn named_values_come_in_any_order() {
    assert_compare(true, &[("u = 1, v = 5", "v = 5, u = 1")]);
    assert_compare(false, &[("u = 1, v = 5", "v = 1, u = 5")]);
}
