"""Runs docs/recipes.md as it is printed. Only the addresses of the server and the webhook are replaced."""

import json
import os
import signal
import socket
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
from conftest import Home, serving
from manual import examples, run_example
from provider import PATIENCE, Json, Provider, wait_until
from proxy import proxying

PAGE = "docs/recipes.md"
CLASSIFY = "Classify, and review the doubtful cases"
SQL = "Vote on SQL by its results"
TESTS_FIRST = "Write code against tests that a model wrote first"
PRINTED_WEBHOOK_PORT = "9000"


def outputs(heading: str, server: str, folder: Path) -> list[Json]:
    """The output of each request that the recipe makes with curl."""
    return [json.loads(line)["output"] for line in run_example(heading, server, folder, PAGE).splitlines()]


def test_a_clear_ticket_stops_early_and_needs_no_review(server: str, provider: Provider, tmp_path: Path) -> None:
    provider.reply_in_turn("delivery", "Delivery.", "**delivery**", "Catégorie : delivery")
    [output] = outputs(CLASSIFY, server, tmp_path)
    assert (output["answer"], output["support"], output["needs_review"]) == ("delivery", 1, False)
    assert len(provider.asked) == 4


def test_a_disputed_ticket_needs_review(server: str, provider: Provider, tmp_path: Path) -> None:
    provider.reply_in_turn("returns", "returns", *["delivery"] * 6)
    [output] = outputs(CLASSIFY, server, tmp_path)
    assert (output["answer"], output["needs_review"]) == ("delivery", True)


def test_extraction_names_the_disputed_field(server: str, provider: Provider, tmp_path: Path) -> None:
    provider.reply_in_turn(*(json.dumps({"number": "F-208", "total": total}) for total in [66, 96, 96, 66, 96]))
    [output] = outputs("Extract fields", server, tmp_path)
    assert json.loads(output["text"]) == {"number": "F-208", "total": 96}
    assert output["fields"] == {
        "/number": {"value": "F-208", "support": 1, "alternatives": []},
        "/total": {"value": 96, "support": 0.6, "alternatives": [{"value": 66, "count": 2}]},
    }
    assert (output["support"], output["needs_review"]) == (0.6, True)
    assert provider.asked[0]["response_format"]["json_schema"]["schema"]["required"] == ["number", "total"]


def test_a_question_that_the_document_leaves_open_is_declined(server: str, provider: Provider, tmp_path: Path) -> None:
    def answer(request: Json) -> str:
        is_answerable = request["messages"][-1]["content"].endswith("How long is the warranty?")
        return "2 years" if is_answerable else "The document does not say."

    provider.script = answer
    warranty, delivery = outputs("Answer from a document", server, tmp_path)
    assert (warranty["text"], warranty["declined"], warranty["needs_review"]) == ("2 years", False, False)
    assert (delivery["answer"], delivery["declined"], delivery["needs_review"]) == (None, True, True)


@dataclass
class Shop:
    """The SQL recipe, set up and running."""

    folder: Path
    server: str

    def ask(self) -> Json:
        return json.loads(examples(PAGE, SQL)[-1].run(self.server, self.folder))["output"]

    def check(self, query: str) -> Json:
        body = json.dumps({"text": query, "verifiers": [{"type": "webhook", "name": "sql"}]}).encode()
        with urlopen(f"{self.server}/invoke/verify/check", body) as reply:
            return json.load(reply)["output"]


