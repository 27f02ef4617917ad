"""The manual's examples. Semantic Kernel's is run beside its other tests, in their own environment."""

import json
from pathlib import Path

from conftest import ROOT
from manual import examples, run_example
from provider import Provider


def test_curl(server: str, tmp_path: Path) -> None:
    assert json.loads(run_example("curl", server, tmp_path))["thinktwice"]["votes"] == [{"answer": "50", "count": 5}]


def test_python(server: str, tmp_path: Path) -> None:
    assert run_example("Python", server, tmp_path) == "The answer is 50.\n50 after 4 calls\n"


def test_javascript(server: str) -> None:
    assert run_example("JavaScript", server, ROOT / "target/clients/node") == "The answer is 50."


def test_mcp_client(server: str, tmp_path: Path) -> None:
    assert run_example("An MCP client", server, tmp_path) == "50\n"


def test_agent_frameworks(server: str, tmp_path: Path) -> None:
    assert run_example("Agent frameworks", server, tmp_path) == "The answer is 50.\n" * 2


def test_the_readmes_reply_is_what_its_samples_give(server: str, provider: Provider, tmp_path: Path) -> None:
    _, request, shown = examples("README.md", "thinktwice")
    # What the embedded model wrote.
    provider.reply_in_turn("refund", "returns", "delivery", "returns", "returns")
    output = json.loads(request.run(server, tmp_path))["output"]
    assert json.loads(shown.code)["output"].items() <= output.items()
