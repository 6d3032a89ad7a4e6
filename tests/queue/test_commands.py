import json
from pathlib import Path

import pytest
from click.testing import CliRunner, Result

from sqlduel_orchestrator.cli import main
from tests.queue.payroll import PayrollModel, contested, right
from tests.queue.test_delivery import held_at_the_model, stopped
from tests.services.servers import free_port
from tests.services.stack import Stack, environment


def sqlduel(stack: Stack, *arguments: str, **settings: object) -> Result:
    given = {"store": stack.given["store"], "broker": stack.given["broker"], **settings}
    return CliRunner().invoke(main, arguments, env=environment(given), catch_exceptions=False)


def test_submit_status_result_and_purge(stack: Stack, tmp_path: Path) -> None:
    job = contested("typed")
    flags = ["--db", stack.given["databases"]["lite"], "--question", job.question]
    flags += [f"--sql={sql}" for sql in job.candidates]
    id = sqlduel(stack, "submit", *flags).stdout.strip()
    shown = sqlduel(stack, "result", id, "--wait", "60", "--json", "--report", str(tmp_path / "page.html"))
    assert (shown.exit_code, json.loads(shown.stdout)["sql"]) == (0, right())
    assert job.question in (tmp_path / "page.html").read_text()
    assert sqlduel(stack, "status", id).stdout.split()[:3] == [id, "finished", "verified"]
    assert "pay >= 200" in sqlduel(stack, "submit", *flags, "--id", "typed", "--wait").stdout
    assert sqlduel(stack, "purge").exit_code == 2
    assert sqlduel(stack, "purge", id, "typed").stdout == "purged 2\n"
    assert "there is no job" in sqlduel(stack, "status", id).stderr


def test_cancel_and_retry(stack: Stack, model: PayrollModel) -> None:
    with held_at_the_model(stack, model, "undecided"):
        assert sqlduel(stack, "result", "undecided").exit_code == 3
        assert "cancelled" in sqlduel(stack, "cancel", "undecided").stdout
        assert sqlduel(stack, "result", "undecided").exit_code == 1
    assert sqlduel(stack, "retry", "undecided").exit_code == 0
    assert sqlduel(stack, "result", "undecided", "--wait", "60").exit_code == 0


def test_batch_through_the_queue(stack: Stack, tmp_path: Path) -> None:
    jobs = [contested(f"batch-{name}", location) for name, location in stack.given["databases"].items()]
    (tmp_path / "jobs.jsonl").write_text("".join(job.model_dump_json() + "\n" for job in jobs))
    out = tmp_path / "results.jsonl"
    assert sqlduel(stack, "batch", str(tmp_path / "jobs.jsonl"), "--out", str(out), "--queue").exit_code == 0
    assert [json.loads(line)["sql"] for line in out.read_text().splitlines()] == [right(), right()]
    assert "clerk" not in str(stack.sql("SELECT job FROM sqlduel.jobs"))


def test_doctor_has_the_workers_check_what_only_they_can_reach(stack: Stack) -> None:
    report = sqlduel(stack, "doctor")
    subjects = {line[6:].partition(":")[0] for line in report.stdout.splitlines() if line.startswith("ok")}
    assert report.exit_code == 0
    assert subjects >= {"store", "broker", "scratch database", "database lite", "database pg", "sandbox", "model"}


def test_doctor_names_a_missing_worker(stack: Stack) -> None:
    with stopped(stack.workers["sandbox"]):
        report = sqlduel(stack, "doctor", "--timeout", "2")
    assert report.exit_code == 1
    assert "to mend: run `sqlduel-worker sandbox`" in report.stdout


@pytest.mark.parametrize("scheme", ["redis", "amqp"])
def test_doctor_names_a_broker_and_a_store_that_are_down(stack: Stack, scheme: str) -> None:
    broker = f"{scheme}://someone:hunter2@127.0.0.1:{free_port()}/"
    report = sqlduel(stack, "doctor", broker=broker, store=stack.postgres.url(database="postgres"))
    assert [line.split()[:2] for line in report.stdout.splitlines()[::2]] == [["FAIL", "store:"], ["FAIL", "broker:"]]
    assert "hunter2" not in report.output


def test_doctor_without_a_queue_checks_this_process(stack: Stack, tmp_path: Path) -> None:
    settings = {**stack.given, "store": "", "scratch": stack.given["store"], "databases": {"gone": str(tmp_path / "x")}}
    report = sqlduel(stack, "doctor", **settings)
    failures = [line[6:].partition(":")[0] for line in report.stdout.splitlines() if line.startswith("FAIL")]
    assert (report.exit_code, failures) == (1, ["scratch database", "database gone"])