@pytest.fixture(scope="module")
def shop(new_home: Callable[[], Home]) -> Iterator[Shop]:
    webhook, start, setting, _ = examples(PAGE, SQL)
    home = new_home()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (home.folder / "webhook.py").write_text(webhook.code.replace(PRINTED_WEBHOOK_PORT, str(port)))
    (home.folder / "thinktwice.toml").write_text(setting.code.replace(PRINTED_WEBHOOK_PORT, str(port)))
    with subprocess.Popen(["sh", "-ec", start.code], cwd=home.folder, start_new_session=True) as shell:
        try:
            wait_until(lambda: is_listening(port))
            with serving(home) as server:
                yield Shop(home.folder, server)
        finally:
            os.killpg(shell.pid, signal.SIGKILL)


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_queries_with_the_same_rows_outvote_those_with_the_same_text(shop: Shop, provider: Provider) -> None:
    right = [
        "SELECT country, SUM(total) FROM orders GROUP BY country",
        "```sql\nSELECT country, SUM(total) AS sales FROM orders GROUP BY 1 ORDER BY sales;\n```",
        "WITH sales AS (SELECT country, SUM(total) FROM orders GROUP BY country) SELECT * FROM sales",
    ]
    wrong = "SELECT country, COUNT(*) FROM orders GROUP BY country"
    provider.reply_in_turn(wrong, wrong, *right)
    output = shop.ask()
    assert output["text"] in right
    assert json.loads(output["answer"]) == [["FR", 65], ["GB", 30]]
    assert (output["support"], output["verified"], output["needs_review"]) == (0.6, True, False)


ENDLESS = "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers)"


@pytest.mark.parametrize(
    ("query", "feedback"),
    [
        ("DELETE FROM orders", "not authorized"),
        ("ATTACH 'other.db' AS other", "not authorized"),
        ("SELECT price FROM orders", "no such column"),
        ("-- I cannot tell.", "Write one SELECT"),
        (f"{ENDLESS} SELECT n FROM numbers", "at most 1,000 rows"),
        (f"{ENDLESS} SELECT MAX(n) FROM numbers", "interrupted"),
    ],
)
def test_the_webhook_fails_a_query_that_is_not_a_bounded_read(shop: Shop, query: str, feedback: str) -> None:
    verdict = shop.check(query)
    assert verdict["passed"] is False
    assert feedback in verdict["feedback"]


ASSERTIONS = 'assert slug("Big Sale") == "big-sale"\nassert slug("Sale") == "sale"'
RIGHT_CODE = 'def slug(title):\n    return "-".join(title.lower().split())'
WRONG_CODE = "def slug(title):\n    return title.lower()"


def test_code_is_tried_again_until_it_passes_the_models_tests(server: str, provider: Provider, tmp_path: Path) -> None:
    # The solution among the tests would let the wrong code pass, if the recipe kept it.
    draft = f"Here you are:\n```python\n{RIGHT_CODE}\n\n{ASSERTIONS}\n```"
    provider.reply_in_turn(draft, WRONG_CODE, "I forgot the hyphens.", RIGHT_CODE)
    assert run_example(TESTS_FIRST, server, tmp_path, PAGE) == f"{ASSERTIONS}\n\n{RIGHT_CODE}\n\nverified: True\n"


def test_a_wrong_test_rejects_good_code(server: str, provider: Provider, tmp_path: Path) -> None:
    provider.reply_in_turn('assert slug("Big Sale") == "big_sale"', *[RIGHT_CODE] * 5)
    assert run_example(TESTS_FIRST, server, tmp_path, PAGE).endswith("verified: False\n")


def test_a_stored_run_outlasts_the_proxy_and_is_paid_for_once(server: str, provider: Provider, tmp_path: Path) -> None:
    apology = "We are sorry that your parcel is late."
    with proxying(server) as proxy:

        def reply_once_polled(_: Json) -> str:
            proxy.has_relayed_get.wait(PATIENCE)
            return apology

        provider.script = reply_once_polled
        with pytest.raises(HTTPError, match="504"):
            urlopen(f"{proxy.url}/invoke/reflexion/refine", b'{"prompt": "A plain request."}')

        proxy.loses_next_reply = True
        assert run_example("Run for longer than a proxy allows", proxy.url, tmp_path, PAGE) == f"{apology}\n"

    calls = [request for request in provider.asked if "parcel is late" in json.dumps(request)]
    assert len(calls) == 3, "one run makes a draft, a critique and a second draft"
