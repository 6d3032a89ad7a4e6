import json
import os
import re
import subprocess
from pathlib import Path
from urllib.parse import quote

import pytest
from prometheus_client.parser import text_string_to_metric_families

from sqlduel.selection import Selection
from tests.api.server import TOKEN, contested, unanimous
from tests.queue import payroll
from tests.services.servers import until

SECRET = "hunter2-do-not-echo"


def test_one_request_submits_and_gets_the_result(api, stack):
    answer = api.post("/jobs?wait=60", json=contested("one"))
    assert (answer.status_code, answer.json()["state"]) == (200, "finished")
    result = Selection.model_validate(answer.json()["result"])
    assert (result.status, result.sql) == ("verified", payroll.right())
    assert result == stack.client.result("one")
    assert api.get(answer.headers["Location"]).json() == answer.json()


def test_the_manuals_request_works(server):
    manual = (Path(__file__).parents[2] / "docs" / "http.md").read_text(encoding="utf-8")
    command = re.search(r"```sh\n(.*?)```", manual, re.DOTALL)[1].replace("http://127.0.0.1:8000", server.url)
    environment = {"PATH": os.environ["PATH"], "SQLDUEL_API_TOKEN": TOKEN}
    printed = subprocess.run(command, shell=True, env=environment, capture_output=True, check=True).stdout
    assert json.loads(printed)["result"]["sql"] == "SELECT COUNT(*) FROM orders"


@pytest.mark.parametrize("id", ["a/b/../c/", "/x//y", "<b>&\"'</b>", "50%2F?x=1#y +é\u2028😀", 7])
def test_any_id_can_be_fetched_and_cancelled(api, id):
    location = api.post("/jobs", json=unanimous("any") | {"id": id}).headers["Location"]
    assert location == f"/jobs/{quote(str(id), safe='')}"
    assert api.get(location, params={"wait": 60}).json()["result"]["id"] == id
    assert api.delete(location).json()["status"] == "unanimous"


def test_the_same_job_twice_is_one_and_another_under_its_id_is_refused(api):
    first, second = (api.post("/jobs", json=unanimous("twice")).json() for _ in range(2))
    assert first["number"] == second["number"]
    assert api.post("/jobs", json=unanimous("twice", hint="other")).status_code == 409


def test_jobs_without_an_id_each_get_one(api):
    job = {name: value for name, value in unanimous("none").items() if name != "id"}
    assert len({api.post("/jobs", json=job).json()["id"] for _ in range(2)}) == 2


def test_cancelling_ends_a_job_under_way(api, model, release):
    assert api.post("/jobs", json=contested("doomed")).status_code == 202
    until(lambda: model.calls_of("doomed"), "the model to be asked")
    assert api.get("/jobs/doomed?wait=0.1").json()["result"] is None
    ended = api.delete("/jobs/doomed").json()
    assert (ended["state"], ended["result"]["status"], ended["result"]["sql"]) == ("cancelled", "failed", None)
    assert "doomed" in [job["id"] for job in api.get("/jobs?state=cancelled").json()["jobs"]]


@pytest.mark.parametrize("path", ["/jobs/absent", "/jobs/absent?wait=60", "/jobs/%00", "/evidence?id=absent"])
def test_an_unknown_job_is_404(api, path):
    answer = api.get(path)
    assert (answer.status_code, answer.json()) == (404, {"detail": "there is no such job"})


def test_a_bad_job_in_a_batch_fails_alone(api):
    jobs = [
        unanimous("b1"),
        {"question": " "},
        3,
        unanimous("b2", database="x"),
        unanimous("b1", seed=1),
        unanimous("b3"),
    ]
    receipts = api.post("/batch", json={"jobs": jobs}).json()["receipts"]
    assert [receipt["code"] for receipt in receipts] == [202, 422, 422, 422, 409, 202]
    assert receipts[1]["detail"].startswith("question: is blank")
    assert [api.get(f"/jobs/{id}?wait=60").json()["status"] for id in ("b1", "b3")] == ["unanimous"] * 2


