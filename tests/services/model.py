"""A scripted OpenAI-compatible server on loopback: the only thing that the tests stand in for."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


def fenced(code, language="python"):
    return f"```{language}\n{code}\n```"


class ScriptedModel:
    """`reply` maps a request to text, to an HTTP status, or to a whole choice such as a truncated one."""

    name = "openai/scripted"

    def __init__(self, url):
        self.url = url
        self.requests = []
        self.headers = {}
        self.reply = lambda request: "I do not know."

    def says(self, *replies):
        """These in turn, and then the last one again."""
        waiting = list(replies)
        self.reply = lambda request: waiting.pop(0) if len(waiting) > 1 else waiting[0]

    def writes(self, *programs):
        self.says(*map(fenced, programs))

    @property
    def settings(self):
        return {"model": self.name, "api_base": self.url}

    @property
    def seen(self):
        """The text of every request so far."""
        return "\n".join(message["content"] for request in self.requests for message in request["messages"])


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # the caller was killed
            super().handle()

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.model.requests.append(request)
        reply = self.server.model.reply(request)
        if isinstance(reply, int):  # real providers quote the key back, too
            status, body = reply, {"error": {"message": f"No, {self.headers['Authorization']}"}}
        else:
            choice = {"finish_reason": "stop", "message": {"role": "assistant", "content": reply}}
            choices = [{"index": 0, **(reply if isinstance(reply, dict) else choice)}]
            usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
            status, body = (
                200,
                {"id": "1", "object": "chat.completion", "model": "m", "choices": choices, "usage": usage},
            )
        data = json.dumps(body).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in self.server.model.headers.items():
                self.send_header(name, value)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 512


@contextmanager
def scripted_model(host="127.0.0.1"):
    with _Server((host, 0), _Handler) as server:
        server.model = ScriptedModel(f"http://127.0.0.1:{server.server_port}/v1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.model
        finally:
            server.shutdown()


@pytest.fixture
def model():
    with scripted_model() as scripted:
        yield scripted
