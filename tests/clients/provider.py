"""A loopback stand-in for a provider. The route chooses its format, and the model's name how it behaves.

| Model | Behaviour |
| `hangs` | Never replies, and notes when its caller leaves |
| `fails` | Replies 500 |
| `small` | Replies 400: the prompt is too long |
| `limited` | Replies 429, with a wait of a day |
| `gated` | Streams one token, and the rest once `gate` is set |
| `breaks` | Streams one token, then an error |
| any other | Answers 50, as text, as JSON or as a call of a tool that it knows, whichever was asked for |

A test that needs other replies sets `script`, which writes the text for each request.
"""

import json
import select
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from formats import BY_ROUTE, words

Json = dict[str, Any]

TEXT = "The answer is 50."
USAGE = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
PATIENCE = 30
# In turn: two spellings of one value, which together outvote the other.
REPORTS = ['{"count": 49, "unit": "people"}', '{"count": 50, "unit": "people"}', '{"unit":"people","count":50}']
ARGUMENTS_BY_TOOL = {"report": REPORTS, "count_passengers": ['{"train": "A"}'], "final_result": ['{"count": 50}']}


def wait_until(condition: Callable[[], object], patience: float = PATIENCE) -> None:
    deadline = time.monotonic() + patience
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)


class Provider(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.lock = threading.Lock()
        self.asked: list[Json] = []
        self.abandoned: list[Json] = []
        self.gate = threading.Event()
        self.script: Callable[[Json], str] | None = None

    def reply_in_turn(self, *texts: str) -> None:
        remaining = deque(texts)
        self.script = lambda _: remaining.popleft()

    def reset(self) -> None:
        self.script = None
        self.asked.clear()
        self.abandoned.clear()
        self.gate.clear()


class Handler(BaseHTTPRequestHandler):
    server: Provider

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        try:
            if self.path.endswith("/embeddings"):
                self.embed(request["input"])
            else:
                self.chat(request)
        except ConnectionError:
            self.server.abandoned.append(request)

    def embed(self, texts: str | list[str]) -> None:
        texts = [texts] if isinstance(texts, str) else texts
        data = [{"index": i, "embedding": [1 + text.count(v) for v in "aeiou"]} for i, text in enumerate(texts)]
        self.reply(200, {"data": data, "usage": {"prompt_tokens": len(texts)}})

    def chat(self, request: Json) -> None:
        with self.server.lock:
            turn = len(self.server.asked)
            self.server.asked.append(request)
        script = self.server.script
        message = {"role": "assistant", "content": script(request)} if script else message_for(request, turn)
        finish = "tool_calls" if "tool_calls" in message else "stop"
        if request["model"] == "hangs":
            if select.select([self.connection], [], [], 2 * PATIENCE)[0]:
                self.server.abandoned.append(request)
        elif request["model"] == "fails":
            self.reply(500, {"error": {"message": "the provider is on fire"}})
        elif request["model"] == "small":
            self.reply(400, {"error": {"message": "it does not fit", "code": "context_length_exceeded", "param": "input"}})
        elif request["model"] == "limited":
            self.reply(429, {"error": {"message": "slow down", "code": "rate_limit_exceeded"}}, retry_after="86400")
        elif route := BY_ROUTE.get(self.path.rpartition("/")[2]):
            self.reply_in_format(request, message, *route)
        elif request.get("stream"):
            self.start(200, "text/event-stream")
            for chunk in self.chunks(request["model"], message, finish):
                self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
            self.wfile.write(b"data: [DONE]\n\n")
        else:
            self.reply(200, {"choices": [{"index": 0, "message": message, "finish_reason": finish}], "usage": USAGE})

    def reply_in_format(self, request: Json, message: Json, whole: Callable, events: Callable) -> None:
        if not request.get("stream"):
            return self.reply(200, whole(message))
        self.start(200, "text/event-stream")
        for event in events(whole(message)):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def chunks(self, model: str, message: Json, finish: str) -> Iterator[Json]:
        first, *rest = deltas_of(message)
        yield {"choices": [{"index": 0, "delta": {"role": "assistant", **first}}]}
        if model == "breaks":
            yield {"error": {"message": "the provider lost its train of thought"}}
            return
        if model == "gated" and not self.server.gate.wait(PATIENCE):
            return
        yield from ({"choices": [{"index": 0, "delta": delta}]} for delta in rest)
        yield {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}
        yield {"choices": [], "usage": USAGE}

    def reply(self, status: int, body: Json, **headers: str) -> None:
        self.start(status, "application/json", **headers)
        self.wfile.write(json.dumps(body).encode())

    def start(self, status: int, content_type: str, **headers: str) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.send_header("content-type", content_type)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        """Keeps the tests' output quiet."""


def message_for(request: Json, turn: int) -> Json:
    last = json.dumps((request.get("messages") or request["input"])[-1])
    has_result = any(mark in last for mark in ('"role": "tool"', '"function_call_output"', '"tool_result"'))
    for name, arguments in ARGUMENTS_BY_TOOL.items():
        if f'"{name}"' in json.dumps(request.get("tools")) and not has_result:
            function = {"name": name, "arguments": arguments[turn % len(arguments)]}
            call = {"id": f"call{turn}", "type": "function", "function": function}
            return {"role": "assistant", "content": None, "tool_calls": [call]}
    wants_json = "response_format" in request or "format" in request.get("text", request.get("output_config", {}))
    return {"role": "assistant", "content": '{"count": 50}' if wants_json else TEXT}


def deltas_of(message: Json) -> list[Json]:
    if "tool_calls" not in message:
        return [{"content": word} for word in words(message["content"])]
    [call] = message["tool_calls"]
    opening = {**call, "index": 0, "function": {"name": call["function"]["name"], "arguments": ""}}
    pieces = [{"index": 0, "function": {"arguments": letter}} for letter in call["function"]["arguments"]]
    return [{"tool_calls": [piece]} for piece in [opening, *pieces]]