def test_paging_skips_and_repeats_nothing_while_jobs_arrive(api):
    api.post("/batch", json={"jobs": [unanimous(f"page{n}") for n in range(5)]})
    everything = [job["id"] for job in api.get("/jobs?limit=1000").json()["jobs"]]
    assert everything[:5] == [f"page{n}" for n in reversed(range(5))]
    pages = [api.get("/jobs?limit=2").json()]
    api.post("/jobs", json=unanimous("late"))
    while pages[-1]["next"]:
        pages.append(api.get("/jobs", params={"limit": 2, "before": pages[-1]["next"]}).json())
    assert [job["id"] for page in pages for job in page["jobs"]] == everything
    assert pages[-1]["jobs"]


def test_a_callers_options_lie_on_top_of_the_operators(api, stack):
    assert api.get("/catalog").json() == {"databases": ["lite"], "models": [payroll.MODEL, "openai/other"]}
    chosen = {"model": "openai/other", "strategy": "vote", "seed": 5, "always_verify": True, "generate": 2}
    assert api.post("/jobs?wait=60", json=contested("chosen", **chosen)).json()["result"]["strategy"] == "vote"
    [(stored,)] = stack.sql("SELECT options FROM sqlduel.jobs WHERE id = 'chosen'")
    assert json.loads(stored) == chosen | {"share_values": "none", "max_calls": 7}


@pytest.mark.parametrize(
    "fields",
    [
        {"database": f"postgresql://me:{SECRET}@/payroll"},
        {"model": f"openai/{SECRET}"},
        {"api_base": SECRET},
        {"api_key": SECRET},
        {"generators": [SECRET]},
        {"share_values": "filtered"},
        {"max_calls": 99},
        {SECRET: 1},
        {"strategy": SECRET},
        {"candidates": SECRET},
        {"descriptions": {SECRET: 1}},
        {"schema": SECRET},
        {"id": ".."},
        {"id": 10**3000},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_what_a_caller_may_not_send_is_refused_and_not_echoed(api, server, fields):
    answer = api.post("/jobs", json=unanimous("refused") | fields)
    assert answer.status_code == 422
    assert SECRET not in answer.text + server.log
    assert api.get("/jobs/refused").status_code == 404


def test_even_the_path_of_a_configured_database_is_refused(api, stack):
    answer = api.post("/jobs", json=unanimous("path", database=stack.given["databases"]["lite"]))
    assert answer.status_code == 422
    assert answer.json()["detail"].endswith("which has: lite")


def test_ddl_is_no_way_to_name_a_file(api, stack, tmp_path):
    ddl = f"ATTACH '{stack.given['databases']['lite']}' AS real; ATTACH '{tmp_path}/new' AS new; CREATE TABLE t (a INT)"
    job = {"question": "Who?", "schema": ddl, "dialect": "sqlite", "candidates": ["SELECT name FROM real.emp"] * 2}
    assert api.post("/jobs?wait=60", json=job).json()["status"] == "failed"
    assert not list(tmp_path.iterdir())


def test_unreadable_requests_are_not_echoed(api):
    broken = api.post("/jobs", content=f'{{"question": {SECRET}', headers={"Content-Type": "application/json"})
    for answer in (broken, api.get(f"/jobs?limit={SECRET}"), api.post("/batch", json={"jobs": SECRET})):
        assert answer.status_code == 422
        assert SECRET not in answer.text


def test_metrics_follow_a_job(api, model, release):
    def read():
        families = text_string_to_metric_families(api.get("/metrics").text)
        return {(s.name.removeprefix("sqlduel_"), *s.labels.values()): s.value for f in families for s in f.samples}

    api.post("/jobs", json=contested("measured"))
    until(lambda: model.calls_of("measured"), "the model to be asked")
    before = read()
    assert before["jobs_running", "solve"] >= 1
    release.set()
    assert api.get("/jobs/measured?wait=60").json()["status"] == "verified"
    after = read()
    for key in [("jobs_ended", "verified"), ("model_tokens", "prompt"), ("stage_seconds", "solve"), ("model_calls",)]:
        assert after[key] > before.get(key, 0)
