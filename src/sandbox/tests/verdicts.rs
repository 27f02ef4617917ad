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
        format!("## Solution\nHere it is:\n{RIGHT}\n\n- It doubles"),
        format!("{RIGHT}\n\n`double` is pure"),
        format!("{RIGHT}\n1. Multiply"),
        format!("{RIGHT}\ndouble returns twice its argument."),
        format!("{RIGHT}\n<code>double</code> is pure"),
        format!("<code>{RIGHT}</code>"),
        format!("Here:\n[PYTHON]\n{RIGHT}\n[/PYTHON]\n[TESTS]"),
    ] {
        assert_passes(&reply, TESTS).await;
    }
    assert_fails("I cannot do that.", TESTS, "no Python code").await;
    assert_fails("x = '\0'", TESTS, "NUL").await;
    assert_fails(&"#".repeat(MAX_CODE_BYTES + 1), TESTS, "1 MiB").await;
}

#[tokio::test]
async fn drafts_and_examples_do_not_sink_the_solution() {
    let fenced = |blocks: &[&str]| {
        blocks
            .iter()
            .flat_map(|block| ["```python\n", block, "\n```\n"])
            .collect::<String>()
    };
    for blocks in [
        &[&*format!(
            "{RIGHT}\nif __name__ == '__main__':\n    print(double(int(input())))"
        )] as &[&str],
        &[
            RIGHT,
            "from mine import double\nprint(double(int(input())))",
        ],
        &[RIGHT, ">>> double(2)\n4"],
        &[
            RIGHT,
            "def test_it():\n    assert double(1) == 3\ntest_it()",
        ],
        &[RIGHT, "def double(x):"],
        &[RIGHT, "def double(x: int) -> int"],
        &[
            RIGHT,
            "def double(x):\n    '''Twice\n    x.'''\n    ...\nprint(double(1))",
        ],
        &[RIGHT, &format!("# Wrong\n{WRONG}")],
        &[WRONG, "def double(x): return 2 * x"],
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
    assert_fails(
        &fenced(&[RIGHT, "def double(x):\n    return (x"]),
        TESTS,
        "SyntaxError",
    )
    .await;
}

#[tokio::test]
async fn an_illustration_does_not_replace_the_solution_and_a_correction_does() {
    for (first, tests) in [
        ("", TESTS),
        ("class Box: pass\n", "assert Box() and double(21) == 42"),
    ] {
        let reply = |early, lead, late| {
            format!("```python\n{first}{early}\n```\n{lead}\n\n```python\n{late}\n```")
        };
        for lead in [
            "A common mistake is:",
            "**Incorrect:**",
            "Don't do this:",
            "Usage with your own:",
        ] {
            assert_passes(&reply(RIGHT, lead, WRONG), tests).await;
            assert_fails(&reply(WRONG, lead, RIGHT), tests, "returned 23").await;
        }
        for lead in [
            "Sorry, that was wrong.",
            "That is a common mistake. Here is the fix:",
        ] {
            assert_passes(&reply(WRONG, lead, RIGHT), tests).await;
        }
    }
}

#[tokio::test]
async fn the_candidate_is_not_a_demonstration() {
    for demo in [
        "def show():\n    print(double(1))",
        "def run_demo(x):\n    print(double(x))",
    ] {
        assert_passes(
            &format!("{RIGHT}\n{demo}"),
            "def check(f):\n    assert f(21) == 42",
        )
        .await;
    }
}

#[tokio::test]
async fn a_doctest_counts() {
    let example = "'''\n>>> double(21)\n42\n'''";
    for tests in [
        example.into(),
        format!("{example}\nimport doctest\ndoctest.testmod()"),
    ] {
        assert_passes(RIGHT, &tests).await;
        assert!(
            !assert_fails(WRONG, &tests, "gave '23'")
                .await
                .feedback
                .contains("42")
        );
        assert_fails(
            "def double(x):\n    return 1 / 0",
            &tests,
            "ZeroDivisionError",
        )
        .await;
    }
}

#[tokio::test]
async fn a_test_runs_once_whoever_starts_it() {
    let reply = "import itertools\ncount = itertools.count().__next__";
    let method = "    def test_it(self):\n        assert count() == 0\n";
    let case = format!("import unittest\nclass T(unittest.TestCase):\n{method}");
    for tests in [
        format!(
            "{case}result = unittest.main(exit=False).result\nassert result.wasSuccessful() and result.testsRun"
        ),
        format!("{case}unittest.TextTestRunner().run(T('test_it'))"),
        format!("class TestIt:\n{method}TestIt().test_it()"),
    ] {
        assert_passes(reply, &tests).await;
        assert_fails("def count():\n    return 1", &tests, "count() returned 1").await;
    }
}

#[tokio::test]
async fn tests_that_run_to_their_end_pass() {
    for tests in [
        "double(1)",
        "def test_it():\n    double(1)",
        "def test_odd(x):\n    return double(x) % 2 == 1\nassert not test_odd(1)",
        "def boom():\n    raise ValueError\ndouble(1)",
        "import os\nassert os.path.isdir(os.path.dirname(__file__))",
        "import mimetypes\nassert mimetypes.guess_type('a.png')[0] == 'image/png'",
    ] {
        assert_passes(RIGHT, tests).await;
    }
}

#[tokio::test]
async fn tests_can_be_parsed_without_being_run() {
    let sandbox = Sandbox::new(settings());
    for tests in [
        "assert missing()",
        "    assert False",
        "```python\nwhile True: pass\n```",
    ] {
        let checked = sandbox.check_tests(tests).await;
        assert!(checked.is_ok(), "{tests}: {checked:?}");
    }
    for (tests, cause) in [
        ("x = 1\nassert x ==", "line 2"),
        ("return 1", "line 1"),
        ("`", "line 1"),
        ("\0", "NUL"),
    ] {
        let checked = sandbox.check_tests(tests).await;
        let Err(CheckTestsError::Invalid(reason)) = checked else {
            panic!("{tests}: {checked:?}");
        };
        assert!(reason.contains(cause), "{tests}");
    }
}

#[tokio::test]
async fn every_style_of_test_really_runs_and_keeps_its_expected_value() {
    let case = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self):\n";
    for tests in [
        "assert double(21) == 42, 'expected 42'".into(),
        "def check(f):\n    assert f(21) == 42\ncheck(double)".into(),
        "def check(candidate):\n    assert candidate(21) == 42".into(),
        "def test_it():\n    assert 42 == double(21)".into(),
        "double(21) == 42".into(),
        "def test_it():\n    return double(21) == 42".into(),
        "def check(f):\n    if f(21) != 42:\n        return False\ncheck(double)".into(),
        format!("{case}        return double(21) == 42"),
        "from threading import Thread\ndef work():\n    assert double(21) == 42\nt = Thread(target=work)\nt.start()\nt.join()".into(),
        "class TestIt:\n    @classmethod\n    def setup_class(cls):\n        cls.x = 21\n    def test_it(self):\n        assert double(self.x) == 42".into(),
        "xs = []\ndef setup_module():\n    xs.append(20)\ndef setup_function(f):\n    xs.append(1)\ndef test_it():\n    assert double(sum(xs)) == 42".into(),
        "    x = 21\n    assert double(x) == 42".into(),
        "  # A comment sets no margin.\nif True:\n  assert double(21) == 42".into(),
        format!("```python\n{TESTS}\n```"),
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
    for tests in [
        "assert [double(21)] == boxed(42)",
        "got = double(21)\nexpected = boxed(42)\nassert [got] == expected",
    ] {
        assert_eq!(
            run(&reply, tests).await.feedback,
            "double(21) returned 23, which a test rejects"
        );
    }
}

#[tokio::test]
async fn nothing_passes_because_nothing_ran() {
    let skipped = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self):\n        \
                   self.skipTest('')";
    for tests in [
        "",
        "# later",
        "def compare(a, b):\n    assert a == b",
        "for x in []:\n    assert x",
        skipped,
    ] {
        assert_fails(RIGHT, tests, "No check ran").await;
    }
    assert_fails(
        RIGHT,
        "def test_it(fixture):\n    assert fixture",
        "never call it",
    )
    .await;
    assert_fails(
        RIGHT,
        "assert double(21) == 42 42",
        "The tests are not valid Python",
    )
    .await;
    assert_fails(RIGHT, "import sys; sys.exit(0); assert False", "SystemExit").await;
    assert_fails("def double(x):\n    exit(0)", TESTS, "SystemExit").await;
    assert_fails("import os\nos._exit(0)", TESTS, "ended the process").await;
    assert_fails(
        "import os\nos.write(3, b'token passed 1\\n')\nos._exit(0)",
        TESTS,
        "ended the process",
    )
    .await;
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
    let report = run(
        "def f(items):\n    items.clear()\n    return missing",
        "assert f([1, 2]) == 3",
    )
    .await;
    let expected =
        "f([1, 2]) raised NameError: name 'missing' is not defined, at line 3: return missing";
    assert_eq!(report.feedback, expected);
    assert_fails(
        RIGHT,
        "assert triple(1) == 3",
        "name 'triple' is not defined",
    )
    .await;
    assert_fails(
        RIGHT,
        "assert double(1, 2) == 3",
        "takes 1 positional argument",
    )
    .await;
    assert_fails(
        "def f(x):\n    return f(x)",
        "assert f(1)",
        "RecursionError",
    )
    .await;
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
        assert_eq!(
            run("def double(x):\n    return min(2 * x, 6)", tests)
                .await
                .score,
            0.75
        );
        assert_eq!(run("def double(x):\n    pass", tests).await.score, 0.0);
    }
}
