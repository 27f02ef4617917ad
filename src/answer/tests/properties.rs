//! Seeded properties, over formulas built from a small grammar, and texts made to be slow.

use fastrand::Rng;

use super::*;

fn pick<'a>(rng: &mut Rng, options: &[&'a str]) -> &'a str {
    options[rng.usize(..options.len())]
}

/// Fills each `#` of a random shape.
fn fill(rng: &mut Rng, shapes: &[&str], mut part: impl FnMut(&mut Rng) -> String) -> String {
    pick(rng, shapes)
        .chars()
        .map(|c| if c == '#' { part(rng) } else { c.to_string() })
        .collect()
}

fn expression(rng: &mut Rng, depth: u32) -> String {
    if depth == 0 || rng.bool() {
        return pick(
            rng,
            &["1", "2", "4", "0.5", "0.333333", "x", "y", "\\pi", "i"],
        )
        .to_owned();
    }
    fill(
        rng,
        &[
            "# + #",
            "# - #",
            "(#)(#)",
            "\\frac{#}{#}",
            "\\sqrt{#}",
            "(#)^2",
        ],
        |rng| expression(rng, depth - 1),
    )
}

fn formula(rng: &mut Rng) -> String {
    let shapes = [
        "#",
        "#",
        "#\\%",
        "x = #",
        "# = #",
        "# < #",
        "(#, #)",
        "[#, #)",
        "\\{#, #, #\\}",
        "# \\pm #",
        "# km",
    ];
    fill(rng, &shapes, |rng| expression(rng, 2))
}

fn boxed(kind: Kind, formula: &str) -> Option<Answer> {
    Reader::new(kind, None)
        .unwrap()
        .read(&format!("\\boxed{{{formula}}}"))
}

#[test]
fn sameness_is_reflexive_and_symmetric() {
    let mut rng = Rng::with_seed(1);
    let answers: Vec<_> = (0..400)
        .filter_map(|_| boxed(Kind::Math, &formula(&mut rng)))
        .collect();
    let mut equal_in_other_words = 0;
    for a in &answers {
        assert!(a.value.same(&a.value), "{a:?}");
        for b in &answers {
            assert_eq!(a.same(b), b.same(a), "{a:?} {b:?}");
            equal_in_other_words += usize::from(a.same(b) && a.canonical != b.canonical);
        }
    }
    assert!(
        equal_in_other_words > 20,
        "the sample must exercise equality: {equal_in_other_words}"
    );
}

#[test]
fn the_canonical_text_matches_the_reply_it_came_from() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..500 {
        let reply = format!("The answer is ${}$.", formula(&mut rng));
        for kind in [Kind::Auto, Kind::Number, Kind::Math] {
            let reader = Reader::new(kind, None).unwrap();
            if let Some(answer) = reader.read(&reply) {
                assert!(
                    Expected::new(answer.canonical(), kind)
                        .unwrap()
                        .check(&reader, &reply)
                        .0,
                    "{reply} {kind:?}"
                );
            }
        }
    }
}

#[test]
fn the_canonical_text_of_what_fuzzing_found_matches_too() {
    for (kind, reply) in [
        (Kind::Number, "3^{2500}/7^{1400}"),
        (Kind::Auto, "\\boxed{=A,\\!}"),
        (
            Kind::Math,
            "<answer>C(10,10) = 1, since it is\nwhat it is</answer>",
        ),
        (Kind::Auto, "4-99!"),
        (Kind::Auto, "\\boxed{1 = B$}"),
        (Kind::Math, "**A_"),
        (Kind::Text, "$$$$$$$B$$$$$$$$$$$"),
    ] {
        let reader = Reader::new(kind, None).unwrap();
        let answer = reader.read(reply).unwrap();
        assert!(
            Expected::new(answer.canonical(), kind)
                .unwrap()
                .check(&reader, reply)
                .0,
            "{reply}"
        );
    }
}

#[test]
fn expanding_keeps_a_value_and_adding_one_changes_it() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..300 {
        let (a, b) = (expression(&mut rng, 1), expression(&mut rng, 1));
        let square = boxed(Kind::Math, &format!("(({a}) + ({b}) + 9)^2")).unwrap();
        let expanded = format!("({a})^2 + 2({a})({b} + 9) + ({b} + 9)^2");
        assert!(
            square.same(&boxed(Kind::Math, &expanded).unwrap()),
            "{expanded}"
        );
        assert!(
            !square.same(&boxed(Kind::Math, &format!("{expanded} + 1")).unwrap()),
            "{expanded}"
        );
    }
}

#[test]
fn pathological_text_is_never_mistaken_for_a_number() {
    let game = Arithmetic::new("24", None).unwrap();
    for piece in [
        "{",
        "(",
        "9^",
        "\\frac{",
        "\\sqrt",
        "\\boxed{",
        "999!",
        "[1,",
        "$ ",
        "\"answer\":[",
        "<think>",
        "|",
    ] {
        for count in [200, 20_000] {
            let reply = format!("The answer is \\boxed{{{}9}}", piece.repeat(count));
            assert!(!passes(Kind::Auto, "24", &reply), "{piece}");
            assert!(
                game.check(&reply).is_err() && json_in(&reply).is_err(),
                "{piece}"
            );
        }
    }
}

#[test]
fn long_runs_of_words_and_markers_are_read_without_a_wrong_answer() {
    for piece in [
        "A) x, ",
        "deux cent ",
        "12 € 50 ",
        "<|im_end|>",
        "not ",
        "'",
        "答案是",
        "answers ",
        "the ",
        "pick ",
    ] {
        let reply = format!("Answer: {}", piece.repeat(5000));
        assert!(
            !passes(Kind::Auto, "24", &reply) && !declines(&reply),
            "{piece}"
        );
    }
}
