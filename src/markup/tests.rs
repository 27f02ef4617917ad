use proptest::prelude::*;

use super::{Node, format_answer, format_reply};
use crate::testing::seeded;

/// The tree as `tag[children]`. A formula is `math[its text]`.
fn outline(nodes: &[Node]) -> String {
    let mut written = String::new();
    for node in nodes {
        match node {
            Node::Text(text) => written += text,
            Node::Element(it) if it.tag.starts_with('m') && it.tag != "math" => {
                written += &outline(&it.children)
            }
            Node::Element(it) => written += &format!("{}[{}]", it.tag, outline(&it.children)),
        }
    }
    written
}

#[track_caller]
fn check(format: fn(&str) -> Vec<Node>, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(outline(&format(text)), *expected, "{text}");
    }
}

#[test]
fn markdown_is_formatted_and_code_keeps_its_lines() {
    check(
        format_reply,
        &[
            (
                "# Plan\n1. **Add** `x`\n\nOne\ntwo",
                "h4[Plan]ol[li[strong[Add] code[x]]]p[Onebr[]two]",
            ),
            (
                "|a|b|\n|-|-|\n|1|2|",
                "table[thead[th[a]th[b]]tr[td[1]td[2]]]",
            ),
            (
                "So:\n```sh\necho $a*b \\(\n  $c\n```",
                "p[So:]pre[echo $a*b \\(\n  $c\n]",
            ),
            ("def f(x):\n    return x", "pre[def f(x):\n    return x]"),
            (
                "Try:\ndef f(x):\n    y = x\n\n    return y\n\nIt is **short**.",
                "p[Try:]pre[def f(x):\n    y = x\n\n    return y]p[It is strong[short].]",
            ),
            ("Here.\n\n{\n  \"a\": 1\n}", "p[Here.]pre[{\n  \"a\": 1\n}]"),
            (
                "<answer>\n**Step 1**Go\n</answer>",
                "p[<answer>br[]strong[Step 1]Gobr[]</answer>]",
            ),
            ("SELECT a*b*c FROM t", "pre[SELECT a*b*c FROM t]"),
            ("{\n  \"a\": \"*b*\"\n}", "pre[{\n  \"a\": \"*b*\"\n}]"),
        ],
    );
}

#[test]
fn formulas_are_found_however_they_are_delimited() {
    check(
        format_reply,
        &[
            (
                r"So \( x_1 < y_1 \), and $z$.",
                "p[So math[x1<y1], and math[z].]",
            ),
            ("\\[\na\n+ b\n\\]", "p[math[a+b]]"),
            (
                "So\n\\begin{align*}\na &= b \\\\\n&= c\n\\end{align*}",
                "p[Sobr[]math[a=b=c]]",
            ),
            ("> \\[\n> x=1\n> \\]", "blockquote[p[math[x=1]]]"),
            (r"$ \mbox{a} $", "p[math[a]]"),
            (
                "|a|b|\n|-|-|\n|$|x|$|3|",
                "table[thead[th[a]th[b]]tr[td[math[|x|]]td[3]]]",
            ),
            (r"$$\frac{1}{2}$$", "p[math[12]]"),
            (r"It is \boxed{\frac{1}{2}}.", "p[It is math[12].]"),
            (r"$\$5$ is \(50% = 1\)", "p[math[$5] is math[50%=1]]"),
            (r"\(\nonsense{x}\)", r"p[code[\nonsense{x}]]"),
        ],
    );
}

#[test]
fn money_products_and_names_stay_as_they_were_written() {
    for text in [
        "From $5-$10, or $3 and $4",
        "Soit 5$, 6$ ou 7 $",
        "2*3*4 and (a+b)*c*d",
        "2**3**2",
        "__init__ of a[i](x)",
        "[Answer]: 42",
        "a < b > c",
        "$",
    ] {
        check(format_reply, &[(text, &format!("p[{text}]"))]);
    }
}

#[test]
fn reasoning_is_folded_away() {
    check(
        format_reply,
        &[
            (
                "<think>Is it 4?</think>4",
                "details[summary[Reasoning]p[Is it 4?]]p[4]",
            ),
            ("<think>Cut off", "details[summary[Reasoning]p[Cut off]]"),
            ("4<|im_end|>", "p[4]"),
        ],
    );
}

#[test]
fn html_stays_text_and_only_web_links_are_kept() {
    check(
        format_reply,
        &[
            ("A <img src=x> <b>b</b>", "p[A <img src=x> <b>b</b>]"),
            (
                "<script>\nalert(1)\n</script>",
                "p[<script>br[]alert(1)br[]</script>]",
            ),
            (
                "[a](javascript:alert(1)) [b](/runs) ![c](https://example.com/c.png)",
                "p[[a](javascript:alert(1)) [b](/runs) a[c]]",
            ),
            (r"\(\text{<b>}\)", "p[math[<b>]]"),
        ],
    );
}

#[test]
fn an_answer_may_be_bare_latex_and_is_never_a_list() {
    check(
        format_answer,
        &[
            (r"\frac{\sqrt{2}}{2}", "math[22]"),
            (r"about \(x\)", "about math[x]"),
            ("**Paris**", "strong[Paris]"),
            ("1.", "1."),
            ("x^10 + 1", "x^10 + 1"),
            ("- 5", "- 5"),
            ("in_stock_now", "in_stock_now"),
            ("SELECT 1 FROM t", "pre[SELECT 1 FROM t]"),
        ],
    );
}

#[test]
fn what_is_nested_too_deeply_is_shown_as_its_source() {
    let quotes = format!("{} a", ">".repeat(50_000));
    check(format_reply, &[(&quotes, &format!("pre[{quotes}]"))]);
    for opening in ["{", "^{", r"\sqrt", r"\left(", r"\boxed{", r"\text{"] {
        let latex = opening.repeat(1990 / opening.len());
        let shown = outline(&format_reply(&format!(r"\({latex}\)")));
        assert!(shown.contains(&latex), "{opening}");
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn no_word_of_a_reply_is_lost(
        before in r"(\\\(|\\\)|\\\[|\\\]|\\boxed\{|[$*_`{}>é\n ]|<think>|</think>){0,12}",
        after in r"(\\\(|\\\)|\\\[|\\\]|[$*_`{}>é\n ]|<think>|</think>){0,12}",
    ) {
        let shown = outline(&format_reply(&format!("{before}\n\n731 {after}")));
        prop_assert!(shown.contains("731"), "{shown}");
    }
}
