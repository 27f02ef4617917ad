"""The OpenAI front, as the `openai` package sees it. The client keeps its default of two retries."""

import json
from typing import Any

import openai
import pydantic
import pytest
from conftest import KEY, QUESTION
from provider import TEXT, Provider, wait_until

ASKED: Any = [{"role": "user", "content": QUESTION}]


class Report(pydantic.BaseModel):
    count: int
    unit: str


class Count(pydantic.BaseModel):
    count: int


TOOLS = [openai.pydantic_function_tool(Report, name="report")]


@pytest.fixture
def client(server: str) -> openai.OpenAI:
    return openai.OpenAI(base_url=f"{server}/v1", api_key="unused", timeout=30)


def ours(reply: pydantic.BaseModel) -> Any:
    return reply.model_dump()["thinktwice"]


@pytest.mark.parametrize("model", ["mock", "bon", "auto", "reflexion", "refine", "tree", "bon@other"])
def test_a_reply_has_openais_shape_and_the_whole_runs_usage(
    client: openai.OpenAI, provider: Provider, model: str
) -> None:
    raw = client.chat.completions.with_raw_response.create(model=model, messages=ASKED)
    reply = openai.types.chat.ChatCompletion.model_validate_json(raw.text)
    assert TEXT in (reply.choices[0].message.content or "")
    assert (reply.model, reply.choices[0].finish_reason) == (model, "stop")
    assert reply.usage and reply.usage.total_tokens == 15 * len(provider.asked)
    assert ours(reply)["usage"]["calls"] == len(provider.asked)
    assert {request["model"] for request in provider.asked} == {"other" if "@" in model else "mock"}


@pytest.mark.parametrize(("model", "calls"), [("mock", 1), ("bon", 3)])
def test_a_stream_adds_up_to_the_whole_reply(client: openai.OpenAI, model: str, calls: int) -> None:
    with client.chat.completions.stream(model=model, messages=ASKED, stream_options={"include_usage": True}) as stream:
        reply = stream.get_final_completion()
    [choice] = reply.choices
    assert (choice.message.role, choice.message.content, choice.finish_reason) == ("assistant", TEXT, "stop")
    assert reply.usage and reply.usage.total_tokens == 15 * calls


def test_a_plain_model_streams_a_token_before_the_provider_has_finished(
    client: openai.OpenAI, provider: Provider
) -> None:
    tokens = []
    for chunk in client.chat.completions.create(model="gated", messages=ASKED, stream=True):
        if token := chunk.choices[0].delta.content:
            tokens.append(token)
            provider.gate.set()
    assert tokens == ["The", " answer", " is", " 50."]


def test_history_images_and_settings_reach_every_sample(client: openai.OpenAI, provider: Provider) -> None:
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORw0KGgo=", "detail": "low"}}
    history: Any = [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": "Hello", "name": "someone"},
        {"role": "assistant", "content": "Hi."},
        {"role": "user", "content": [{"type": "text", "text": "How many are on board?"}, image]},
    ]
    settings: Any = {"temperature": 0.3, "top_p": 0.9, "stop": ["END"], "logit_bias": {"7": -100}}
    client.chat.completions.create(
        model="bon", messages=history, max_completion_tokens=64, seed=1, extra_body={"thinktwice": {"n": 5}}, **settings
    )
    assert len({request["seed"] for request in provider.asked}) == 5
    for request in provider.asked:
        assert request["messages"] == history
        assert request.items() >= settings.items()
        assert request.get("max_completion_tokens", request.get("max_tokens")) == 64


def test_tool_calls_are_voted_on_by_value_and_can_be_answered(client: openai.OpenAI, provider: Provider) -> None:
    [choice] = client.chat.completions.create(model="bon", messages=ASKED, tools=TOOLS).choices
    [call] = choice.message.tool_calls or []
    assert call.type == "function" and json.loads(call.function.arguments) == {"count": 50, "unit": "people"}
    assert (choice.finish_reason, choice.message.content) == ("tool_calls", None)

    history = [*ASKED, choice.message, {"role": "tool", "tool_call_id": call.id, "content": "noted"}]
    assert client.chat.completions.create(model="bon", messages=history, tools=TOOLS).choices[0].message.content == TEXT
    assert provider.asked[-1]["messages"][1]["tool_calls"][0]["id"] == call.id


