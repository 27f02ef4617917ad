//! Written cases: what is read, what is equal, what is refused.

use serde_json::json;

use super::*;

fn read(kind: Kind, reply: &str) -> Option<String> {
    Reader::new(kind, None)
        .unwrap()
        .read(reply)
        .map(|answer| answer.canonical)
}

#[track_caller]
pub fn assert_reads(kind: Kind, cases: &[(&str, &str)]) {
    let wrong = cases
        .iter()
        .map(|(reply, answer)| (reply, answer, read(kind, reply)));
    let wrong: Vec<_> = wrong
        .filter(|(_, answer, found)| found.as_deref() != Some(**answer))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[track_caller]
pub fn assert_abstains(kind: Kind, replies: &[&str]) {
    let wrong: Vec<_> = replies
        .iter()
        .filter_map(|reply| Some((reply, read(kind, reply)?)))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

pub fn passes(kind: Kind, expected: &str, reply: &str) -> bool {
    Expected::new(expected, kind)
        .unwrap()
        .check(&Reader::new(kind, None).unwrap(), reply)
        .0
}

/// Each pair, both ways round, as an expected answer and a boxed one.
#[track_caller]
pub fn assert_compare(equal: bool, pairs: &[(&str, &str)]) {
    let differs = |a, b| {
        [Kind::Auto, Kind::Math]
            .iter()
            .any(|kind| passes(*kind, a, &format!("So \\boxed{{{b}}}.")) != equal)
    };
    let wrong: Vec<_> = pairs
        .iter()
        .filter(|(a, b)| differs(a, b) || differs(b, a))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn an_announced_number_is_found_among_others() {
    let cases = [
        ("First 12, then 30. The answer is 42.", "42"),
        ("The answer is 41. No, wait: the answer is 42.0", "42"),
        ("**Final Answer:** 42 crates (over 3 trips)", "42"),
        ("### Final Answer\n\n42", "42"),
        ("The answer is:\n\\[\n\\frac{84}{2}\n\\]", "42"),
        (
            "The answer to the riddle is that Ana keeps 42 of the 60 coins.",
            "42",
        ),
        (
            "\\boxed{42}\nThis answer is consistent with all 3 clues.",
            "42",
        ),
        ("6 rows of 7.\n#### 42", "42"),
        ("<answer>42</answer> after 2 checks", "42"),
        (
            "{\"steps\": \"a \"quoted\" 7\n\\( x \\)\", \"answer\": \"$42\", \"tries\": 2}",
            "42",
        ),
        ("{'final_answer': 42}", "42"),
        ("Réponse finale : 42 caisses, soit 3 de plus.", "42"),
        ("The answer is forty-two crates.", "42"),
        ("The answer is 42!", "42"),
        ("The answer is 42 (6 * 7).", "42"),
        ("Answer:\n- 42 crates", "42"),
        ("The answer is 4.2 x 10^1 kg.", "42"),
        ("The answer is $n = 42$.", "42"),
    ];
    assert_reads(Kind::Auto, &cases);
    assert_reads(Kind::Number, &cases);
}

#[test]
fn a_worked_solution_is_read_from_its_conclusion() {
    let cases = [
        ("30 + 20 - 8 = 42", "42"),
        (
            "Twelve more board. So there are 42 people on the bus.",
            "42",
        ),
        ("There are 42 people on the bus.", "42"),
        ("Il reste **42** voyageurs.", "42"),
        (
            "Il en monte 12. Il y a donc 42 voyageurs après 2 arrêts.",
            "42",
        ),
        (
            "50 - 8 = 42\nAfter 2 stops, the bus holds 42 people.\nLet me know if you need more!",
            "42",
        ),
        ("She had $50 and spent $8, so she has $42 left.", "42"),
        (
            "3. **Add the 2 legs:** 30 miles + 12 miles = 42 miles",
            "42",
        ),
        ("Therefore, it takes 42 hours to dig 30 holes.", "42"),
        ("Putting it together:\n\\[\n6 \\times 7 = 42\n\\]", "42"),
        ("The bag weighs 42g.", "42"),
        ("There are 42 left. This is because 8 got off.", "42"),
        ("There are **42** left. 8 got off.", "42"),
    ];
    assert_reads(Kind::Auto, &cases);
    assert_reads(Kind::Number, &cases);
}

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
fn free_text_has_no_answer() {
    assert_abstains(
        Kind::Auto,
        &[
            "",
            "Sorry, I cannot say.",
            "I don’t know.",
            "The wall went up in 1961 and divided the city for 28 years. It finally fell in 1989.",
            "Printing spread quickly. So by 1500 the continent had changed.",
            "Rust has 3 loop forms. Each suits a different job, and most code uses 2 of them.",
            "Ten thousand leaves fall\nover 2 quiet rivers\nautumn keeps no count",
            "```python\ndef f():\n    answer: int = 5\n    return answer\n```",
            "total = 0\nfor x in xs:\n    total += 1\nprint(total)",
            "Why do we dream? The answer is complicated.\n\nSome say memory. Others say noise.",
            "In Python, x = 5 assigns a value. Lists can hold 3 kinds of things.",
            "Water boils when its vapour pressure reaches that of the air around it.",
        ],
    );
}

#[test]
fn a_hedge_a_denial_or_a_cut_off_reply_is_no_number() {
    assert_abstains(
        Kind::Number,
        &[
            "The answer is 5 or 6.",
            "The answer is 5 cats or 6 cats.",
            "The answer is not 5.",
            "The answer is 5, 6.",
            "The answer is 5-6.",
            "The answer is between 5 and 6.",
            "The answer is less than 5.",
            "Step 1: add.\nStep 2: subtract.",
            "The answer is 2 hours 30 minutes.",
            "The answer is 2 and a half.",
            "\\boxed{x + 1}",
            "\\boxed{[.1 = eii$$}",
            "{\"reasoning\": \"4 + 1 = 5\", \"answer\": \"5",
            "{\"reasoning\": \"4 + 1 = 5\", \"answer\": null}",
            "<think>It could be 5",
        ],
    );
}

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
fn reasoning_is_never_visible() {
    for (reply, said) in [
        ("<think>1</think> 2", "2"),
        ("1</thinking>\n2", "2"),
        ("<think>1</think>2<REASONING>3", "2"),
        ("2 <think>1</think>", "2"),
        ("<think>1", ""),
        (
            "Strip the `<think>` tag if a < b.",
            "Strip the `<think>` tag if a < b.",
        ),
    ] {
        assert_eq!(visible(reply), said);
    }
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
fn a_pattern_gives_its_last_match_and_nothing_else() {
    let reader = Reader::new(Kind::Auto, Some(r"score=(\S+)")).unwrap();
    assert_eq!(
        reader
            .read("score=1 score=2.50 The answer is 3")
            .unwrap()
            .canonical(),
        "2.5"
    );
    assert!(reader.read("The answer is 3").is_none());
    for (pattern, fault) in [
        ("(", "regex"),
        ("a", "one group"),
        ("(a)(b)", "one group"),
        (r"(\w{999}){999}", "size"),
    ] {
        assert!(
            Reader::new(Kind::Auto, Some(pattern))
                .unwrap_err()
                .to_string()
                .contains(fault),
            "{pattern}"
        );
    }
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
