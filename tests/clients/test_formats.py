"""The codecs towards providers. The official SDKs must accept the same replies, and know every field that we send."""

import json
import urllib.request
from collections.abc import Iterator, Mapping
from typing import Any

import anthropic
import openai
import pydantic
import pytest
from anthropic.types import message_create_params
from conftest import APIS, QUESTION
from formats import SEAL, THOUGHT
from openai.types.responses import response_create_params
from provider import TEXT, Provider

ASKED: Any = [{"role": "user", "content": QUESTION}]
SCHEMA = {"type": "object", "properties": {"count": {"type": "integer"}}}
TOOL: Any = {"name": "report", "parameters": SCHEMA}
STRICTLY: Any = {"api_key": "unused", "_strict_response_validation": True}
REQUEST_TYPES = {
    "responses": response_create_params.ResponseCreateParamsBase,
    "anthropic": message_create_params.MessageCreateParamsBase,
}


@pytest.fixture
def client(server: str) -> openai.OpenAI:
    return openai.OpenAI(base_url=f"{server}/v1", api_key="unused", timeout=30)


def through_us(client: openai.OpenAI, stream: bool, **request: Any) -> Any:
    if not stream:
        return client.chat.completions.create(**request)
    with client.chat.completions.stream(stream_options={"include_usage": True}, **request) as events:
        return events.get_final_completion()


def read_whole(value: Any) -> Any:
    """Pydantic checks an `Iterable` only as it is read."""
    if isinstance(value, Mapping):
        return {name: read_whole(field) for name, field in value.items()}
    return [read_whole(item) for item in value] if isinstance(value, list | Iterator) else value


def assert_known_to_the_sdk(api: str, request: dict) -> None:
    """A field that the SDK's types do not have is lost on the way through them."""
    fields = {name: value for name, value in request.items() if name != "stream"}
    adapter = pydantic.TypeAdapter(REQUEST_TYPES[api])
    assert read_whole(adapter.validate_python(fields)) == fields


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("has_tools", [False, True])
def test_we_read_a_response_as_openais_sdk_does(
    client: openai.OpenAI, provider: Provider, stream: bool, has_tools: bool
) -> None:
    sdk = openai.OpenAI(base_url=provider.url, **STRICTLY)
    request: Any = {"model": "mock", "input": ASKED, "tools": [{"type": "function", **TOOL}] * has_tools}
    with sdk.responses.stream(**request) as events:
        theirs = events.get_final_response() if stream else sdk.responses.create(**request)
    provider.reset()
    tools = {"tools": [{"type": "function", "function": TOOL | {"strict": True}}]} if has_tools else {}
    ours = through_us(client, stream, model="responses", messages=ASKED, **tools)

    message = ours.choices[0].message
    assert (message.content or "", message.reasoning_content) == (theirs.output_text, theirs.output[0].summary[0].text)
    calls = [item.name for item in theirs.output if item.type == "function_call"]
    assert [call.function.name for call in message.tool_calls or []] == calls == ["report"] * has_tools
    assert (ours.usage.prompt_tokens, ours.usage.total_tokens) == (theirs.usage.input_tokens, theirs.usage.total_tokens)
    assert ours.usage.prompt_tokens_details.cached_tokens == theirs.usage.input_tokens_details.cached_tokens


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("has_tools", [False, True])
def test_we_read_a_message_as_anthropics_sdk_does(
    client: openai.OpenAI, provider: Provider, stream: bool, has_tools: bool
) -> None:
    sdk = anthropic.Anthropic(base_url=provider.url.removesuffix("/v1"), **STRICTLY)
    request: Any = {"model": "mock", "max_tokens": 99, "messages": ASKED}
    request["tools"] = [{"name": "report", "input_schema": SCHEMA}] * has_tools
    if stream:
        with sdk.messages.stream(**request) as events:
            theirs = events.get_final_message()
    else:
        theirs = sdk.messages.create(**request)
    provider.reset()
    tools = {"tools": [{"type": "function", "function": TOOL | {"strict": True}}]} if has_tools else {}
    ours = through_us(client, stream, model="anthropic", messages=ASKED, **tools)

    message, (thinking, last) = ours.choices[0].message, theirs.content
    assert message.reasoning_content == thinking.thinking == THOUGHT
    if has_tools:
        assert json.loads(message.tool_calls[0].function.arguments) == last.input
    else:
        assert message.content == last.text == TEXT
    cached = theirs.usage.cache_read_input_tokens + theirs.usage.cache_creation_input_tokens
    assert ours.usage.prompt_tokens == theirs.usage.input_tokens + cached
    assert ours.usage.completion_tokens == theirs.usage.output_tokens


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("strategy", ["", "bon@"])
@pytest.mark.parametrize("api", REQUEST_TYPES)
def test_a_tool_loop_returns_the_reasoning_in_requests_that_the_sdk_could_have_sent(
    client: openai.OpenAI, provider: Provider, api: str, strategy: str, stream: bool
) -> None:
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORw0KGgo="}}
    history = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Hello"},
        {"role": "assistant", "content": "Hi."},
        {"role": "user", "content": [{"type": "text", "text": QUESTION}, image]},
    ]
    settings = {
        "model": strategy + api,
        "tools": [{"type": "function", "function": TOOL | {"strict": True}}],
        "tool_choice": {"type": "function", "function": {"name": "report"}},
        "parallel_tool_calls": False,
        "response_format": {"type": "json_schema", "json_schema": {"name": "count", "schema": SCHEMA}},
        "reasoning_effort": "low",
        "max_completion_tokens": 500,
        "stop": "END",
        "user": "someone",
    }
    message = through_us(client, stream, messages=history, **settings).choices[0].message
    history += [message, {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "noted"}]
    assert through_us(client, stream, messages=history, **settings).choices[0].message.content == '{"count": 50}'
    assert SEAL in json.dumps(provider.asked[-1])
    for request in provider.asked:
        assert_known_to_the_sdk(api, request)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("strategy", ["bon", "auto", "reflexion", "refine", "tree"])
def test_every_strategy_works_in_every_format(client: openai.OpenAI, provider: Provider, strategy: str, api: str) -> None:
    reply = client.chat.completions.create(model=f"{strategy}@{api}", messages=ASKED)
    assert reply.choices[0].message.content == TEXT
    assert reply.usage and reply.usage.total_tokens == 15 * len(provider.asked)


def test_one_cascade_mixes_the_three_formats(server: str) -> None:
    arguments = {
        "prompt": QUESTION,
        "stages": [{"model": api} for api in APIS],
        "verifiers": [{"type": "answer", "expected": 51}],
    }
    with urllib.request.urlopen(f"{server}/invoke/router/cascade", json.dumps(arguments).encode()) as reply:
        candidates = json.load(reply)["output"]["candidates"]
    assert [(candidate["model"], candidate["answer"]) for candidate in candidates] == [(api, "50") for api in APIS]