@pytest.mark.parametrize(("model", "count"), [("mock", 49), ("bon", 50)])
def test_a_streamed_tool_call_is_parsed(client: openai.OpenAI, model: str, count: int) -> None:
    with client.chat.completions.stream(model=model, messages=ASKED, tools=TOOLS) as stream:
        [choice] = stream.get_final_completion().choices
    [call] = choice.message.tool_calls or []
    assert call.function.parsed_arguments == Report(count=count, unit="people")
    assert (choice.message.role, choice.finish_reason) == ("assistant", "tool_calls")


@pytest.mark.parametrize("model", ["mock", "bon", "auto", "reflexion", "refine", "tree"])
def test_a_response_format_is_parsed(client: openai.OpenAI, provider: Provider, model: str) -> None:
    reply = client.chat.completions.parse(model=model, messages=ASKED, response_format=Count)
    assert reply.choices[0].message.parsed == Count(count=50)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("model", "fields", "name"),
    [
        ("bon", {"n": 2}, "n"),
        ("bon", {"logprobs": True}, "logprobs"),
        ("tree", {"tools": TOOLS}, "tools"),
        ("bon", {"extra_body": {"thinktwice": {"samples": 2}}}, "samples"),
        ("bon", {"extra_body": {"budget": {"max_calls": 1}}}, "budget"),
        ("mock", {"max_tokens": 5, "max_completion_tokens": 9}, "max_tokens"),
        ("mock", {"extra_body": {"thinktwice": {"k": 2}}}, "thinktwice.k"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(
    client: openai.OpenAI, provider: Provider, model: str, fields: Any, name: str, stream: bool
) -> None:
    with pytest.raises(openai.UnprocessableEntityError, match=f"{name}[:`]"):
        client.chat.completions.create(model=model, messages=ASKED, stream=stream, **fields)
    assert provider.asked == []


def test_the_sdk_does_not_pay_for_a_failed_run_again(client: openai.OpenAI, provider: Provider) -> None:
    with pytest.raises(openai.InternalServerError, match="on fire") as raised:
        client.chat.completions.create(model="bon@fails", messages=ASKED, extra_body={"thinktwice": {"n": 1}})
    assert raised.value.code == "upstream_failed"
    assert raised.value.response.json()["error"]["usage"]["calls"] == len(provider.asked) == 4


def test_an_error_in_mid_stream_is_raised_after_the_tokens(client: openai.OpenAI, provider: Provider) -> None:
    text = ""
    with pytest.raises(openai.APIError, match="train of thought"):
        for chunk in client.chat.completions.create(model="breaks", messages=ASKED, stream=True):
            text += chunk.choices[0].delta.content or ""
    assert (text, len(provider.asked)) == ("The", 1)


def test_a_strategy_that_fails_while_streaming_is_raised(client: openai.OpenAI) -> None:
    budget = {"thinktwice": {"budget": {"timeout_ms": 200}}}
    with pytest.raises(openai.APIError, match="timeout_ms"):
        list(client.chat.completions.create(model="bon@hangs", messages=ASKED, stream=True, extra_body=budget))


def test_closing_a_stream_stops_the_upstream_calls(client: openai.OpenAI, provider: Provider) -> None:
    # An earlier test's cancelled calls may still be arriving, so these have a prompt of their own.
    messages = [{"role": "user", "content": "Is anyone still there?"}]

    def count(requests: list[dict]) -> int:
        return sum(request["messages"] == messages for request in requests)

    with client.chat.completions.create(model="bon@hangs", messages=messages, stream=True):
        wait_until(lambda: count(provider.asked) == 3)
    wait_until(lambda: count(provider.abandoned) == 3)


def test_models_are_listed_to_those_with_a_key(guarded_server: str) -> None:
    client = openai.OpenAI(base_url=f"{guarded_server}/v1", api_key=KEY)
    assert {"mock", "bon", "bon@mock"} <= {model.id for model in client.models.list()}
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").models.list()
