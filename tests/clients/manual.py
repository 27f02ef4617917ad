"""Runs the examples of the README and the docs as they are printed, but against the tests' own servers."""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from conftest import ROOT

PRINTED_URL = "http://127.0.0.1:8080"
INTERPRETERS = {"sh": ["sh", "-e"], "python": [sys.executable, "-"], "js": ["node", "--input-type=module"]}
FENCED = re.compile(r"^```(\w+)\n(.*?)^```\n", re.MULTILINE | re.DOTALL)


@dataclass
class Example:
    language: str
    code: str

    def run(self, server: str, folder: Path, environment: dict[str, str] | None = None) -> str:
        """What it prints."""
        done = subprocess.run(
            INTERPRETERS[self.language],
            input=self.code.replace(PRINTED_URL, server),
            text=True,
            capture_output=True,
            cwd=folder,
            env=environment,
            timeout=120,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout


def examples(page: str, heading: str) -> list[Example]:
    """The code blocks under the heading, up to the next one of the second level."""
    _, text = re.split(rf"^#+ {re.escape(heading)}\n", (ROOT / page).read_text(), flags=re.MULTILINE)
    section, _, _ = text.partition("\n## ")
    return [Example(*block) for block in FENCED.findall(section)]


def run_example(heading: str, server: str, folder: Path, page: str = "docs/clients.md") -> str:
    """What the first example under the heading prints."""
    example = examples(page, heading)[0]
    assert PRINTED_URL in example.code
    return example.run(server, folder)
