"""Run the same jobs twice, calmly and then while every part of the system is killed in turn, and compare.

Usage: python -m benchmarks.drill [JOBS]. It needs PostgreSQL, Redis and a Docker engine, and starts its own of each.
"""

import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from docker import DockerClient
from docker.errors import APIError

from sqlduel.job import Job, Options, Strategy
from sqlduel.selection import Status
from sqlduel_sandbox.container import LABEL
from tests.queue import payroll
from tests.queue.payroll import Call, PayrollModel
from tests.services.docker import NoEngineError, build_sandbox_image, engine
from tests.services.servers import MissingProgramError, Postgres, Process, Redis, until
from tests.services.stack import KINDS, Stack, running_stack

REPLY_SECONDS = 0.3
MODEL_SECONDS = 8
STORING_SECONDS = 1
"""A reply that left the model this shortly before a kill counts as in flight."""
SETTLING_SECONDS = 300
MISHAPS = {429: 0.03, 500: 0.03, "hang": 0.01, None: 0.93}

Fault = tuple[str, Callable[[], object]]


class Weather:
    """How the model behaves, and a record of each call that would have been paid for."""

    def __init__(self, *, stormy: bool) -> None:
        self._random = random.Random(0) if stormy else None
        self.mishaps: Counter[int | str] = Counter()
        self.paid: defaultdict[Call, list[float]] = defaultdict(list)
        self.kills: list[float] = []

    def __call__(self, call: Call) -> int | str | None:
        if self._random and (mishap := self._random.choices(list(MISHAPS), list(MISHAPS.values()))[0]):
            self.mishaps[mishap] += 1
            time.sleep(2 * MODEL_SECONDS if mishap == "hang" else 0)
            return 500 if mishap == "hang" else mishap
        self.paid[call].append(time.monotonic())
        time.sleep(REPLY_SECONDS)
        if call.job.startswith("repair") and not call.repairs:
            return "```python\nresult = emp.salary\n```"
        return None

    def repeats(self) -> tuple[int, int]:
        """How many calls were made again, and how many of those were in flight when the model worker was killed."""
        wasted = [start for starts in self.paid.values() for start in starts[:-1]]
        window = REPLY_SECONDS + STORING_SECONDS
        return len(wasted), sum(any(abs(kill - start) < window for kill in self.kills) for start in wasted)


class Containers:
    """The drill's own sandbox containers, and no others that the engine may have."""

    def __init__(self, client: DockerClient, image: str) -> None:
        self._api = client.api
        self._filters = {"label": LABEL, "ancestor": image}
        self._foreign: set[str] = set()
        self._foreign = set(self.states())

    def states(self) -> dict[str, str]:
        found = self._api.containers(all=True, filters=self._filters)
        return {one["Id"]: one["State"] for one in found if one["Id"] not in self._foreign}

    def kill(self) -> None:
        running = until(lambda: [id for id, state in self.states().items() if state == "running"], "a container")
        for id in running:
            with suppress(APIError):  # it has just ended by itself
                self._api.kill(id)


@dataclass(frozen=True)
class Run:
    picks: dict[str, tuple[Status, str | None]]
    steps: Counter[tuple[str, str]]
    leaked: int


def workload(count: int) -> Iterator[tuple[Job, Options]]:
    """Of every twenty jobs, one uses the paper's method, four are unanimous and three need a repair."""
    for number in range(count):
        kind = ("paper", *["unanimous"] * 4, *["repair"] * 3, *["duel"] * 12)[number % 20]
        id, database = f"{kind}-{number}", "pg" if number % 3 == 0 else "lite"
        pay = 100 * (1 + number % 4)
        job = payroll.unanimous(id, database) if kind == "unanimous" else payroll.contested(id, database, pay)
        yield job, Options(strategy=Strategy.PAPER if kind == "paper" else Strategy.DUEL)


