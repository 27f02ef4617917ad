"""The stand-in provider's replies in the Responses and Messages formats, whole and as events.

Each starts with reasoning that must come back in a tool loop. test_formats.py checks them with the official SDKs.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]

THOUGHT = "45 and 12, less 7."
SEAL = "a-seal-over-the-thought"


def words(text: str) -> list[str]:
    return re.findall(r"\s*\S+", text)


def response(message: Json) -> Json:
    summary = [{"type": "summary_text", "text": THOUGHT}]
    output = [{"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": SEAL}]
    if message["content"]:
        part = {"type": "output_text", "text": message["content"], "annotations": []}
        output.append({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]})
    for call in message.get("tool_calls", []):
        output.append({"type": "function_call", "id": "fc_1", "call_id": call["id"], **call["function"]})
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": "mock",
        "status": "completed",
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": 10,
            "input_tokens_details": {"cached_tokens": 6, "cache_write_tokens": 3},
            "output_tokens": 5,
            "output_tokens_details": {"reasoning_tokens": 2},
            "total_tokens": 15,
        },
    }


def response_events(whole: Json) -> Iterator[Json]:
    events = [{"type": "response.created", "response": whole | {"status": "in_progress", "output": [], "usage": None}}]
    for index, item in enumerate(whole["output"]):
        events += [event | {"output_index": index} for event in item_events(item)]
    events.append({"type": "response.completed", "response": whole})
    for number, event in enumerate(events):
        yield event | {"sequence_number": number}


def item_events(item: Json) -> Iterator[Json]:
    if item["type"] == "message":
        [part] = item["content"]
        place = {"item_id": item["id"], "content_index": 0}
        yield {"type": "response.output_item.added", "item": item | {"content": []}}
        yield {"type": "response.content_part.added", "part": part | {"text": ""}, **place}
        for word in words(part["text"]):
            yield {"type": "response.output_text.delta", "delta": word, "logprobs": [], **place}
    elif item["type"] == "function_call":
        yield {"type": "response.output_item.added", "item": item | {"arguments": ""}}
        for letter in item["arguments"]:
            yield {"type": "response.function_call_arguments.delta", "delta": letter, "item_id": item["id"]}
    else:
        yield {"type": "response.output_item.added", "item": item | {"summary": [], "encrypted_content": "not-yet-whole"}}
    yield {"type": "response.output_item.done", "item": item}


def claude_message(message: Json) -> Json:
    blocks: list[Json] = [{"type": "thinking", "thinking": THOUGHT, "signature": SEAL}]
    if message["content"]:
        blocks.append({"type": "text", "text": message["content"]})
    for call in message.get("tool_calls", []):
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
        blocks.append({"type": "tool_use", "id": call["id"], "name": name, "input": arguments})
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "mock",
        "content": blocks,
        "stop_reason": "tool_use" if "tool_calls" in message else "end_turn",
        "usage": {"input_tokens": 1, "cache_read_input_tokens": 6, "cache_creation_input_tokens": 3, "output_tokens": 5},
    }


def claude_events(whole: Json) -> Iterator[Json]:
    start = {"content": [], "stop_reason": None, "usage": whole["usage"] | {"output_tokens": 1}}
    yield {"type": "message_start", "message": whole | start}
    for index, block in enumerate(whole["content"]):
        if block["type"] == "thinking":
            blank: Json = {"thinking": "", "signature": ""}
            deltas = [{"type": "thinking_delta", "thinking": word} for word in words(THOUGHT)]
            deltas.append({"type": "signature_delta", "signature": SEAL})
        elif block["type"] == "text":
            blank, deltas = {"text": ""}, [{"type": "text_delta", "text": word} for word in words(block["text"])]
        else:
            blank = {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": letter} for letter in json.dumps(block["input"])]
        yield {"type": "content_block_start", "index": index, "content_block": block | blank}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": whole["stop_reason"]}, "usage": {"output_tokens": 5}}
    yield {"type": "message_stop"}


BY_ROUTE = {"responses": (response, response_events), "messages": (claude_message, claude_events)}
