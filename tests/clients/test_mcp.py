"""The MCP front, as the official client sees it: both protocol revisions, over HTTP and stdio."""

import asyncio
import json
import subprocess
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import httpx2
import pytest
from conftest import BINARY, KEY, QUESTION, Home
from mcp.client.streamable_http import streamable_http_client
from provider import Provider, wait_until

from mcp import Client, MCPError, StdioServerParameters

pytestmark = pytest.mark.anyio

MODES: Any = {"2026-07-28": "auto", "2025-11-25": "legacy"}
HEADERS = {"accept": "application/json, text/event-stream", "mcp-protocol-version": "2025-11-25"}
HANGING = {"prompt": QUESTION, "model": "hangs", "n": 2}
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


@pytest.fixture(params=MODES)
def revision(request: pytest.FixtureRequest) -> str:
    return request.param


@pytest.fixture(params=["http", "stdio"])
def client(request: pytest.FixtureRequest, revision: str, server: str, new_home: Callable[[], Home]) -> Client:
    home = new_home()
    # With logs on, so that one on the wrong stream would break the protocol.
    environment = home.environment | {"RUST_LOG": "thinktwice=debug"}
    stdio = StdioServerParameters(command=BINARY, args=["mcp"], env=environment, cwd=home.folder)
    return Client(f"{server}/mcp" if request.param == "http" else stdio, mode=MODES[revision], read_timeout_seconds=30)


def message(method: str, params: object = None, **more: object) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "method": method, "params": params or {}, **more}


def text_of(result: Any) -> Any:
    return json.loads(result.content[0].text)


async def test_every_function_is_a_tool_whose_result_fits_its_schema(
    client: Client, revision: str, server: str
) -> None:
    async with httpx2.AsyncClient() as http:
        paths = (await http.get(f"{server}/openapi.json")).json()["paths"]
    operations = [item["post"] for path, item in paths.items() if path.startswith("/invoke/")]
    bodies = {
        operation["operationId"]: operation["requestBody"]["content"]["application/json"] for operation in operations
    }
    async with client:
        assert client.protocol_version == revision
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert list(tools) == list(bodies)
        for name, body in bodies.items():
            assert tools[name].input_schema == body["schema"] and tools[name].output_schema
            # The client checks the result against the output schema.
            result = await client.call_tool(name, body["example"])
            assert not result.is_error, (name, result)
            assert text_of(result) == result.structured_content
    hints = {name: tool.annotations and tool.annotations.read_only_hint for name, tool in tools.items()}
    assert (hints["bon__best_of_n"], hints["memory__recall"], hints["memory__forget"]) == (True, True, False)


async def test_failures_say_why_and_what_was_spent(client: Client, provider: Provider) -> None:
    async with client:
        refused = await client.call_tool("bon__best_of_n", {"prompt": QUESTION, "n": 0})
        failed = await client.call_tool("bon__best_of_n", {"prompt": "?", "model": "fails", "budget": {"max_calls": 2}})
        with pytest.raises(MCPError, match="bon__best_of_n"):
            await client.call_tool("missing")
    assert refused.is_error and text_of(refused)["code"] == "invalid_input"
    assert failed.is_error and "on fire" in text_of(failed)["detail"]
    assert text_of(failed)["usage"]["calls"] == len(provider.asked) == 2


async def test_events_arrive_as_progress(client: Client) -> None:
    seen = []

    async def note(progress: float, total: float | None, message: str | None) -> None:
        seen.append((progress, message))

    async with client:
        result = await client.call_tool("bon__best_of_n", {"prompt": QUESTION, "n": 2}, progress_callback=note)
        await asyncio.to_thread(wait_until, lambda: len(seen) >= 4)
    assert result.structured_content["output"]["answer"] == "50"
    assert sorted(seen) == list(
        enumerate(["started: bon/best_of_n", "candidate: 50", "candidate: 50", "verdict: 50"], 1)
    )


async def ignore(progress: float, total: float | None, message: str | None) -> None:
    """Asking for progress makes the server stream the run."""


@pytest.mark.parametrize("on_progress", [None, ignore])
async def test_cancelling_a_call_stops_its_upstream_calls(client: Client, provider: Provider, on_progress: Any) -> None:
    async with client:
        call = asyncio.create_task(client.call_tool("bon__best_of_n", HANGING, progress_callback=on_progress))
        await asyncio.to_thread(wait_until, lambda: len(provider.asked) == 2)
        call.cancel()
        await asyncio.to_thread(wait_until, lambda: len(provider.abandoned) == 2)
        assert not (await client.call_tool("router__choose", {"prompt": QUESTION})).is_error


