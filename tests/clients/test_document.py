"""Schemathesis sends valid and invalid requests made from the OpenAPI document, and checks each reply against it."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

# A provider's fault, a missing model and a deadline are documented replies. A 500 is a fault of ours.
SETTINGS = f"""
hooks = '{Path(__file__).with_name("fuzzing_hooks.py")}'

[checks.not_a_server_error]
expected-statuses = ["2xx", "3xx", "4xx", 502, 503, 504]
"""
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]


def test_no_reply_is_a_500_or_contradicts_the_document(start_server: Callable[..., str], tmp_path: Path) -> None:
    url = start_server()
    (tmp_path / "schemathesis.toml").write_text(SETTINGS)
    command = [str(Path(sys.executable).with_name("schemathesis")), "run", f"{url}/openapi.json", f"--url={url}"]
    command += [f"--checks={','.join(CHECKS)}", "--phases=examples,coverage,fuzzing", "--max-time=60", "--seed=7"]
    subprocess.run([*command, "--suppress-health-check=all", "--no-color"], cwd=tmp_path, timeout=300, check=True)
