//! The letters of multiple-choice options.

use super::*;

#[test]
fn options_are_told_from_words() {
    let cases = [
        ("A is tempting, but the answer is C.", "C"),
        ("La bonne réponse est (C).", "C"),
        ("The answer is C: 48 km", "C"),
        ("**Answer:** C) Mercury", "C"),
        ("Action: Answer(\"C\") - 48", "C"),
        ("\\boxed{\\text{(C)}}", "C"),
        ("C. Mercury", "C"),
        ("It is closest to the sun. So the right option is C.", "C"),
    ];
    assert_reads(Kind::Auto, &cases);
    assert_reads(Kind::Choice, &cases);
    assert_reads(
        Kind::Choice,
        &[("c", "C"), ("The answer is A because it floats.", "A")],
    );
    assert_abstains(
        Kind::Choice,
        &[
            "The answer is A or B.",
            "A cat sat down.",
            "I think not.",
            "Option B is wrong.",
        ],
    );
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
fn several_options_are_one_answer() {
    assert_passes(
        true,
        &[
            ("A, D", "Answer: D and A"),
            ("A, D", "The correct options are (A) and (D)."),
            (
                "A, D",
                "The right answers are **A** and **D**, because both float.",
            ),
            ("A, D", "Answer: A) cork, D) pine"),
            ("A, D", "Answer: A. cork and D. pine"),
            ("A, D", "Answer:\n- A) cork\n- D) pine\n\nBoth float."),
            ("A, D", "A) cork\nD) pine"),
            ("A, D", "Only two float. Both A and D are correct."),
            ("A, D", "\\boxed{\\text{A, D}}"),
            ("A, D", "{\"answer\": [\"A\", \"D\"]}"),
            ("A, D", "Answer: AD"),
            ("AD", "Answer: A & D"),
            ("a, d", "Les réponses exactes sont A et D."),
            ("B, C, E", "Réponses : b, c et e"),
            ("B, C", "Respuesta: B y C"),
            ("B", "Answer: B) oak, and C) is wrong"),
            ("B", "Answer: B) oak\nC) lead does not float."),
            ("C", "Answer: (C) both (A) and (B)"),
            ("C", "Answer: C) vitamins A and D"),
            ("B", "Answer: B, a tree"),
        ],
    );
    assert_passes(
        false,
        &[
            ("A", "Answer: A) cork, D) pine"),
            ("A", "Answer: (A) cork and (D) pine"),
            ("A", "The answer is A. cork and D. pine"),
            ("A", "Answer:\nA) cork\nD) pine"),
            ("D", "A) cork\nD) pine"),
            ("A", "Answer: A) cork or D) pine"),
            ("A", "Réponse : a) le liège et d) le pin"),
            ("B", "Answer: b and d"),
            ("B", "Answer: B; D"),
            ("A, D", "Answer: A or D"),
            ("A, D", "\\boxed{A} or \\boxed{D}"),
            ("A, D", "Answer: A, B and D"),
            ("A, D", "Options A and D are wrong."),
            ("A, D", "It is between A and D."),
            ("(A, B)", "\\boxed{(B, A)}"),
        ],
    );
    assert_votes(true, &[("Answer: D, A", "The answer is A and D.")]);
    assert_votes(false, &[("Answer: A, D", "Answer: A")]);
}

#[test]
fn a_letter_may_be_picked_or_in_lower_case() {
    assert_passes(
        true,
        &[
            ("D", "The answer is **d) the spleen**."),
            ("D", "Réponse : (d) la rate"),
            ("D", "The right one is option d."),
            ("D", "I'd go with D, as it filters blood."),
            ("D", "After some thought, I choose (d)."),
            ("D", "Je choisis la D."),
            ("A", "I would pick A here."),
        ],
    );
    assert_passes(
        false,
        &[
            ("D", "I would not pick D."),
            ("D", "I would never choose D."),
            ("D", "I would pick C or D."),
            ("A", "I would pick a larger one."),
            ("A", "Answer: a) 12, b) 15"),
        ],
    );
    assert_votes(
        true,
        &[("Answer: d) the spleen", "I would pick D."), ("d", "D")],
    );
}

#[test]
fn a_second_option_is_not_overlooked_however_it_is_brought_in() {
    assert_passes(
        false,
        &[
            ("A", "A) oak and C"),
            ("A", "Answer: A, maybe C"),
            ("A", "Answer: A. C is also correct."),
            ("C", "Answer: C) elm and A) oak"),
            ("C", "Many would pick C."),
        ],
    );
    assert_passes(
        true,
        &[
            ("A, C", "Answer: C) elm and A) oak"),
            ("A, C", "Answer: A as well as C"),
            ("A, C", "A) oak\n\nC) elm"),
            ("D", "D) both A and B"),
            ("c", "Answer: (C)"),
            ("C", "I would pick C. It is the only tree."),
        ],
    );
}
