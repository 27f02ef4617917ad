//! Replies that hold more than a solution, or less than a whole program.

use super::*;

const RIGHT: &str = "def half(x):\n    return x / 2";
const WRONG: &str = "def half(x):\n    return x - 2";
const TESTS: &str = "assert half(10) == 5";

#[tokio::test]
async fn a_demonstration_after_a_definition_decides_nothing() {
    for demo in [
        "size = float(input())\nprint(half(size))",
        "print(half(some_value))",
        "assert half(3) == 1",
        "while True:\n    try:\n        print(half(int(input())))\n    except:\n        pass",
        "def ask():\n    while True:\n        try:\n            return int(input())\n        except Exception:\n            pass\nask()",
        "import unittest\nclass Own(unittest.TestCase):\n    def test_it(self):\n        self.fail()\nunittest.main()",
        "import argparse\nparser = argparse.ArgumentParser()\nparser.add_argument('x')\nparser.parse_args()",
        "import not_installed\n@not_installed.case\ndef test_it():\n    pass",
        ">>> half(4)\n2.0",
    ] {
        assert_passes(&format!("```python\n{RIGHT}\n{demo}\n```"), TESTS).await;
        assert_fails(
            &format!("```python\n{WRONG}\n{demo}\n```"),
            TESTS,
            "returned 8",
        )
        .await;
    }
    let after_a_helper = format!("def one():\n    return 1\nprint(two())\n{RIGHT}");
    assert_passes(&after_a_helper, TESTS).await;
    let postponed = "from __future__ import annotations\ndef one(): pass\ndef half(x: Unknown):\n    return x / 2";
    assert_passes(postponed, TESTS).await;
}

#[tokio::test]
async fn nothing_else_is_forgiven() {
    assert_fails(&format!("import absent\n{RIGHT}"), TESTS, "absent").await;
    assert_fails("total = 5\nprint(totl)", "assert total == 5", "NameError").await;
    assert_fails(&format!("{RIGHT}\nexit(0)"), TESTS, "SystemExit").await;
    assert_fails(&format!("{RIGHT}\n@absent\n{WRONG}"), TESTS, "absent").await;
    assert_fails(
        &format!("{RIGHT}\nfrom absent import half"),
        TESTS,
        "absent",
    )
    .await;
    let broken_constant = "def half(x):\n    return x * HALF\nHALF = 1 / 0";
    assert_fails(
        broken_constant,
        TESTS,
        "Before the tests: The code raised ZeroDiv",
    )
    .await;
}

#[tokio::test]
async fn a_closing_fence_needs_no_opening_one() {
    for end in [
        "\n```",
        "```\nDone.",
        "\n```\nTry it:\n```python\nprint(half(2))\n```",
    ] {
        assert_passes(&format!("{RIGHT}{end}"), TESTS).await;
        assert_fails(&format!("{WRONG}{end}"), TESTS, "returned 8").await;
    }
    assert_passes(
        &format!("{WRONG}\nThat is off. Rather:\n```\n{RIGHT}\n```"),
        TESTS,
    )
    .await;
}

#[tokio::test]
async fn a_reply_continues_the_starter_or_relies_on_it() {
    let code =
        "from math import floor\ndef two():\n    return 2\ndef half(x):\n    '''Rounds down.'''";
    let in_words = format!("Finish this:\n```python\n{code}\n```");
    let signature_only = code.replace("\n    '''Rounds down.'''", "");
    let sandbox = Sandbox::new(settings());
    let [stub, draft] = ["raise NotImplementedError", "y = x // 2\n    return y"]
        .map(|body| format!("{code}\n    {body}"));
    for starter in [code, &in_words, &signature_only, &stub, &draft] {
        for reply in [
            "def half(x):\n    return floor(x / two())",
            "    y = x / two()\n    return floor(y)",
            "y = x / two()\n    return floor(y)\n```",
            "Here is the body:\n```python\nif x:\n    x = floor(x / two())\nreturn x\n```",
            "return cut(x)\n\ndef cut(x):\n    return x // two()",
            "```python\nreturn cut(x)\n```\nwith\n```python\ndef cut(x):\n    return x // two()\n```",
            "```python\nreturn 5\n```\nOr rather:\n```python\nreturn x // two()\n```",
            "```python\nreturn x // two()\n```\nA common mistake:\n```python\nreturn 5\n```",
            "```python\nreturn x // two()\n```\nSo:\n```python\n>>> half(4)\n2\n```",
            "Here is the body:\n    y = x // two()\n    return y\nThat is all.",
        ] {
            for (reply, is_right) in [(reply.into(), true), (reply.replace("two()", "3"), false)] {
                let report = sandbox.run_tests(starter, &reply, TESTS).await.unwrap();
                assert_eq!(report.passed, is_right, "{starter}\n{reply}\n{report:?}");
            }
        }
    }
}

#[tokio::test]
async fn a_starter_may_hold_only_helpers() {
    let (starter, reply) = (
        "def two():\n    return 2",
        "def half(x):\n    return x / two()",
    );
    let sandbox = Sandbox::new(settings());
    let report = sandbox.run_tests(starter, reply, TESTS).await.unwrap();
    assert!(report.passed, "{report:?}");
}
