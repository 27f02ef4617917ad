"""A loopback stand-in for an OpenAI-compatible provider. The model's name chooses how it behaves.

| Model | Behaviour |
| `hangs` | Never replies, and notes when its caller leaves |
| `fails` | Replies 500 |
| `gated` | Streams one token, and the rest once `gate` is set |
| `breaks` | Streams one token, then an error |
| any other | Answers 50, as text, as JSON or as a call of the tool `report`, whichever was asked for |
"""

import json
import re
import select
import threading
import time
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

TEXT = "The answer is 50."
USAGE = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
PATIENCE = 30
# In turn: two spellings of one value, which together outvote the other.
REPORTS = ['{"count": 49, "unit": "people"}', '{"count": 50, "unit": "people"}', '{"unit":"people","count":50}']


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

    def reset(self) -> None:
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
        message = message_for(request, turn)
        finish = "tool_calls" if "tool_calls" in message else "stop"
        if request["model"] == "hangs":
            if select.select([self.connection], [], [], 2 * PATIENCE)[0]:
                self.server.abandoned.append(request)
        elif request["model"] == "fails":
            self.reply(500, {"error": {"message": "the provider is on fire"}})
        elif request.get("stream"):
            self.start(200, "text/event-stream")
            for chunk in self.chunks(request["model"], message, finish):
                self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
            self.wfile.write(b"data: [DONE]\n\n")
        else:
            self.reply(200, {"choices": [{"index": 0, "message": message, "finish_reason": finish}], "usage": USAGE})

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

    def reply(self, status: int, body: Json) -> None:
        self.start(status, "application/json")
        self.wfile.write(json.dumps(body).encode())

    def start(self, status: int, content_type: str) -> None:
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        """Keeps the tests' output quiet."""


def message_for(request: Json, turn: int) -> Json:
    if '"report"' in json.dumps(request.get("tools")) and request["messages"][-1]["role"] != "tool":
        function = {"name": "report", "arguments": REPORTS[turn % len(REPORTS)]}
        call = {"id": f"call{turn}", "type": "function", "function": function}
        return {"role": "assistant", "content": None, "tool_calls": [call]}
    return {"role": "assistant", "content": '{"count": 50}' if "response_format" in request else TEXT}


def deltas_of(message: Json) -> list[Json]:
    if "tool_calls" not in message:
        return [{"content": word} for word in re.findall(r"\s*\S+", message["content"])]
    [call] = message["tool_calls"]
    opening = {**call, "index": 0, "function": {"name": call["function"]["name"], "arguments": ""}}
    pieces = [{"index": 0, "function": {"arguments": letter}} for letter in call["function"]["arguments"]]
    return [{"tool_calls": [piece]} for piece in [opening, *pieces]]
