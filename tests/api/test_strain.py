"""A full queue, a crowd of waiters, a restart and a store that is down."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest

from tests.api.server import contested, serving, unanimous
from tests.services.servers import until

WAITERS = 60
"""More than the 40 threads that the other routes share."""


@pytest.fixture(scope="module")
def small(stack):
    with serving(stack, max_waiting=2, max_waiters=WAITERS) as server:
        yield server


@pytest.fixture
def api(small, stack):
    until(lambda: not stack.client.statistics().oldest_seconds, "the queue to empty")
    return small.api


def test_a_full_queue_answers_429_until_there_is_room(api, release):
    receipts = api.post("/batch", json={"jobs": [contested(f"full{n}") for n in range(4)]}).json()["receipts"]
    assert [receipt["code"] for receipt in receipts] == [202, 202, 429, 429]
    for answer in (api.post("/jobs", json=contested("full2")), api.post("/batch", json={"jobs": [contested("full2")]})):
        assert (answer.status_code, answer.headers["Retry-After"]) == (429, "5")
    assert api.get("/jobs/full2").status_code == 404
    api.delete("/jobs/full0")
    assert api.post("/jobs", json=contested("full2")).status_code == 202


def test_waiters_hold_up_nobody_and_all_wake_when_the_job_ends(api, release):
    api.post("/jobs", json=contested("awaited"))
    with ThreadPoolExecutor(WAITERS + 1) as pool:
        waiters = [pool.submit(api.get, "/jobs/awaited?wait=60") for _ in range(WAITERS + 1)]
        assert next(as_completed(waiters)).result().status_code == 429  # so all the others are waiting
        for path in ("/health", "/jobs", "/jobs/awaited", "/metrics", "/"):
            assert api.get(path).status_code == 200
        assert api.post("/jobs?wait=60", json=contested("unawaited")).status_code == 202
        assert sum(waiter.done() for waiter in waiters) == 1
        release.set()
    assert sum(waiter.result().json().get("status") == "verified" for waiter in waiters) == WAITERS


def test_a_server_that_stops_answers_those_who_wait(stack, release):
    with serving(stack, max_waiters=1) as server, ThreadPoolExecutor(2) as pool:
        server.api.post("/jobs", json=contested("interrupted"))
        answers = as_completed(pool.submit(server.api.get, "/jobs/interrupted?wait=60") for _ in range(2))
        assert next(answers).result().status_code == 429
        os.kill(server.pid, signal.SIGTERM)
        assert next(answers).result().json()["result"] is None
        assert "Traceback" not in server.log


def test_a_store_that_is_down_answers_503_until_it_is_back(api, small, stack):
    requests = [
        *(("GET", path, None) for path in ("/health", "/jobs", "/jobs/x?wait=5", "/metrics", "/catalog", "/")),
        ("DELETE", "/jobs/x", None),
        ("POST", "/jobs", unanimous("down")),
        ("POST", "/batch", {"jobs": [unanimous("down")] * 100}),
    ]
    stack.postgres.kill()
    try:
        with ThreadPoolExecutor(len(requests)) as pool:
            answers = list(pool.map(lambda each: api.request(*each[:2], json=each[2]), requests))
    finally:
        stack.postgres.start().wait()
    assert {answer.status_code for answer in answers} == {503}
    assert not any(str(stack.postgres.folder) in answer.text for answer in answers)
    assert "out of reach" in small.log
    assert stack.postgres.password not in small.log
    assert api.post("/jobs?wait=60", json=unanimous("down")).json()["status"] == "unanimous"
