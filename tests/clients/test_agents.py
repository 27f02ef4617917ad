"""OpenAI's Agents SDK and PydanticAI, on their default route, over each format of provider.

With LIVE_BASE_URL, the provider is that server, such as llama.cpp's, in place of the stand-in.
"""

import json
import os
from collections.abc import AsyncIterator, Callable

import agents
import pydantic
import pydantic_ai
import pytest
from conftest import APIS
from formats import SEAL
from provider import Provider
from pydantic_ai.models.openai import OpenAIResponsesModel

LIVE_BASE_URL = os.environ.get("LIVE_BASE_URL")
LOOK_UP = "How many passengers are on train A? Call the tool, then say the number in digits."
STATED = "Train A has 50 passengers. How many passengers are on it? Say the number in digits."

pytestmark = [
    pytest.mark.anyio,
    pytest.mark.parametrize("stream", [False, True]),
    pytest.mark.parametrize("model", [strategy + api for strategy in ("", "bon:n=2@") for api in APIS]),
]


class Count(pydantic.BaseModel):
    count: int


@pytest.fixture(scope="module")
def front(server: str, start_server: Callable[..., str]) -> str:
    return start_server(OPENAI_BASE_URL=LIVE_BASE_URL) if LIVE_BASE_URL else server


@pytest.fixture(scope="module", autouse=True)
async def one_event_loop() -> AsyncIterator[None]:
    """The frameworks keep their connections from one test to the next."""
    yield


@pytest.fixture(autouse=True)
def pointed_at_us(front: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("OPENAI_BASE_URL", f"{front}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    agents.set_tracing_disabled(True)


@pytest.fixture
def trains() -> list[str]:
    """Those that the tool has been asked about."""
    return []


@pytest.fixture
def count_passengers(trains: list[str]) -> Callable[[str], int]:
    def count_passengers(train: str) -> int:
        """Counts the passengers on a train."""
        trains.append(train)
        return 50

    return count_passengers


async def run_agents_sdk(agent: agents.Agent, prompt: str, stream: bool) -> object:
    if not stream:
        return (await agents.Runner.run(agent, prompt)).final_output
    run = agents.Runner.run_streamed(agent, prompt)
    events = [event.data async for event in run.stream_events() if event.type == "raw_response_event"]
    assert "50" in "".join(event.delta for event in events if event.type == "response.output_text.delta")
    return run.final_output


async def run_pydantic_ai(agent: pydantic_ai.Agent, prompt: str, stream: bool) -> object:
    assert isinstance(agent.model, OpenAIResponsesModel)
    if not stream:
        return (await agent.run(prompt)).output
    async with agent.run_stream(prompt) as run:
        return await run.get_output()


def assert_reasoning_went_back(provider: Provider, model: str) -> None:
    if not LIVE_BASE_URL:
        assert (SEAL in json.dumps(provider.asked[-1])) == (not model.endswith("chat"))


async def test_the_agents_sdk_runs_a_tool_loop(
    provider: Provider, count_passengers: Callable, trains: list[str], model: str, stream: bool
) -> None:
    agent = agents.Agent("guard", instructions="Be brief.", model=model, tools=[agents.function_tool(count_passengers)])
    assert "50" in await run_agents_sdk(agent, LOOK_UP, stream)
    assert len(trains) == 1 and "A" in trains[0]
    assert_reasoning_went_back(provider, model)


async def test_the_agents_sdk_gets_structured_output(model: str, stream: bool) -> None:
    agent = agents.Agent("guard", model=model, output_type=Count)
    assert await run_agents_sdk(agent, STATED, stream) == Count(count=50)


async def test_pydantic_ai_runs_a_tool_loop(
    provider: Provider, count_passengers: Callable, trains: list[str], model: str, stream: bool
) -> None:
    agent = pydantic_ai.Agent(f"openai:{model}", instructions="Be brief.", tools=[count_passengers])
    assert "50" in await run_pydantic_ai(agent, LOOK_UP, stream)
    assert len(trains) == 1 and "A" in trains[0]
    assert_reasoning_went_back(provider, model)


async def test_pydantic_ai_gets_structured_output(model: str, stream: bool) -> None:
    agent = pydantic_ai.Agent(f"openai:{model}", output_type=Count)
    assert await run_pydantic_ai(agent, STATED, stream) == Count(count=50)
