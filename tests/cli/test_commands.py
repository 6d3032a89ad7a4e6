"""The commands that need no queue."""

import json
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from click.testing import CliRunner

from sqlduel import Selection
from sqlduel_orchestrator.cli import main
from tests.samples import EMP, GE, GT, QUESTION, RIGHT
from tests.services.model import fenced
from tests.services.servers import until

SQLDUEL = Path(sys.executable).with_name("sqlduel")


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture
def source(sqlite_database):
    return sqlite_database(EMP)


@pytest.fixture
def flags(model):
    model.writes(RIGHT)
    return ["--model", model.name, "--api-base", model.url]


@pytest.fixture
def write_jobs(source, tmp_path):
    def write(*jobs):
        defaults = {"question": QUESTION, "candidates": [GT, GE], "database": source}
        (tmp_path / "jobs.jsonl").write_text("".join(json.dumps(defaults | job) + "\n" for job in jobs))
        return ["batch", tmp_path / "jobs.jsonl", "--out", tmp_path / "out.jsonl"]

    return write


def test_the_demo_overturns_the_majority_and_says_that_it_replays(tmp_path):
    result = run("demo", "--json", "--report", tmp_path / "page.html")
    selection = Selection.model_validate_json(result.stdout)
    assert (selection.status, [cluster.votes for cluster in selection.clusters]) == ("verified", [2, 3])
    assert "recorded" in selection.notes[0]
    assert selection.question in (tmp_path / "page.html").read_text()


def test_select_prints_the_pick_and_its_evidence_as_text(source, flags):
    hostile = "SELECT '[bold]\x1b[2J' FROM emp"
    result = run("select", "--db", source, "--question", QUESTION, "--sql", GT, "--sql", GE, "--sql", hostile, *flags)
    assert result.exit_code == 0
    assert result.stdout.startswith(f"{GE}\n\nverified")
    assert all(text in result.stdout for text in ("The referee", "Rival 2", "[bold]", RIGHT))
    assert "\x1b" not in result.stdout


def test_no_output_overwrites_a_database(source, write_jobs, benchmark):
    before = Path(source).read_bytes()
    select = ["select", "--db", source, "--question", QUESTION, "--sql", GE, "--report"]
    for command in (select, write_jobs({})[:-1], [*benchmark, "--out"], [*benchmark, "--report"]):
        assert run(*command, source).exit_code == 2
    assert Path(source).read_bytes() == before


def test_a_misspelt_field_fails_its_job_but_a_field_of_ones_own_does_not(write_jobs, tmp_path):
    run(*write_jobs({"id": 1, "hnit": "x"}, {"id": 2, "question_id": 7, "db_id": "staff"}))
    slip, own = sorted(lines(tmp_path / "out.jsonl"), key=lambda result: result["id"])
    assert ("hnit" in slip["reason"], slip["status"], own["status"]) == (True, "failed", "unverified")


def test_flags_can_come_from_the_environment(source, monkeypatch):
    monkeypatch.setenv("SQLDUEL_STRATEGY", "vote")
    result = run("select", "--db", source, "--question", QUESTION, "--sql", GT, "--json")
    assert json.loads(result.stdout)["strategy"] == "vote"


def test_diff_exits_1_on_a_difference_and_claims_no_equivalence(source):
    different, alike, broken = (run("diff", "--db", source, GE, other) for other in (GT, GE, "SELECT x FROM emp"))
    assert (different.exit_code, alike.exit_code, broken.exit_code) == (1, 0, 2)
    assert "INSERT INTO" in different.stdout
    assert "no proof" in alike.stdout
    assert "query B" in broken.stderr


def test_help_imports_nothing_heavy():
    code = "import sys, sqlduel_orchestrator.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pydantic", "sqlglot", "litellm", "pandas", "celery", "psycopg"}.intersection(loaded)


def test_a_rerun_retries_only_what_failed_or_changed(write_jobs, flags, model, tmp_path):
    command = write_jobs({"id": 1}, {"id": "agreed", "candidates": [GE, GE]}, {"id": 3, "question": "Other?"})
    model.reply = lambda request: 401 if "Other?" in request["messages"][0]["content"] else fenced(RIGHT)
    assert run(*command, *flags).exit_code == 1
    model.writes(RIGHT)
    write_jobs({"id": 1}, {"id": "agreed", "candidates": [GT, GT]}, {"id": 3, "question": "Other?"})
    assert run(*command, *flags).exit_code == 0
    results = lines(tmp_path / "out.jsonl")
    assert ({r["id"]: r["sql"] for r in results}, len(results)) == ({1: GE, "agreed": GT, 3: GE}, 3)
    assert len(model.requests) == 3


def test_a_killed_batch_resumes(write_jobs, flags, model, tmp_path):
    command = write_jobs({"id": "quick", "candidates": [GE, GE]}, *({"id": n} for n in range(3)))
    out, release = tmp_path / "out.jsonl", threading.Event()
    model.reply = lambda request: release.wait(120) and fenced(RIGHT)
    with subprocess.Popen([SQLDUEL, *command, *flags], stderr=subprocess.DEVNULL) as process:
        until(lambda: out.exists() and out.read_text().endswith("\n"), "the first result")
        process.kill()
    release.set()
    first = out.read_text()
    out.write_text(first + '{"format": 1, "id": 2, "sq')
    assert run(*command, *flags).exit_code == 0
    assert out.read_text().startswith(first)
    assert sorted(str(result["id"]) for result in lines(out)) == ["0", "1", "2", "quick"]


@pytest.fixture
def benchmark(sqlite_database, tmp_path):
    (tmp_path / "staff" / "database_description").mkdir(parents=True)
    Path(sqlite_database(EMP)).rename(tmp_path / "staff" / "staff.sqlite")
    description = "original_column_name,column_description,value_description\npay,wage,in euros\n"
    (tmp_path / "staff" / "database_description" / "Emp.csv").write_text(description, encoding="utf-8-sig")
    files = {
        "questions": [{"db_id": "staff", "question": QUESTION, "evidence": "a hint", "SQL": GE + " AND 7 = 7"}] * 3,
        "candidates": {"0": [GT, GT, GE], "1": [GE, GE], "2": [GT, GT]},
        "picks": {"0": GE, "1": GT},
    }
    for name, content in files.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    return [
        "eval",
        "--databases",
        tmp_path,
        *(w for n in ("questions", "candidates") for w in (f"--{n}", tmp_path / f"{n}.json")),
    ]


def test_eval_compares_the_vote_ours_and_the_ceiling(benchmark, flags, model, tmp_path):
    report = json.loads(run(*benchmark, *flags, "--json", "--report", tmp_path / "page.html").stdout)
    assert [round(report[key]) for key in ("vote", "ours", "ceiling")] == [33, 67, 67]
    assert ([mark["id"] for mark in report["fixed"]], report["broken"]) == (["0"], [])
    assert report["usage"]["calls"] == len(model.requests) == 1
    assert "a hint" in model.seen
    assert "in euros" in model.seen
    assert "7 = 7" not in model.seen


def test_eval_counts_a_missing_pick_as_wrong_and_says_so(benchmark, tmp_path):
    output = run(*benchmark, "--picks", tmp_path / "picks.json").stdout
    assert "ours      33.3" in output
    assert "1 of 3 questions have no pick" in output


def test_eval_fails_when_the_model_refuses(benchmark, flags, model):
    model.says(401)
    result = run(*benchmark, *flags)
    assert result.exit_code == 1
    assert "refused the API key" in result.stderr