def test_a_cancel_notification_stops_only_its_own_clients_call(server: str, provider: Provider) -> None:
    url = f"{server}/mcp"
    hellos = [httpx2.post(url, headers=HEADERS, json=message("initialize", HELLO, id=0)) for _ in range(2)]
    ours, theirs = (HEADERS | {"mcp-session-id": hello.headers["mcp-session-id"]} for hello in hellos)

    def start(headers: dict[str, str], prompt: str) -> Any:
        call = {"name": "bon__best_of_n", "arguments": HANGING | {"prompt": prompt, "n": 1}}
        return httpx2.stream("POST", url, headers=headers, json=message("tools/call", call, id=1))

    with start(ours, "ours") as cancelled, start(theirs, "theirs"):
        wait_until(lambda: len(provider.asked) == 2)
        notice = message("notifications/cancelled", {"requestId": 1})
        assert httpx2.post(url, headers=ours, json=notice).status_code == 202
        cancelled.read()
        wait_until(lambda: provider.abandoned)
        assert [request["messages"][0]["content"] for request in provider.abandoned] == ["ours"]
        assert "thinktwice_runs_in_flight 1\n" in httpx2.get(f"{server}/metrics").text
    # Closing the stream cancels too.
    wait_until(lambda: len(provider.abandoned) == 2)


def test_closing_stdin_ends_the_process_and_its_calls(new_home: Callable[[], Home], provider: Provider) -> None:
    home = new_home()
    call = message("tools/call", {"name": "bon__best_of_n", "arguments": HANGING}, id=1)
    lines = [message("initialize", HELLO, id=0), message("notifications/initialized"), call]
    script = "".join(json.dumps(line) + "\n" for line in lines).encode()
    subprocess.run([BINARY, "mcp"], input=script, cwd=home.folder, env=home.environment, timeout=30, check=True)
    wait_until(lambda: len(provider.abandoned) == 2)


@asynccontextmanager
async def connect(url: str, revision: str, **options: Any) -> AsyncIterator[Client]:
    async with (
        httpx2.AsyncClient(**options) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=MODES[revision]) as client,
    ):
        yield client


async def test_any_replica_serves_any_request(server: str, guarded_server: str, revision: str) -> None:
    ports = []

    async def take_turns(request: httpx2.Request) -> None:
        ports.append(httpx2.URL([server, guarded_server][len(ports) % 2]).port)
        request.url = request.url.copy_with(port=ports[-1])

    headers = {"authorization": f"Bearer {KEY}"}
    async with connect(server, revision, headers=headers, event_hooks={"request": [take_turns]}) as client:
        for _ in range(3):
            assert not (await client.call_tool("router__choose", {"prompt": QUESTION})).is_error
    assert len(set(ports)) == 2


async def test_the_client_needs_a_key(guarded_server: str, revision: str) -> None:
    async with connect(guarded_server, revision, headers={"authorization": f"Bearer {KEY}"}) as client:
        assert (await client.list_tools()).tools
    with pytest.RaisesGroup(MCPError, allow_unwrapped=True, flatten_subgroups=True):
        async with connect(guarded_server, revision, headers={"authorization": "Bearer wrong"}) as client:
            await client.list_tools()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "llm.example", "origin": "https://app.example"}, 200),
        ({"host": "other.example"}, 403),
        ({"origin": "https://other.example"}, 403),
        ({"authorization": "Bearer wrong"}, 401),
    ],
)
def test_the_servers_guards_are_the_only_ones(guarded_server: str, headers: dict[str, str], status: int) -> None:
    headers = HEADERS | {"authorization": f"Bearer {KEY}"} | headers
    assert httpx2.post(f"{guarded_server}/mcp", headers=headers, json=message("tools/list", id=1)).status_code == status


def test_a_body_is_read_by_the_servers_rules_of_size_and_type(server: str) -> None:
    body = json.dumps(message("tools/list", id=1)).ljust(5 << 20).encode("utf-8-sig")
    reply = httpx2.post(f"{server}/mcp", headers=HEADERS, content=body)
    assert reply.status_code == 200 and "bon__best_of_n" in reply.text


@pytest.mark.parametrize("method", ["GET", "DELETE"])
def test_there_is_no_session_to_follow_or_end(server: str, method: str) -> None:
    assert httpx2.request(method, f"{server}/mcp", headers=HEADERS).status_code == 405
