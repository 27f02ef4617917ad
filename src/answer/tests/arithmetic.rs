//! The `expression` verifier.

use super::*;

#[test]
fn arithmetic_is_exact_and_uses_each_number_once() {
    let game = Arithmetic::new("24", Some(&["3", "3", "8", "8"].map(String::from))).unwrap();
    for reply in [
        "8 / 3 = 2.67\nAnswer: 8 / (3 - 8 / 3) = 24",
        "**8 ÷ (3 − 8÷3)**",
        "\\boxed{\\frac{8}{3 - \\frac83}}",
    ] {
        assert!(
            game.check(reply).is_ok(),
            "{reply}: {:?}",
            game.check(reply)
        );
    }
    for (reply, fault) in [
        ("Answer: 3 + 3 + 8 + 8 = 24", "equals 22"),
        ("Answer: 3 x 8", "leaves out 3, 8"),
        ("Answer: 8 + 8 + 8 + 3 - 3", "8 too often"),
        ("Answer: 3 * 8 * 1", "1, not among"),
        ("Answer: 8 / (3 - 3) + 8", "divide by zero"),
        ("Answer: 8 ^ (3 / 3) + 8", "only use"),
        ("It is impossible.", "no arithmetic expression"),
    ] {
        let feedback = game.check(reply).unwrap_err().to_string();
        assert!(
            feedback.contains(fault) && !feedback.contains("24"),
            "{feedback}"
        );
    }
    assert!(
        Arithmetic::new("0.3", None)
            .unwrap()
            .check("0.1 + 0.2")
            .is_ok()
    );
    assert!(Arithmetic::new("many", None).is_err());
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
