use proptest::prelude::*;
use serde_json::{Value, json};

use super::{BallotReader, Content, Gold, Reading, merge};
use crate::testing::seeded;

fn reader(arguments: Value) -> BallotReader {
    let reading: Reading = serde_json::from_value(arguments).unwrap();
    reading.reader().unwrap()
}

/// Each case is a reply and the label that it gives, which is empty for none.
fn assert_labels(labels: &[&str], cases: &[(&str, &str)]) {
    let reader = reader(json!({"labels": labels}));
    let misread: Vec<_> = cases
        .iter()
        .map(|(reply, label)| (reply, label, reader.read_text(reply)))
        .filter(|(_, label, found)| found.answer().unwrap_or_default() != **label)
        .collect();
    assert!(misread.is_empty(), "{misread:?}");
}

#[test]
fn a_label_is_found_however_it_is_dressed() {
    assert_labels(
        &["Delivery", "damaged item", "sécurité"],
        &[
            ("`DELIVERY`", "Delivery"),
            ("damaged_item", "damaged item"),
            ("Label: delivery\nSentiment: angry", "Delivery"),
            (r#"{"topic": "delivery", "sentiment": "angry"}"#, "Delivery"),
            ("Catégorie : Securite", "sécurité"),
            (
                "<think>sécurité?</think>It is about the delivery.",
                "Delivery",
            ),
            ("Not a delivery problem but a damaged item.", "damaged item"),
            ("Damaged item rather than delivery.", "damaged item"),
            (
                "The delivery was on time.\n\n**Label:** damaged-item",
                "damaged item",
            ),
            (
                "Delivery. A damaged item would come with a photo.",
                "Delivery",
            ),
            (
                "They mention the delivery, but this is a **damaged item**.",
                "damaged item",
            ),
            (
                "Delivery was fine, so \\boxed{damaged item}",
                "damaged item",
            ),
            (
                r#"{"why": "late delivery", "category": "Damaged Item"}"#,
                "damaged item",
            ),
            (
                r#"{"topic": "delivery", "note": "no damaged item"}"#,
                "Delivery",
            ),
        ],
    );
}

#[test]
fn a_stated_label_beats_one_that_is_only_talked_about() {
    let english = [
        "I first thought invoice, but it is delivery",
        "Although they quote an invoice, this is a delivery issue.",
        "It's about delivery, since they paid the invoice and waited.",
        "They quote an invoice. I would classify this as delivery.",
        "Delivery, as the invoice was paid.",
        "invoice... actually, delivery",
        "Label: invoice\nWait, it is delivery.",
        "Category: delivery | Runner-up: invoice",
        "<label>delivery</label>\n<why>no word of an invoice, only of the other invoice</why>",
        "{'label': 'delivery', 'why': 'invoice paid'}",
        "- invoice: no\n- delivery: yes",
        "In other words, delivery.",
        "delivery - not enough information",
    ];
    assert_labels(
        &["delivery", "invoice", "other"],
        &english.map(|reply| (reply, "delivery")),
    );
    let french = [
        "J'ai pensé à la facture, mais c'est la livraison.",
        "Bien qu'il cite une facture, il s'agit d'un problème de livraison.",
        "Livraison\u{a0}: la facture est payée",
    ];
    assert_labels(
        &["livraison", "facture"],
        &french.map(|reply| (reply, "livraison")),
    );
}

#[test]
fn a_reply_with_no_label_or_several_has_no_answer() {
    assert_labels(
        &["delivery", "invoice"],
        &[
            ("delivery and invoice", ""),
            ("**delivery** or invoice", ""),
            ("delivery\ninvoice", ""),
            ("Label: delivery, invoice", ""),
            (r#"{"labels": ["delivery", "invoice"]}"#, ""),
            ("This is not about delivery.", ""),
            ("It resembles a delivery problem.\nLabel: returns", ""),
            ("redelivery", ""),
            ("It is a delivery issue and an invoice issue.", ""),
            ("It is delivery, but it could be invoice.", ""),
            ("It is about delivery as well as the invoice.", ""),
            ("It is delivery. It is also invoice.", ""),
            ("Label: delivery, or else invoice", ""),
            ("There is an invoice in the delivery.", ""),
            ("I cannot tell whether this is about delivery.", ""),
        ],
    );
}

#[test]
fn labels_that_hold_one_another_or_are_common_words_stay_apart() {
    assert_labels(
        &["urgent", "not urgent", "unknown"],
        &[
            ("NotUrgent", "not urgent"),
            ("This isn't urgent.", "not urgent"),
            ("Unknown.", "unknown"),
            ("The category is unknown.", "unknown"),
        ],
    );
    assert_labels(&["C", "C++", "C#"], &[("It is in C++.", "C++"), ("c", "C")]);
    assert_labels(
        &["A", "A-", "B"],
        &[("This is a B.", "B"), ("Grade: A-", "A-")],
    );
    assert_labels(
        &["-1", "1", "4", "5"],
        &[("I give it 4 out of 5.", "4"), ("-1", "-1")],
    );
    assert_labels(&["yes", "no"], &[("Yes, there is no doubt.", "yes")]);
    assert_labels(&["正面", "负面"], &[("这条评论是正面的。", "正面")]);
}

#[test]
fn bad_arguments_are_named() {
    for (name, value) in [
        ("labels", json!(["to do", "To-Do"])),
        ("labels", json!(["done", " "])),
        ("answer_path", json!("/items/*/name")),
        ("answer_path", json!("/a~b")),
        ("ignore_fields", json!(["note"])),
    ] {
        let reading: Reading = serde_json::from_value(json!({name: value})).unwrap();
        assert!(reading.reader().unwrap_err().detail.starts_with(name));
    }
}

fn code_key(reply: &str) -> Option<String> {
    match reader(json!({})).read_text(reply) {
        Content::Code(form) => Some(form.key),
        _ => None,
    }
}

#[test]
fn code_is_the_same_when_only_its_spacing_differs() {
    let query = "UPDATE stock SET left = 3";
    for (first, second, are_same) in [
        (
            query,
            "Run this:\n```sql\nUPDATE stock\n  SET left=3;\n```\nIt leaves 3.",
            true,
        ),
        (query, "You need `UPDATE stock SET left = 3`.", true),
        (
            "select 1 from t where a = 'x y'",
            "select 1 from t where a = 'xy'",
            false,
        ),
        (
            "def f():\n  return 3",
            "```py\ndef f():\n    return 3\n```",
            true,
        ),
        ("if a:\n  b()\n  c(3)", "if a:\n  b()\nc(3)", false),
        (query, r#"{"answer": "UPDATE stock SET left = 3"}"#, true),
        (query, "<answer>UPDATE stock SET left = 3</answer>", true),
        ("n = 3\nprint(n)", "n=3\n\nprint( n )", true),
        ("head -n 3 log", "tail -n 3 log", false),
        ("chmod 755 a", "chmod 755 b", false),
        ("lambda x: x + 3", "lambda x: x - 3", false),
        (
            "rows.filter(r => r.id === 3)",
            "int f() { return 3; }",
            false,
        ),
        (
            "MATCH (n) WHERE n.id = 3 RETURN n",
            "MERGE INTO t USING s ON t.id = 3",
            false,
        ),
    ] {
        let keys = [first, second].map(|reply| code_key(reply).expect(reply));
        assert_eq!(keys[0] == keys[1], are_same, "{keys:?}");
    }
}

#[test]
fn words_and_workings_are_not_code() {
    for reply in [
        "Select the third one from the list.",
        "x = 3",
        "if x = 2, the total is 3",
        "```\n3\n```",
        "```python\nprint(1 + 2)\n```\nSo she has 3 left.",
        "```sql\nSELECT count(*) FROM t\n```\nThe answer is 3.",
    ] {
        assert_eq!(code_key(reply), None, "{reply}");
    }
}

#[test]
fn an_answer_field_is_the_answer_and_any_other_object_has_fields() {
    let read = |reply| reader(json!({})).read_text(reply);
    assert_eq!(read(r#"{"why": "sum", "answer": 3}"#).answer(), Some("3"));
    for reply in [
        "Here it is:\n```json\n{\"pages\": 3}\n```\nIt has 3 pages.",
        r#"{"faq": [{"question": "How many?", "answer": 3}]}"#,
        r#"[{"pages": 3}]"#,
    ] {
        assert!(matches!(read(reply), Content::Object(_)), "{reply}");
    }
}

#[test]
fn a_broken_object_gives_no_number_and_an_empty_field_is_no_refusal() {
    let read = |reply| reader(json!({})).read_text(reply);
    assert!(matches!(
        read(r#"{"town": "Oslo", "pages": 3,}"#),
        Content::Nothing
    ));
    assert_eq!(read(r#"{"why": "sum", "answer": 3,}"#).answer(), Some("3"));
    assert!(matches!(
        read(r#"{"final_answer": null}"#),
        Content::Refusal
    ));
    assert!(matches!(
        read(r#"{"user": "ab", "security_answer": null}"#),
        Content::Object(_)
    ));
}

#[test]
fn a_query_in_a_field_is_the_same_whatever_its_spacing() {
    let key = |query: &str| super::object::key_of(&query.into());
    assert_eq!(
        key("SELECT a, b FROM t WHERE id = 3;"),
        key("SELECT a,b FROM t WHERE id=3")
    );
    assert_ne!(key("1, 5"), key("1,5"));
}

#[test]
fn a_long_name_over_a_long_list_is_compared_whole() {
    let reply = json!({"k".repeat(10_000): vec![0; 10_000]}).to_string();
    assert!(matches!(
        reader(json!({})).read_text(&reply),
        Content::Value(_)
    ));
}

#[test]
fn grading_is_exact_apart_from_the_fields_that_are_left_out() {
    let ignoring = json!({"ignore_fields": ["/rows/*/id"]});
    let gold = r#"{"city": "Oslo", "rows": [{"id": 1, "n": 2}]}"#;
    let city = json!({"answer_path": "/city"});
    for (arguments, expected, reply, is_right) in [
        (
            &ignoring,
            gold,
            r#"{"rows": [{"n": 2.0}], "city": "Oslo"}"#,
            true,
        ),
        (
            &ignoring,
            gold,
            r#"{"rows": [{"n": 2}], "city": "OSLO"}"#,
            false,
        ),
        (&ignoring, gold, r#"{"rows": [], "city": "Oslo"}"#, false),
        (&city, "Oslo", r#"{"city": "oslo", "answer": 3}"#, true),
        (
            &city,
            gold,
            r#"{"name": "go", "arguments": {"city": "Oslo"}}"#,
            true,
        ),
        (
            &ignoring,
            r#"{"rows": [{"id": 1}]}"#,
            r#"{"answer": {"rows": [{"id": 5}]}}"#,
            true,
        ),
        (&city, "Oslo", r#"{"town": "Oslo"}"#, false),
        (&json!({"answer_path": "/n"}), "1/2", r#"{"n": 0.5}"#, true),
        (
            &json!({"labels": ["ham", "spam"]}),
            "HAM",
            "Ham, not spam.",
            true,
        ),
        (
            &json!({"labels": ["ham", "spam"]}),
            "ham",
            "ham or spam",
            false,
        ),
    ] {
        let gold = Gold::new(expected, &reader(arguments.clone())).unwrap();
        assert_eq!(gold.grade(reply).is_right, is_right, "{reply}");
    }
    let leaves = reader(ignoring).graded_leaves(gold).unwrap();
    assert_eq!(
        leaves,
        [
            ("/city".into(), json!("Oslo")),
            ("/rows/0/n".into(), json!(2))
        ]
    );
}

#[test]
fn a_merge_keeps_what_most_have() {
    let values = [
        json!({"a": 1, "list": [1, 2, 3], "own": true}),
        json!({"a": 2, "list": [1, 5], "b": null}),
        json!({"a": 2.0, "list": [4, 5], "b": null}),
    ];
    let merged = merge(&values.each_ref());
    assert_eq!(merged, json!({"a": 2, "list": [1, 5], "b": null}));
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_reply_can_be_read(pieces in prop::collection::vec(prop::sample::select(vec![
        "```", "sql", "\n", " ", "é", "字", "SELECT", " FROM ", "`", "{", "}", "\":", "\"a", "[", "]",
        "Label:", "a", "-", "**", "not ", "if (", ":", ".", "Wait", " is ", "</", "no",
    ]), 0..24)) {
        let reply = pieces.concat();
        reader(json!({})).read_text(&reply);
        let found = reader(json!({"labels": ["a", "É"]})).read_text(&reply);
        prop_assert!([None, Some("a"), Some("É")].contains(&found.answer()));
    }
}
