//! Where a reply gives its answer, and when it gives none.

use super::*;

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
fn a_label_above_the_working_gives_neither_a_step_number_nor_an_intermediate_value() {
    let replies = [
        "Réponse :\n\n1. On part de 30.\n2. 30 + 12 = 42.\n\nDonc, il reste 42 caisses.",
        "**Answer:**\n1) 30 + 20 = 50\n2) 50 - 8 = 42",
        "### Answer\n**1.** Add: 30 + 20 = 50\n**2.** Subtract: 50 - 8 = 42",
        "Réponse : Après l'ajout, on a 30 + 20 = 50. Ensuite, 50 - 8 = 42. Donc, il en reste 42.",
        "Answer: If 20 come and 8 go, the gain is 12. We had 30, and 30 + 12 = 42. So there are 42.",
        "Question: How many?\nAnswer: 30 + 20 = 50. Then 50 - 8 = 42.",
        "The answer is found by adding the 12 others:\n30 + 12 = 42",
        "La réponse est donc obtenue en ôtant les 8 caisses :\n\n50 - 8 = 42\n\nIl y a donc 42 caisses.",
        "The answer is straightforward. 30 + 12 = 42, so there are 42.",
        "La réponse est simple car rien ne part.\n\nDonc, il y a 42 caisses.",
        // These labels give the result, whatever follows.
        "The answer is 42, as this check shows:\n42 / 6 = 7",
        "The answer is 42, as expected.",
        "Answer: 42 crates in 6 rows. 42 / 6 = 7, so a row has 7.",
        "Answer: Ana is 42. 42 / 2 = 21, so her son is 21.",
        "Final answer: 6 * 7 = 42. So each row has 7.",
        "6 * 7 = 42\nAnswer: The 6 rows hold a total of **42**. So half is 42 / 2 = 21.",
        "Answer: 42.\n1. Take 6 rows.\n2. Put 7 in each.",
    ];
    let cases = replies.map(|reply| (reply, "42"));
    for kind in [Kind::Auto, Kind::Number, Kind::Math] {
        assert_reads(kind, &cases);
        assert_abstains(
            kind,
            &[
                "Answer:\n1. Unplug it.\n2. Wait.",
                "The answer is:\n1. Figs: 5\n2. Plums: 7",
            ],
        );
    }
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
            "The answer is 2 hours and a half.",
            "\\boxed{x + 1}",
            "\\boxed{[.1 = eii$$}",
            "{\"reasoning\": \"4 + 1 = 5\", \"answer\": \"5",
            "{\"reasoning\": \"4 + 1 = 5\", \"answer\": null}",
            "<think>It could be 5",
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
fn a_pair_is_read_after_its_working() {
    assert_passes(
        true,
        &[
            (
                "(2, 7)",
                "$b = 9 - 2 = 7$ Thus the point $(a, b)$ is $(2, 7)$.",
            ),
            ("(2, 7)", "b = 9 - 2 = 7\nSo the solution is (2, 7)."),
            ("(2, 7)", "We get b = 9 - 2 = 7, hence the pair is (2, 7)."),
            ("(2, 7)", "b = 9 - 2 = 7. Therefore (a, b) = (2, 7)."),
        ],
    );
    assert_passes(
        false,
        &[("7", "$b = 9 - 2 = 7$ Thus the point $(a, b)$ is $(2, 7)$.")],
    );
}

#[test]
fn an_answer_that_the_writer_disowns_is_not_theirs() {
    assert_passes(
        false,
        &[
            ("5", "The wrong answer is 5."),
            ("Lyon", "I doubt that the city is Lyon."),
            ("Lyon", "Some claim the city is Lyon."),
        ],
    );
    assert_passes(
        true,
        &[
            ("Lyon", "It is probably Lyon."),
            ("Lyon", "It was Lyon, not Paris."),
        ],
    );
    assert_reads(Kind::Number, &[("She has twelve marbles.", "12")]);
}
