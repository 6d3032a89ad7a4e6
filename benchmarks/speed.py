"""`make bench`: python -m benchmarks.speed DATA [PART ...]. Run it on an idle machine; ratios are within one run."""

import json
import random
import statistics
import subprocess
import sys
import time
from functools import cache, partial
from itertools import count, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from scipy.optimize import linear_sum_assignment

from benchmarks import workloads
from benchmarks.data import Data
from sqlduel import Selector, Settings
from sqlduel.bsf1 import bs_f1
from sqlduel.engines.postgres.server import temporary_server
from sqlduel.evaluation import mark
from sqlduel_sandbox import launch
from sqlduel_sandbox.protocol import Frame, Kind, Request
from tests.api.server import SQLDUEL, TOKEN, Server
from tests.services import docker
from tests.services.model import scripted_model
from tests.services.stack import running_stack

_ids = count()


def seconds(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def median(call, times=5):
    return statistics.median(seconds(call) for _ in range(times))


def renamed(job, database=None):
    return job.model_copy(update={"id": f"job-{next(_ids)}", "database": database or Path(job.database).stem})


@cache
def spider(data):
    """A random 600 jobs, the contested among them, and their databases by name."""
    questions = random.Random(0).sample(data.questions("spider", "deepseek"), 600)
    with Selector(Settings.load(query_seconds=1)) as selector:
        # A few candidates run until their time limit, which says nothing of our speed.
        timed = [(q, time.perf_counter(), mark(selector.services, q, None), time.perf_counter()) for q in questions]
    quick = [(question.job, marked) for question, start, marked, end in timed if end - start < 1]
    databases = {Path(job.database).stem: job.database for job, _ in quick}
    return [job for job, _ in quick], [job for job, marked in quick if marked.contested], databases


def throughput(run, jobs):
    return len(jobs) / seconds(lambda: sum(1 for _ in run(jobs)))


def process(data):
    jobs, contested, _ = spider(data)
    with data.replay("spider") as model, Selector(Settings.load(**model)) as selector:
        list(selector.select_many(jobs[:40]))
        times = sorted(seconds(selector.select, job) for job in contested)
        usage = [selector.select(job).usage for job in contested]
    typical, slow = 1000 * statistics.median(times), 1000 * times[len(times) * 9 // 10]
    calls, size = (statistics.fmean(getattr(u, name) for u in usage) for name in ("calls", "prompt_characters"))
    print(f"contested: own time {typical:.0f} ms, 90% under {slow:.0f}; {calls:.2f} calls, {size:.0f} characters")


def batches(data):
    jobs, contested, databases = spider(data)
    rates = {}
    for latency in ("0", "1"):
        with data.replay("spider", "model-written", "--latency", latency) as model:
            with Selector(Settings.load(**model)) as selector:
                list(selector.select_many(jobs[:40]))
                rates["in-process", latency] = throughput(selector.select_many, jobs * 2)
            with running_stack(databases=databases, **model) as stack:
                list(stack.client.select_many(map(renamed, jobs[:40])))
                rates["queued", latency] = throughput(stack.client.select_many, list(map(renamed, jobs * 2)))
                if latency == "0":
                    timings = stack.client.statistics().timings
                    print(
                        "stages:",
                        ", ".join(f"{s} {t.count} x {1000 * t.seconds / t.count:.1f} ms" for s, t in timings.items()),
                    )
                else:
                    waits = [seconds(list, stack.client.select_many([renamed(job)])) for job in contested[:25]]
                    print(f"one contested job, queued, 1 s a call: median {statistics.median(waits):.2f} s")
    for way in ("in-process", "queued"):
        instant, slow = rates[way, "0"], rates[way, "1"]
        print(f"{way}: {instant:.1f} jobs/s with an instant model, {slow:.1f} at 1 s a call ({slow / instant:.0%})")
    print(f"queued over in-process: {rates['queued', '0'] / rates['in-process', '0']:.0%}")


def backlog(data):
    """Work off 10,000 waiting jobs, and compare the second thousand with the last."""
    jobs, _, databases = spider(data)
    with data.replay("spider") as model, running_stack(databases=databases, **model) as stack:
        waiting = list(map(renamed, islice(cycle(jobs), 10_000)))
        for start in range(0, len(waiting), 1000):
            stack.client.submit_many(waiting[start : start + 1000])
        for first in (len(jobs) * 2, len(waiting) - len(jobs) * 2 - 1):
            stack.client.result(waiting[first].id, timeout=None)
            rate = (
                2 * len(jobs) / seconds(partial(stack.client.result, waiting[first + 2 * len(jobs)].id, timeout=None))
            )
            memory = ", ".join(f"{kind} {_megabytes(worker.pid)}" for kind, worker in stack.workers.items())
            print(f"{len(waiting) - first} waiting: {rate:.1f} jobs/s; MB of the largest process: {memory}")


def _megabytes(pid):
    listing = subprocess.run(["ps", "-o", "rss=", "-s", str(pid)], capture_output=True, text=True, check=True)
    return max(map(int, listing.stdout.split())) // 1024


def interfaces(_):
    with TemporaryDirectory() as folder, temporary_server() as postgres, scripted_model() as model:
        model.reply = workloads.reply
        jobs = workloads.jobs(Path(folder), postgres)
        databases = {f"db{number}": job.database for number, job in enumerate(jobs.values())}
        with (
            Selector(Settings.load(scratch=postgres, **model.settings)) as selector,
            running_stack(databases=databases, **model.settings) as stack,
            Server(
                store=stack.given["store"], broker=stack.given["broker"], api_token=TOKEN, model=model.name
            ) as server,
        ):
            server.wait()

            def command(job, _):
                Path(folder, "candidates.json").write_text(json.dumps(job.candidates))
                source = ["--db", job.database, "--scratch", postgres, "--model", model.name, "--api-base", model.url]
                asked = ["--question", job.question, "--candidates", Path(folder, "candidates.json")]
                subprocess.run([SQLDUEL, "select", *source, *asked], check=True, capture_output=True)

            def http(job, name):
                body = renamed(job, name).model_dump(exclude_unset=True)
                server.api.post("/jobs?wait=60", json=body).raise_for_status()

            ways = {
                "Python": lambda job, _: selector.select(job),
                "queue": lambda job, name: list(stack.client.select_many([renamed(job, name)])),
                "HTTP": http,
            }
            for (label, job), name in zip(jobs.items(), databases, strict=True):
                status = selector.select(job).status
                cells = [f"{way} {median(partial(call, job, name), 3):.2f}" for way, call in ways.items()]
                print(f"{label} ({status}), seconds: {', '.join(cells)}, command {seconds(command, job, name):.1f}")


def commands(_):
    with TemporaryDirectory() as folder:
        job = workloads.usual(workloads.sqlite_maker(Path(folder)))
        for arguments in (["--help"], ["diff", "--db", job.database, *job.candidates[-2:]]):
            run = partial(subprocess.run, [SQLDUEL, *arguments], capture_output=True)
            print(f"sqlduel {arguments[0]}: {median(run):.2f} s")


def scoring(_):
    rng = random.Random(0)
    rows = [(n, f"name {rng.randrange(10**6)}", rng.randrange(8), rng.random(), rng.choice("abc")) for n in range(2000)]
    shuffled = rng.sample(rows, len(rows))
    others = {
        "equal": shuffled,
        "a tenth of the rows differ": [(*row[:3], -1.0, row[4]) if row[0] % 10 == 0 else row for row in shuffled],
        "one column differs": [(*row[:3], row[3] + 1, row[4]) for row in shuffled],
        "unrelated": [(n + 5000, "other", rng.randrange(8), rng.random() + 1, rng.choice("abc")) for n in range(2000)],
    }
    for label, other in others.items():
        start = time.perf_counter()
        equal = [[sum(x == y for x, y in zip(a, b, strict=True)) for b in other] for a in rows]
        best = sum(equal[r][s] for r, s in zip(*linear_sum_assignment(equal, maximize=True), strict=True)) / 10_000
        plain, ours = time.perf_counter() - start, median(partial(bs_f1, rows, other))
        print(
            f"BS-F1, {label}: {1000 * ours:.0f} ms, {plain / ours:.0f} times a double loop;"
            f" scores {bs_f1(rows, other):.4f} and {best:.4f}"
        )


def containers(_):
    frames = {"t": Frame(columns={"a": Kind.INTEGER}, rows=[(1,), (2,)])}
    request = Request(program="result = t.a.sum()", databases=[frames], now="2027-01-01T00:00:00+00:00")
    with docker.engine() as engine:
        image = docker.build_sandbox_image(engine)
        fresh, warm = [], []
        for _ in range(5):
            sandbox = launch("docker", image=image)
            fresh.append(seconds(sandbox.run, request))
            warm.append(median(partial(sandbox.run, request), 20))
            sandbox.close()
    fresh, warm = statistics.median(fresh), statistics.median(warm)
    print(f"Docker: warm {1000 * warm:.1f} ms, fresh {1000 * fresh:.0f} ms ({fresh / warm:.0f} times)")


PARTS = {part.__name__: part for part in (commands, scoring, containers, interfaces, process, batches, backlog)}
NEED_DATA = ("process", "batches", "backlog")

if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    folders = [word for word in sys.argv[1:] if word not in PARTS]
    data = Data(folders[0]) if folders else None
    for name in [word for word in sys.argv[1:] if word in PARTS] or PARTS:
        if data or name not in NEED_DATA:
            PARTS[name](data)
        else:
            print(f"{name}: left out, as it needs the benchmark data: make bench DATA=FOLDER")
