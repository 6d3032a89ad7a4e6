import base64
import http.client
import subprocess
from contextlib import closing

import pytest

from sqlduel import limits
from tests.api.server import BEARER, SQLDUEL, TOKEN, unanimous


def basic(login):
    return {"Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}


WRONG = [
    {},
    *({"Authorization": value} for value in ["Bearer", f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", TOKEN, "Basic %%a"]),
    {"Authorization": b"Bearer \xe9\xff"},
    basic(f"{TOKEN}:"),
    basic("me:wrong"),
]


@pytest.mark.parametrize("token", [{}, {"SQLDUEL_API_TOKEN": " "}])
def test_the_server_does_not_start_without_a_token(token):
    ended = subprocess.run([SQLDUEL, "serve", "--port", "0"], env=token, capture_output=True, text=True, timeout=60)
    assert ended.returncode == 2
    assert "set SQLDUEL_API_TOKEN" in ended.stderr


def test_every_route_but_health_refuses_a_missing_or_wrong_token(server):
    described = server.api.get("/openapi.json").json()["paths"]
    routes = {(method, path) for path, methods in described.items() for method in methods} - {("get", "/health")}
    assert len(routes) == 9
    assert all(described[path][method]["security"] for method, path in routes)
    for method, path in [*routes, ("get", "/openapi.json"), ("get", "/health/x"), ("post", "/health")]:
        for headers in WRONG:
            answer = server.stranger.request(method, path, headers=headers, params={"token": TOKEN})
            assert answer.status_code == 401, (method, path, headers)
    assert server.stranger.get("/health").json() == {"status": "ok"}
    assert TOKEN not in server.log


def test_a_browsers_login_reads_but_cannot_write(server):
    login = basic(f"anyone:{TOKEN}")
    assert server.stranger.get("/").headers["WWW-Authenticate"].startswith("Basic ")
    page = server.stranger.get("/", headers=login)
    assert (page.status_code, page.headers["Cache-Control"]) == (200, "no-store")
    assert server.stranger.post("/jobs", headers=login, json=unanimous("forged")).status_code == 401
    assert server.stranger.delete("/jobs/forged", headers=login).status_code == 401


@pytest.mark.parametrize(("headers", "status"), [({}, 401), (BEARER, 413)])
def test_a_large_body_is_refused_before_it_is_sent_and_after_the_token(server, headers, status):
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=30)) as connection:
        connection.request("POST", "/jobs", headers={**headers, "Content-Length": limits.REQUEST_BYTES + 1})
        assert connection.getresponse().status == status


@pytest.mark.parametrize(("over", "status"), [(0, 422), (1, 413)])
def test_a_body_of_no_declared_length_has_the_same_limit(api, over, status):
    chunks = iter([b"{}", b" " * (limits.REQUEST_BYTES - 2 + over)])
    assert api.post("/jobs", content=chunks, headers={"Content-Type": "application/json"}).status_code == status
