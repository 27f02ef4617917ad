"""Semantic Kernel imports the OpenAPI document by URL, and reaches `process/run` through its MCP client."""

import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import httpx
import pytest
from conftest import KEY, QUESTION
from manual import run_example
from provider import Provider
from semantic_kernel import Kernel
from semantic_kernel.connectors.mcp import MCPStreamableHttpPlugin
from semantic_kernel.connectors.openapi_plugin import OpenAPIFunctionExecutionParameters

pytestmark = pytest.mark.anyio

PREFIX = "/llm"


def imported(url: str, **settings: Any) -> Kernel:
    kernel = Kernel()
    allowed = OpenAPIFunctionExecutionParameters(server_url_validation_allowed_base_urls=[url], **settings)
    kernel.add_plugin_from_openapi("thinktwice", f"{url}/openapi.json", execution_settings=allowed)
    return kernel


async def call(kernel: Kernel, name: str, **arguments: Any) -> Any:
    return json.loads(str(await kernel.invoke(plugin_name="thinktwice", function_name=name, **arguments)))


async def test_each_function_is_called_with_its_example(server: str) -> None:
    kernel = imported(server)
    async with httpx.AsyncClient() as http:
        paths = (await http.get(f"{server}/openapi.json")).json()["paths"]
    outputs = {}
    for path, item in paths.items():
        if path.startswith("/invoke/") and path != "/invoke/process/run":
            name, body = item["post"]["operationId"], item["post"]["requestBody"]["content"]["application/json"]
            outputs[name] = (await call(kernel, name, **body["example"]))["output"]
    assert outputs["bon__best_of_n"]["answer"] == "50"
    # Null would mean that the list of verifiers was lost on the way.
    assert outputs["reflexion__reflexion"]["verified"] is not None
    assert outputs["memory__recall"]["lessons"][0]["id"] == outputs["memory__add"]["id"]


async def test_messages_and_a_budget_arrive(server: str, provider: Provider) -> None:
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": QUESTION}]
    envelope = await call(imported(server), "bon__best_of_n", messages=messages, n=8, max_calls=2)
    assert envelope["output"]["stop"] == "budget"
    assert [request["messages"] for request in provider.asked] == [messages] * 2


async def test_a_key_comes_from_the_auth_callback(guarded_server: str) -> None:
    async def authorize(**_: object) -> dict[str, str]:
        return {"Authorization": f"Bearer {KEY}"}

    envelope = await call(imported(guarded_server, auth_callback=authorize), "router__solve", prompt=QUESTION)
    assert envelope["output"]["answer"] == "50"


@pytest.fixture(params=["forwarded", "x-forwarded-host"])
def proxy(request: pytest.FixtureRequest, server: str) -> Iterator[tuple[str, list[str]]]:
    """Serves the server under a prefix. Gives its URL there, and the paths that it has passed on."""
    paths = []

    class Forward(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            paths.append(self.path)
            host = f'host="{self.headers["host"]}"' if request.param == "forwarded" else self.headers["host"]
            reply = httpx.request(
                self.command,
                server + self.path.removeprefix(PREFIX),
                headers={request.param: host, "x-forwarded-prefix": PREFIX},
                content=self.rfile.read(int(self.headers.get("content-length", 0))),
            )
            self.send_response(reply.status_code)
            self.send_header("content-type", reply.headers["content-type"])
            self.end_headers()
            self.wfile.write(reply.content)

        do_GET = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{listener.server_port}{PREFIX}", paths
        listener.shutdown()


async def test_calls_go_through_the_proxy_that_served_the_document(proxy: tuple[str, list[str]]) -> None:
    url, paths = proxy
    assert (await call(imported(url), "router__solve", prompt=QUESTION))["output"]["answer"] == "50"
    assert paths[-1] == f"{PREFIX}/invoke/router/solve"


async def test_a_process_runs_through_mcp(server: str) -> None:
    async with MCPStreamableHttpPlugin(name="thinktwice", url=f"{server}/mcp") as plugin:
        kernel = Kernel()
        kernel.add_plugin(plugin)
        envelope = await call(kernel, "process__run", process="solve_and_learn", input={"prompt": QUESTION})
    assert envelope["output"]["result"]["answer"] == "50"


def test_the_manuals_example(server: str, tmp_path: Path) -> None:
    assert run_example("Semantic Kernel", server, tmp_path) == "50\n"
