"""The manual's examples. Semantic Kernel's is run beside its other tests, in their own environment."""

import json
from pathlib import Path

from conftest import ROOT
from manual import run_example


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
