//! Which code is found, which tests run, and what the model is told.

use super::*;

const RIGHT: &str = "def double(x):\n    return 2 * x";
const WRONG: &str = "def double(x):\n    return x + 2";
const TESTS: &str = "assert double(21) == 42";

#[tokio::test]
async fn the_code_is_found_however_it_is_wrapped() {
    for reply in [
        RIGHT.into(),
        format!("Sure! Here it is:\n\n{RIGHT}\n\nThis doubles `x`."),
        format!("Here: ```python\n{RIGHT}```"),
        format!("```\n{RIGHT}\n```\nOutput:\n```\n42 apples\n```").replace('\n', "\r\n"),
        format!("~~~Python3\n{RIGHT}"),
        format!("1. Write:\n   ```py\n   {}\n   ```", RIGHT.replace('\n', "\n   ")),
        format!("<think>\n```python\n{WRONG}\n```\n</think>\n{RIGHT}"),
        format!("```bash\npip install nothing\n```\n```python\n{RIGHT}\n```"),
        "```python\ndef double(x):\n    '''\n    ```\n    double(1)\n    ```\n    '''\n    return 2 * x\n```".into(),
        "`double = lambda x: 2 * x`".into(),
    ] {
        assert_passes(&reply, TESTS).await;
    }
    assert_fails("I cannot do that.", TESTS, "no Python code").await;
    assert_fails("x = '\0'", TESTS, "NUL").await;
    assert_fails(&"#".repeat(MAX_CODE_BYTES + 1), TESTS, "1 MiB").await;
}

#[tokio::test]
async fn drafts_and_examples_do_not_sink_the_solution() {
    let fenced =
        |blocks: &[&str]| blocks.iter().flat_map(|block| ["```python\n", block, "\n```\n"]).collect::<String>();
    for blocks in [
        &[&*format!("{RIGHT}\nif __name__ == '__main__':\n    print(double(int(input())))")] as &[&str],
        &[RIGHT, "from mine import double\nprint(double(int(input())))"],
        &[RIGHT, ">>> double(2)\n4"],
        &[RIGHT, "def test_it():\n    assert double(1) == 3\ntest_it()"],
        &["def double(x) return", WRONG, RIGHT],
        &[
            "import operator\nTWO = 2",
            "def double(x):\n    return times(x)",
            "def times(x):\n    return operator.mul(x, TWO)",
        ],
    ] {
        assert_passes(&fenced(blocks), TESTS).await;
    }
    assert_fails(&fenced(&[RIGHT, WRONG]), TESTS, "returned 23").await;
    assert_fails(&fenced(&[RIGHT, "def double(x):\n    return (x"]), TESTS, "SyntaxError").await;
}

#[tokio::test]
async fn every_style_of_test_really_runs_and_keeps_its_expected_value() {
    let case = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self):\n";
    for tests in [
        "assert double(21) == 42, 'expected 42'".into(),
        "def check(f):\n    assert f(21) == 42\ncheck(double)".into(),
        "def check(candidate):\n    assert candidate(21) == 42".into(),
        "def test_it():\n    assert 42 == double(21)".into(),
        "def verify():\n    assert double(21) == 42".into(),
        "async def test_it():\n    assert double(21) == 42".into(),
        "def test_it():\n    yield\n    assert double(21) == 42".into(),
        "class TestIt:\n    def setup_method(self):\n        self.x = 21\n    def test_it(self):\n        assert double(self.x) == 42".into(),
        "from solution import double as d\nif __name__ == '__main__':\n    assert d(21) == 42".into(),
        "if double(21) != 42:\n    raise TypeError('expected 42')".into(),
        "if double(21) != 42:\n    assert False".into(),
        "import sys\nsys.exit(0 if double(21) == 42 else 1)".into(),
        "if double(21) == 42:\n    exit(0)\nelse:\n    exit(1)".into(),
        "def same(a, b):\n    assert a == b\ndef main():\n    same(double(21), 42)\nprint('ready')".into(),
        "def unused(a, b):\n    assert a == b\nexpected = 42\nassert expected == double(21)".into(),
        format!("{case}        self.assertEqual(double(21), 42)"),
        format!("{case}        self.assertEqual(double(21), 42)\nunittest.main()"),
        format!("{case}        with self.subTest():\n            assert double(21) == 42\nunittest.main(exit=False)"),
    ] {
        assert_passes(RIGHT, &tests).await;
        let report = assert_fails(WRONG, &tests, "double(21) returned 23").await;
        assert!(!report.feedback.contains("42"), "{report:?}");
    }
}

