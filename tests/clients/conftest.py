"""Starts the real binary in an empty folder, with a stand-in provider and none of the caller's settings."""

import os
import re
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from provider import Provider, wait_until

ROOT = Path(__file__).resolve().parents[2]
BINARY = str(Path(os.environ.get("BINARY") or ROOT / "target/debug/thinktwice").resolve())
QUESTION = "A train has 45 passengers. 12 get on, then 7 get off. How many are on board?"
KEY = "a-test-key"
APIS = ["chat", "responses", "anthropic"]
# One model for each format, named after it.
MODEL_FOR_EACH_API = "".join(f'[models.{api}]\nname = "mock"\napi = "{api}"\n' for api in APIS)


@dataclass
class Home:
    """A folder and an environment for one process."""

    folder: Path
    environment: dict[str, str]


@pytest.fixture(scope="session")
def running_provider() -> Iterator[Provider]:
    with Provider() as provider:
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        yield provider
        provider.shutdown()


@pytest.fixture(autouse=True)
def provider(running_provider: Provider) -> Provider:
    running_provider.reset()
    return running_provider


@pytest.fixture(scope="session")
def new_home(running_provider: Provider, tmp_path_factory: pytest.TempPathFactory) -> Callable[[], Home]:
    def make() -> Home:
        folder = tmp_path_factory.mktemp("home")
        (folder / "thinktwice.toml").write_text(MODEL_FOR_EACH_API + '[profiles.careful]\nstrategy = "bon"\nn = 5\n')
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "OPENAI_BASE_URL": running_provider.url,
            "THINKTWICE_MODEL": "mock",
            "THINKTWICE_EMBEDDING_MODEL": "mock-embedder",
            # An empty folder, so that a request for the model `local` downloads nothing.
            "THINKTWICE_LOCAL_MODEL": str(tmp_path_factory.mktemp("no-model")),
        }
        return Home(folder, environment)

    return make


@contextmanager
def serving(home: Home) -> Iterator[str]:
    """Runs the server in that home, and gives its URL."""
    log = home.folder / "log"
    with log.open("w") as stderr:
        command = [BINARY, "--listen", "127.0.0.1:0"]
        process = subprocess.Popen(command, cwd=home.folder, env=home.environment, stderr=stderr)
    try:
        wait_until(lambda: "(playground" in log.read_text() or process.poll() is not None)
        listening = re.search(r"listening on (http://\S+)", log.read_text())
        assert listening, log.read_text()
        yield listening[1]
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
def start_server(new_home: Callable[[], Home]) -> Iterator[Callable[..., str]]:
    """Takes further settings, and gives the server's URL."""
    with ExitStack() as servers:

        def start(**settings: str) -> str:
            home = new_home()
            return servers.enter_context(serving(Home(home.folder, home.environment | settings)))

        yield start


@pytest.fixture(scope="session")
def server(start_server: Callable[..., str]) -> str:
    return start_server()


@pytest.fixture(scope="session")
def guarded_server(start_server: Callable[..., str]) -> str:
    return start_server(
        THINKTWICE_API_KEYS=KEY,
        THINKTWICE_ALLOWED_HOSTS="llm.example",
        THINKTWICE_ALLOWED_ORIGINS="https://app.example",
    )


@pytest.fixture(scope="module")
def anyio_backend() -> str:
    return "asyncio"
