"""What each part of the system is allowed to see."""

import json
import subprocess
import sys
from contextlib import suppress

import httpx
import psycopg
import pytest

from sqlduel.job import Options
from sqlduel_orchestrator import chain
from tests.queue import payroll
from tests.queue.payroll import PayrollModel, contested, right
from tests.queue.test_chain import through
from tests.queue.test_delivery import stopped
from tests.services.servers import Process, free_port, until
from tests.services.stack import Stack, Worker


class Flower(Process):
    def __init__(self, broker: str) -> None:
        super().__init__()
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        options = ["--read_only", "--address=127.0.0.1", f"--port={port}"]
        self.command = [sys.executable, "-m", "celery", "flower", *options]
        self.environment = {"CELERY_BROKER_URL": broker, "FLOWER_BASIC_AUTH": "admin:petal"}

    def get(self, path: str) -> httpx.Response:
        return httpx.get(self.url + path, auth=("admin", "petal"), trust_env=False, timeout=30)

    def answers(self) -> bool:
        with suppress(httpx.TransportError):
            return len(self.get("/workers?json=1").json()["data"]) == 3
        return False


def test_flower_and_the_logs_show_each_stage_and_no_rows_or_secrets(stack: Stack, model: PayrollModel) -> None:
    quotes_a_row = "```python\nresult = int(emp.name.max())\n```"
    model.mishap = lambda call: {1: 500, 2: quotes_a_row}.get(len(model.calls_of(call.job)))
    with Flower(stack.broker.url) as flower:
        flower.wait()
        assert through(stack, contested("watched", "pg")).sql == right()

        def finished() -> set[str]:
            tasks = flower.get("/api/tasks?state=SUCCESS").json().values()
            return {task["name"] for task in tasks if "watched" in (task["args"] or "")}

        until(lambda: finished() == set(map(chain.task_name, chain.CHAIN)), "Flower to list every stage")
        workers = [f"/worker/{worker['hostname']}" for worker in flower.get("/workers?json=1").json()["data"]]
        tasks = [f"/task/{id}" for id in flower.get("/api/tasks").json()]
        pages = [flower.get(path).text for path in ("/", "/broker", "/metrics", "/api/tasks", *workers, *tasks)]
        pages.append(flower.log)
        assert httpx.get(flower.url + "/tasks", trust_env=False).status_code == 401
    logs = [worker.log for worker in stack.workers.values()]
    hidden = [*payroll.NAMES, "emp.pay", "Who earns", payroll.API_KEY, stack.postgres.password, stack.broker.password]
    assert [secret for secret in hidden if secret in "".join(pages + logs)] == []
    lines = [json.loads(line) for log in logs for line in log.splitlines() if '"watched"' in line]
    assert {line["stage"] for line in lines if line["job"] == "watched"} == set(chain.CHAIN)


def test_no_submitter_overrules_a_worker_that_shares_no_values(stack: Stack, model: PayrollModel) -> None:
    def prompts(id: str) -> str:
        by_name = [f"{right()} OR name = '{payroll.NAMES[0].lower()}'", right(300)]
        through(stack, contested(id).model_copy(update={"candidates": by_name}), Options(share_values="filtered"))
        assert model.calls_of(id)
        return str(model.calls_of(id))

    assert payroll.NAMES[0] in prompts("sharing")
    with stopped(stack.workers["database"]), Worker("database", stack.given | {"share_values": "none"}):
        assert payroll.NAMES[0] not in prompts("discreet")


@pytest.mark.parametrize("name", ["SQLDUEL_API_KEY", "OPENAI_API_KEY", "SQLDUEL_STORE", "SQLDUEL_SCRATCH"])
def test_the_sandbox_worker_refuses_to_hold_a_secret(stack: Stack, name: str) -> None:
    worker = stack.workers["sandbox"]
    environment = {**worker.environment, name: "hunter2"}
    refusal = subprocess.run(worker.command, env=environment, capture_output=True, text=True, timeout=60)
    assert refusal.returncode == 1
    assert f"unset {name}" in refusal.stderr
    assert "hunter2" not in refusal.stderr


@pytest.mark.parametrize(
    ("login", "database", "statement"),
    [
        ("sqlduel_scratch", "sqlduel", "SELECT 1"),
        ("sqlduel_scratch", "scratch", "SELECT query FROM pg_stat_activity"),
        ("sqlduel_scratch", "scratch", "SELECT pg_cancel_backend(pg_backend_pid())"),
        ("sqlduel", "scratch", "SELECT 1"),
        ("sqlduel", "sqlduel", "CREATE TABLE sqlduel.more ()"),
    ],
)
def test_each_login_has_only_what_it_needs(stack: Stack, login: str, database: str, statement: str) -> None:
    with (
        pytest.raises(psycopg.Error, match="permission denied"),
        psycopg.connect(stack.postgres.url(login, database)) as connection,
    ):
        connection.execute(statement)
