"""Runs the examples of docs/clients.md as they are printed, but against the tests' own server."""

import re
import subprocess
import sys
from pathlib import Path

from conftest import ROOT

PRINTED_URL = "http://127.0.0.1:8080"
INTERPRETERS = {"sh": ["sh", "-e"], "python": [sys.executable, "-"], "js": ["node", "--input-type=module"]}


def run_example(heading: str, server: str, folder: Path) -> str:
    """What the first example under the heading prints."""
    manual = (ROOT / "docs/clients.md").read_text()
    found = re.search(rf"^#+ {heading}\n.*?^```(\w+)\n(.*?)^```", manual, re.MULTILINE | re.DOTALL)
    assert found and PRINTED_URL in found[2]
    code = found[2].replace(PRINTED_URL, server)
    done = subprocess.run(
        INTERPRETERS[found[1]], input=code, text=True, capture_output=True, cwd=folder, timeout=120, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
