"""The Responses and embeddings routes, models' names and providers' refusals, as the `openai` package sees them."""

from typing import Any

import openai
import pytest
from conftest import APIS, QUESTION
from formats import THOUGHT
from provider import TEXT, Provider

TOOLS: Any = [{"type": "function", "name": "report", "parameters": {"type": "object"}, "strict": False}]


@pytest.fixture
def client(server: str) -> openai.OpenAI:
    """It checks every reply and event against the SDK's types."""
    return openai.OpenAI(base_url=f"{server}/v1", api_key="unused", timeout=30, _strict_response_validation=True)


@pytest.mark.parametrize("tools", [[], TOOLS])
@pytest.mark.parametrize("model", [*APIS, "bon@anthropic"])
def test_a_stream_and_a_whole_response_fit_the_sdks_types_and_agree(client: openai.OpenAI, model: str, tools: Any) -> None:
    whole = client.responses.create(model=model, input=QUESTION, tools=tools)
    with client.responses.stream(model=model, input=QUESTION, tools=tools) as stream:
        events = list(stream)
        streamed = stream.get_final_response()
    assert [event.sequence_number for event in events] == list(range(len(events)))
    kinds = ["reasoning"] * (model != "chat") + ["function_call" if tools else "message"]
    assert [item.type for item in whole.output] == [item.type for item in streamed.output] == kinds
    pieces = [event.delta for event in events if event.type == "response.output_text.delta"]
    assert "".join(pieces) == streamed.output_text == whole.output_text == ("" if tools else TEXT)


def test_reasoning_comes_as_a_summary_to_a_client_that_asks_for_one(client: openai.OpenAI) -> None:
    events = list(client.responses.create(model="anthropic", input=QUESTION, reasoning={"summary": "auto"}, stream=True))
    assert "".join(event.delta for event in events if event.type == "response.reasoning_summary_text.delta") == THOUGHT
    assert events[-1].response.output[0].summary[0].text == THOUGHT


def test_an_error_in_mid_stream_is_raised(client: openai.OpenAI) -> None:
    with pytest.raises(openai.APIError, match="train of thought"):
        list(client.responses.create(model="breaks", input=QUESTION, stream=True))


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("strategy", ["", "bon@", "tree@"])
@pytest.mark.parametrize(
    ("model", "error", "code"),
    [("small", openai.BadRequestError, "context_length_exceeded"), ("limited", openai.RateLimitError, "rate_limit_exceeded")],
)
def test_a_refusal_that_the_app_can_mend_raises_what_the_providers_own_would(
    client: openai.OpenAI, model: str, error: type, code: str, strategy: str, stream: bool
) -> None:
    request: Any = {"model": strategy + model, "stream": stream}
    with pytest.raises(error) as by_responses:
        client.responses.create(input=QUESTION, **request)
    with pytest.raises(error) as by_chat:
        client.chat.completions.create(messages=[{"role": "user", "content": QUESTION}], **request)
    for raised in (by_responses.value, by_chat.value):
        assert (raised.code, raised.response.headers["x-should-retry"]) == (code, "false")
        assert raised.response.headers.get("retry-after") == ("86400" if model == "limited" else None)


@pytest.mark.parametrize(
    ("model", "calls", "provider_model"),
    [("bon:n=2,temperature=0.5@org/m:free", 2, "org/m:free"), ("profile@careful", 5, "mock"), ("tree:latest", 1, "tree:latest")],
)
def test_the_name_chooses_the_arguments_and_the_headers_tell_the_result(
    client: openai.OpenAI, provider: Provider, model: str, calls: int, provider_model: str
) -> None:
    headers = client.responses.with_raw_response.create(model=model, input=QUESTION, temperature=1).headers
    assert [request["model"] for request in provider.asked] == [provider_model] * calls
    assert provider.asked[0]["temperature"] == (0.5 if "temperature" in model else 1)
    result = headers.get("x-thinktwice-support"), headers.get("x-thinktwice-needs-review")
    assert result == (("1", "false") if calls > 1 else (None, None))


@pytest.mark.parametrize("encoding", [{}, {"encoding_format": "float"}])
def test_embeddings_come_in_order(server: str, encoding: Any) -> None:
    client = openai.OpenAI(base_url=f"{server}/v1", api_key="unused")
    reply = client.embeddings.create(model="any", input=["aa", "u"], **encoding)
    assert [item.embedding for item in reply.data] == [[3, 1, 1, 1, 1], [1, 1, 1, 1, 2]]
    assert reply.usage.prompt_tokens == 2
    with pytest.raises(openai.UnprocessableEntityError, match="input: "):
        client.embeddings.create(model="any", input=[])
