"""What a request passes before any route sees it: the token first, then the limit on its size."""

import base64
import hashlib
import hmac

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sqlduel import limits

_OPEN_PATH = "/health"
_READING = ("GET", "HEAD")
_HEADERS = {
    "Cache-Control": "no-store",  # results hold real values
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


class _TooLargeError(Exception):
    pass


class Gate:
    """Middleware, not a dependency: FastAPI reads the body before it runs those, and a route can forget one."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._digest = hashlib.sha256(token.encode()).digest()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return

        async def guarded_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        headers = Headers(scope=scope)
        reading = scope["method"] in _READING
        if not (reading and scope["path"] == _OPEN_PATH) and not self._admits(headers, basic=reading):
            challenge = {"WWW-Authenticate": 'Basic realm="sqlduel"' if reading else "Bearer"}
            app = JSONResponse({"detail": "send the API token as `Authorization: Bearer TOKEN`"}, 401, challenge)
        elif not reading:
            try:
                receive = await _buffered(headers, receive)
            except _TooLargeError:
                app = JSONResponse({"detail": f"the body is over {limits.REQUEST_BYTES:,} bytes"}, 413)
        await app(scope, receive, guarded_send)

    def _admits(self, headers: Headers, *, basic: bool) -> bool:
        """A browser adds its Basic login to requests that other sites make, so that form may only read."""
        scheme, _, value = headers.get("authorization", "").partition(" ")
        offered = value.strip().encode("latin-1")
        if basic and scheme.lower() == "basic":
            try:
                offered = base64.b64decode(offered).partition(b":")[2]
            except ValueError:
                return False
        elif scheme.lower() != "bearer":
            return False
        return hmac.compare_digest(hashlib.sha256(offered).digest(), self._digest)


async def _buffered(headers: Headers, receive: Receive) -> Receive:
    """Read the whole body, which may come in chunks of no declared length, and offer it again."""
    if int(headers.get("content-length", 0)) > limits.REQUEST_BYTES:
        raise _TooLargeError
    body = bytearray()
    while True:
        message = await receive()
        body += message.get("body", b"")
        if len(body) > limits.REQUEST_BYTES:
            raise _TooLargeError
        if not message.get("more_body"):
            break
    pending = [{**message, "body": bytes(body)}]

    async def replay() -> Message:
        return pending.pop() if pending else await receive()

    return replay
