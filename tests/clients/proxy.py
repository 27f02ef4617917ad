"""A reverse proxy with a short timeout, which answers 504 and hangs up on a server that is too slow."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

TIMEOUT = 1


class Proxy(ThreadingHTTPServer):
    def __init__(self, upstream: str) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.upstream = urlsplit(upstream).netloc
        # While set, the next reply is lost after the server has acted on its request.
        self.loses_next_reply = False
        self.has_relayed_get = threading.Event()


@contextmanager
def proxying(upstream: str) -> Iterator[Proxy]:
    with Proxy(upstream) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()


class Handler(BaseHTTPRequestHandler):
    server: Proxy

    def do_POST(self) -> None:
        self.relay(self.rfile.read(int(self.headers["content-length"])))

    def do_GET(self) -> None:
        self.relay(None)
        self.server.has_relayed_get.set()

    def relay(self, request_body: bytes | None) -> None:
        try:
            with closing(HTTPConnection(self.server.upstream, timeout=TIMEOUT)) as upstream:
                upstream.request(self.command, self.path, request_body, dict(self.headers))
                reply = upstream.getresponse()
                status, body = reply.status, reply.read()
        except TimeoutError:
            status, body = 504, b""
        if self.server.loses_next_reply:
            self.server.loses_next_reply = False
            status, body = 502, b""
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Keeps the tests' output quiet."""