def faults(stack: Stack, containers: Containers, weather: Weather) -> list[Fault]:
    def restart(process: Process) -> None:
        process.kill()
        if process is stack.workers["model"]:
            weather.kills.append(time.monotonic())
        time.sleep(1)
        process.start().wait()

    def kill_a_child() -> None:
        parent = stack.workers["database"].pid
        os.kill(int(Path(f"/proc/{parent}/task/{parent}/children").read_text().split()[-1]), signal.SIGKILL)

    assert isinstance(stack.broker, Redis)
    recurring: list[Fault] = [
        *((f"SIGKILL the {kind} worker", partial(restart, stack.workers[kind])) for kind in KINDS),
        ("SIGKILL one database process", kill_a_child),
        ("kill the sandbox containers", containers.kill),
        ("SIGKILL and restart the broker", partial(restart, stack.broker)),
        ("crash and restart PostgreSQL", partial(restart, stack.postgres)),
    ]
    return [*recurring, ("empty the broker", stack.broker.empty), *recurring]


def run(count: int, settings: dict[str, Any], containers: Containers, weather: Weather, *, stormy: bool) -> Run:
    jobs = list(workload(count))
    with running_stack(**settings) as stack:

        def finished() -> int:
            time.sleep(0.1)
            return int(stack.sql("SELECT count(status) FROM sqlduel.jobs")[0][0])

        def await_finished(number: int) -> None:
            until(lambda: finished() >= number, "jobs to finish", SETTLING_SECONDS)

        # Each fault gets a wave of jobs of its own, and strikes once a third as many have finished.
        plan = faults(stack, containers, weather) if stormy else [("no fault", lambda: None)]
        with suppress(TimeoutError):  # whatever has no result by then is counted as lost
            for index, (name, strike) in enumerate(plan):
                start, end, before = count * index // len(plan), count * (index + 1) // len(plan), finished()
                for job, options in jobs[start:end]:
                    stack.client.submit(job, options)
                await_finished(before + (end - start) // 3)
                print(f"{name}, with {end - finished()} jobs unfinished", flush=True)
                strike()
            struck = time.monotonic()
            await_finished(count)
            print(f"all finished {time.monotonic() - struck:.0f} s later", flush=True)
        results = filter(None, (stack.client.result(progress.id) for progress in stack.client.page(limit=count)))
        picks = {str(result.id): (result.status, result.sql) for result in results}
        steps = Counter(stack.sql("SELECT job, stage FROM sqlduel.steps"))
        leftovers = stack.leftovers()
        with suppress(TimeoutError):
            until(lambda: set(containers.states().values()) <= {"running"}, "the sweep of containers", 90)
    with suppress(TimeoutError):
        until(lambda: not containers.states(), "the warm containers to end with their worker", 30)
    return Run(picks, steps, leftovers + len(containers.states()))


def main(count: int) -> int:
    with ExitStack() as stack:
        docker = stack.enter_context(engine())
        image = build_sandbox_image(docker)
        containers = Containers(stack.enter_context(closing(docker.client())), image)
        model, source = stack.enter_context(PayrollModel()), stack.enter_context(Postgres()).wait()
        lite = payroll.sqlite_database(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        settings = {
            "databases": {"lite": lite, "pg": payroll.postgres_database(source)},
            "model": payroll.MODEL,
            "api_base": model.url,
            "model_seconds": MODEL_SECONDS,
            "sandbox": "docker",
            "sandbox_image": image,
        }
        model.mishap = weather = Weather(stormy=False)
        calm = run(count, settings, containers, weather, stormy=False)
        statuses = Counter(status.value for status, _ in calm.picks.values())
        print(f"calm run: {dict(statuses)}, {len(weather.paid)} model calls", flush=True)
        if len(calm.picks) < count or statuses["failed"]:
            sys.exit("the calm run did not pick for every job, so there is nothing to compare with")
        model.mishap = weather = Weather(stormy=True)
        storm = run(count, settings, containers, weather, stormy=True)
    repeated, in_flight = weather.repeats()
    print(f"model mishaps: {dict(weather.mishaps)}")
    print(f"model calls: {len(weather.paid)} distinct, {repeated} repeated, {in_flight} of those in flight at a kill")
    tally = {
        "lost": count - len(storm.picks),
        "duplicated": (storm.steps - calm.steps).total(),
        "changed": sum(pick != calm.picks[id] for id, pick in storm.picks.items()),
        "leaked": storm.leaked,
    }
    print(f"jobs={count}", *(f"{name}={number}" for name, number in tally.items()))
    return int(any(tally.values()) or repeated > in_flight)


if __name__ == "__main__":
    try:
        sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 1000))
    except (MissingProgramError, NoEngineError) as error:
        sys.exit(str(error))
