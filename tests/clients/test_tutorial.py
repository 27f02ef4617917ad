"""Follows docs/tutorial.md in order, with a small model that hesitates and a large one that is always right."""

import csv
import json
import os
import shutil
from collections import Counter
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

from conftest import BINARY, ROOT, Home, serving
from manual import Example, examples
from provider import Json, Provider

PAGE = "docs/tutorial.md"
START_SERVER = Example("sh", "thinktwice\n")
LABELS = ["billing", "delivery", "returns", "account"]
INBOX_LABELS = ["billing", "delivery", "returns", "account", "returns"]


def read_rows(file: Path) -> list[dict[str, str]]:
    with file.open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines))


class Models:
    """On a hard ticket, the small model gives another label each time that it is asked."""

    def __init__(self) -> None:
        tickets = {row["message"]: row["category"] for row in read_rows(ROOT / "docs/tickets.csv")}
        inbox = [row["message"] for row in read_rows(ROOT / "docs/inbox.csv")]
        self.labels = tickets | dict(zip(inbox, INBOX_LABELS, strict=True))
        self.hard = {*list(tickets)[::5], inbox[-1]}
        self.guesses = {ticket: cycle(LABELS) for ticket in self.hard}

    def reply(self, request: Json) -> str:
        ticket = request["messages"][-1]["content"]
        if request["model"] == "your-cheap-model" and ticket in self.hard:
            return next(self.guesses[ticket])
        return self.labels[ticket]


def install(home: Home) -> None:
    """Does what the tutorial asks in words, before its first command."""
    for name in ["tickets.csv", "inbox.csv"]:
        shutil.copy(ROOT / "docs" / name, home.folder)
    (home.folder / "thinktwice").symlink_to(BINARY)
    home.environment["PATH"] = f"{home.folder}{os.pathsep}{home.environment['PATH']}"
    del home.environment["THINKTWICE_MODEL"]


def test_the_tutorial(new_home: Callable[[], Home], provider: Provider) -> None:
    home = new_home()
    install(home)

    def run(example: Example, server: str) -> str:
        return example.run(server, home.folder, home.environment)

    settings, start = examples(PAGE, "1. Name two models")
    (home.folder / "thinktwice.toml").write_text(settings.code)
    assert start == START_SERVER
    with serving(home) as server:
        [classify] = examples(PAGE, "2. Classify a ticket")
        provider.reply_in_turn("billing", "account", "account", "billing", "account")
        output = json.loads(run(classify, server))["output"]
        assert (output["answer"], output["support"], output["needs_review"]) == ("account", 0.6, True)

        [budgeted] = examples(PAGE, "3. Set a budget")
        for replies, stop, calls in [(["account"] * 16, "consensus", 4), (["account", "billing"] * 8, "budget", 6)]:
            provider.reply_in_turn(*replies)
            reply = json.loads(run(budgeted, server))
            assert (reply["output"]["stop"], reply["usage"]["calls"]) == (stop, calls)

        tune, _shown_report = examples(PAGE, "4. Tune a cascade")
        provider.reset()
        provider.script = Models().reply
        report = run(tune, server)
        assert "provisional" not in report
        calls_by_model = Counter(request["model"] for request in provider.asked)
        assert calls_by_model == {"your-cheap-model": 220, "your-strong-model": 220}
        assert (home.folder / "tuned.html").exists()

    restart, solve = examples(PAGE, "5. Call the profile")
    assert restart == START_SERVER
    with serving(home) as server:
        reply = json.loads(run(solve, server))
        assert (reply["output"]["answer"], reply["output"]["needs_review"]) == ("delivery", False)
        assert reply["output"]["chance"] > 0.9
        assert list(reply["usage"]["models"]) == ["small"]

        [batch] = examples(PAGE, "6. Answer a file")
        run(batch, server)

    rows = read_rows(home.folder / "answered.csv")
    assert [row["answer"] for row in rows] == INBOX_LABELS
    *easy_costs, hard_cost = (float(row["cost_usd"]) for row in rows)
    assert hard_cost > 10 * max(easy_costs), "only the hard ticket reaches the large model"