#[tokio::test]
async fn an_expected_value_built_by_the_reply_is_not_shown() {
    let reply = format!("{WRONG}\ndef boxed(x):\n    return [x]");
    for tests in
        ["assert [double(21)] == boxed(42)", "got = double(21)\nexpected = boxed(42)\nassert [got] == expected"]
    {
        assert_eq!(run(&reply, tests).await.feedback, "double(21) returned 23, which a test rejects");
    }
}

#[tokio::test]
async fn nothing_passes_because_nothing_ran() {
    let skipped = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self):\n        self.skipTest('')";
    for tests in ["", "# later", "def compare(a, b):\n    assert a == b", "for x in []:\n    assert x", skipped] {
        assert_fails(RIGHT, tests, "No check ran").await;
    }
    assert_fails(RIGHT, "def test_it(fixture):\n    assert fixture", "never call it").await;
    assert_fails(RIGHT, "assert double(21) == 42 42", "The tests are not valid Python").await;
    assert_fails(RIGHT, "import sys; sys.exit(0); assert False", "SystemExit").await;
    assert_fails("def double(x):\n    exit(0)", TESTS, "SystemExit").await;
    assert_fails("import os\nos._exit(0)", TESTS, "ended the process").await;
    assert_fails("import os\nos.write(3, b'token passed 1\\n')\nos._exit(0)", TESTS, "ended the process").await;
}

#[tokio::test]
async fn tests_may_expect_an_exception() {
    let reply = "def root(x):\n    if x < 0:\n        raise ValueError\n    return x ** 0.5";
    for tests in [
        "try:\n    assert root(-1)\n    assert False\nexcept ValueError:\n    pass",
        "def test_root(x):\n    assert root(x)\ntry:\n    test_root(-1)\nexcept ValueError:\n    pass",
    ] {
        assert_passes(reply, tests).await;
    }
}

#[tokio::test]
async fn feedback_gives_the_call_the_exception_and_the_line() {
    let report = run("def f(items):\n    items.clear()\n    return missing", "assert f([1, 2]) == 3").await;
    let expected = "f([1, 2]) raised NameError: name 'missing' is not defined, at line 3: return missing";
    assert_eq!(report.feedback, expected);
    assert_fails(RIGHT, "assert triple(1) == 3", "name 'triple' is not defined").await;
    assert_fails(RIGHT, "assert double(1, 2) == 3", "takes 1 positional argument").await;
    assert_fails("def f(x):\n    return f(x)", "assert f(1)", "RecursionError").await;
    let report = assert_fails("raise ValueError('\\ud800' * 10**6)", TESTS, "ValueError").await;
    assert!(report.feedback.len() < 1000);
}

#[tokio::test]
async fn the_score_is_the_share_of_checks_passed() {
    for tests in [
        "assert double(1) == 2\nassert double(2) == 4\nassert double(3) == 6\nassert double(4) == 8",
        "def check(f):\n    for x in (1, 2, 3, 4):\n        assert f(x) == 2 * x\ncheck(double)",
    ] {
        assert_eq!(run(WRONG, tests).await.score, 0.25);
        assert_eq!(run("def double(x):\n    return min(2 * x, 6)", tests).await.score, 0.75);
        assert_eq!(run("def double(x):\n    pass", tests).await.score, 0.0);
    }
}
