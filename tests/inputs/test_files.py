"""The files that users bring, through the command line."""

import json

import pytest
from click.testing import CliRunner

from sqlduel import BadRequestError, limits
from sqlduel.datasets import read_picks, read_questions
from sqlduel_orchestrator.cli import main
from tests.samples import EMP, GE, GT, QUESTION

ODD = "SELECT name FROM emp WHERE name = 'Zoë; --'"


@pytest.fixture
def file(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def select(file, *arguments):
    schema = file("schema.sql", "\ufeff-- it's the schema\r" + EMP.replace("\n", "\r"))
    return run("select", "--schema", schema, "--dialect", "sqlite", "--question", QUESTION, "--json", *arguments)


@pytest.mark.parametrize(
    "content",
    [
        json.dumps([GE, ODD]),
        "\ufeff" + json.dumps({"candidates": [GE, ODD]}, indent=1, ensure_ascii=False),
        f"```json\n{json.dumps([GE, ODD])}\n```",
        f"-- it's the first; a good one\r\n{GE};\r\n\r\n{ODD}",
        f"{GE}\n\n{ODD}\n",
        f"{GE}\r{ODD}\r",
        f"First:\n```sql\n{GE}\n```\nOr else:\n```sql\n{ODD};\n```",
    ],
)
def test_each_form_of_a_candidates_file_gives_the_same_queries(file, content):
    result = select(file, "--candidates", file("candidates.txt", content))
    assert [candidate["sql"] for candidate in json.loads(result.stdout)["candidates"]] == [GE, ODD]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("c.json", json.dumps(GE), "must hold a JSON list"),
        ("c.json", f"// saved today\n{json.dumps([GE])}", "not valid JSON"),
        ("c.json", json.dumps([{"sql": GE}]), "candidates: Input should be a valid string"),
        ("c.sql", "SELECT name\nFROM emp\nSELECT id\nFROM emp", "end each query with a semicolon"),
        ("c.sql", GE.encode("utf-16"), "save the file as UTF-8"),
    ],
)
def test_a_candidates_file_that_is_unclear_is_refused_with_the_cause(file, name, content, cause):
    result = select(file, "--candidates", file(name, content))
    assert result.exit_code == 2
    assert cause in result.stderr


def test_one_query_over_several_lines_is_one_candidate(file):
    sql = f"WITH rich AS (\n{GE}\n)\nSELECT name FROM rich\nUNION\n{GT}"
    assert json.loads(select(file, "--candidates", file("c.sql", sql)).stdout)["sql"] == sql


def test_a_malformed_line_fails_alone_with_its_number(file, sqlite_database, monkeypatch):
    monkeypatch.setattr(limits, "REQUEST_BYTES", 5_000)
    sqlite_database(EMP)
    job = {"question": QUESTION, "candidates": [GE], "database": "source0.sqlite"}  # beside the jobs file
    lines = {
        "\ufeff" + json.dumps(job | {"id": "a"}): None,
        "{'id': 1}": "not valid JSON",
        "": None,
        "[]": "not a JSON object",
        json.dumps(job | {"id": "b", "candidates": GE}): "candidates: Input should be a valid list",
        json.dumps(job | {"id": "a", "hint": ""}): "same id as line 1",
        json.dumps(job | {"id": "c", "hint": "x" * 20_000}): "larger than the limit",
        json.dumps(job | {"id": "d", "schema": EMP}): "give either",
        json.dumps(job | {"id": ["e"]}): "id:",
        "[" * 4_000: "not valid JSON",
        json.dumps(job | {"id": "f", "hint": "\ud800\0"}): None,
    }
    jobs = file("jobs.jsonl", "\r\n".join(lines))
    assert run("batch", jobs, "--out", jobs.with_name("out.jsonl")).exit_code == 1
    results = list(map(json.loads, jobs.with_name("out.jsonl").read_text(encoding="utf-8").splitlines()))
    assert sorted(result["id"] for result in results if result["sql"] == GE) == ["a", "f"]
    failures = {int(r["reason"].partition(":")[0].split()[1]): r["reason"] for r in results if r["status"] == "failed"}
    expected = {number: cause for number, cause in enumerate(lines.values(), 1) if cause}
    assert failures.keys() == expected.keys()
    assert [failures[number] for number, cause in expected.items() if cause not in failures[number]] == []


def test_a_file_that_holds_no_results_is_not_overwritten(file):
    jobs = file(
        "jobs.jsonl", json.dumps({"question": QUESTION, "candidates": [GE], "schema": EMP, "dialect": "sqlite"})
    )
    for content in ("my notes\n", '{"settings": true}', '{"settings": tr'):
        out = file("out.jsonl", content)
        assert "is not a result" in run("batch", jobs, "--out", out).stderr
        assert out.read_text() == content


def test_a_benchmarks_files_are_read_or_refused_with_the_cause(file):
    folder = str(file("data/shop/shop.sqlite", "").parents[1])
    questions = file("q.json", "\ufeff" + json.dumps([{"db_id": "shop", "question": QUESTION, "query": GE}]))
    pools = file("pools.json", json.dumps({"0": [f"{GT}\t----- bird -----\tshop", None]}))
    described = "data/shop/database_description/emp.csv"
    file(described, b'\xef\xbb\xbfOriginal column name, column_description\r\npay ,"monthly, in \x80"\r\n')
    [(job, gold)] = read_questions(questions, folder, pools)
    assert (job.candidates, gold, job.descriptions) == ([GT, None], GE, {"emp.pay": "monthly, in \ufffd"})
    with pytest.raises(BadRequestError, match="none of the keys"):
        read_questions(questions, folder, file("other.json", json.dumps({"q0": [GE]})))
    with pytest.raises(BadRequestError, match=r"at \['0'\]: Input should be a valid string"):
        read_picks(pools)
    file(described, "original_column_name;column_description\npay;monthly\n")
    with pytest.raises(BadRequestError, match=r"emp\.csv must start with a comma-separated header"):
        read_questions(questions, folder, pools)
