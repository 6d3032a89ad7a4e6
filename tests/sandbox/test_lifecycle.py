"""Runners come and go without costing an answer or leaving anything behind."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest

from sqlduel_sandbox import launch, sweep
from sqlduel_sandbox.container import LABEL
from sqlduel_sandbox.protocol import CannotConfineError, SandboxError
from tests.sandbox.asking import answers, failure, rows

ENDLESS = "while True: pass"
ROOT = Path(__file__).parents[2]


def eventually(condition):
    deadline = time.monotonic() + 20
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def children(pid):
    found = set()
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            found.update(map(int, listing.read_text().split()))
    return found


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


class Processes:
    """The runners that `owner` has started since this was made."""

    def __init__(self):
        self.owner = os.getpid()
        self._earlier = children(self.owner)
        self._seen = set()

    def runners(self):
        return children(self.owner) - self._earlier

    def busy(self):
        """A runner has a second child only during a run."""
        found = [runner for runner in self.runners() if len(children(runner)) == 2]
        self._seen.update(found, *map(children, found))
        return found

    def kill(self, runner):
        os.kill(runner, signal.SIGKILL)

    def gone(self):
        return not any(map(alive, self._seen | self.runners()))


class Containers:
    """The same for containers. Their image has a tag of its own, so nobody else's are among them."""

    def __init__(self, api, image):
        self.api, self._filters = api, {"label": LABEL, "ancestor": image}
        self._earlier = set()
        self._earlier = self.runners()

    def runners(self):
        return {found["Id"] for found in self.api.containers(all=True, filters=self._filters)} - self._earlier

    def busy(self):
        running = {found["Id"] for found in self.api.containers(filters=self._filters)} - self._earlier
        return [runner for runner in running if len(self.api.top(runner)["Processes"]) == 3]

    def kill(self, runner):
        self.api.kill(runner)

    def gone(self):
        return not self.runners()


@pytest.fixture
def containers(docker_engine, sandbox_image):
    with closing(docker_engine.client()) as client:
        yield Containers(client.api, sandbox_image)


@pytest.fixture
def watch(request, launcher):
    return request.getfixturevalue("containers") if launcher[0] == "docker" else Processes()


def test_it_starts_when_asked_and_ends_when_closed(watch, new_sandbox):
    sandbox = new_sandbox()
    assert watch.gone()
    sandbox.start()
    eventually(watch.runners)
    sandbox.close()
    eventually(watch.gone)
    with pytest.raises(SandboxError, match="closed"):
        answers(sandbox, "result = 1")


def test_an_endless_program_holds_up_no_other_and_its_runners_death_is_not_its_fault(watch, new_sandbox):
    sandbox = new_sandbox(seconds=60)
    with ThreadPoolExecutor() as threads:
        endless = threads.submit(answers, sandbox, ENDLESS)
        [runner] = eventually(watch.busy)
        assert rows(sandbox, "result = 1") == [(1,)]
        assert not endless.done()
        watch.kill(runner)
        with pytest.raises(SandboxError):
            endless.result()


def test_a_runner_that_died_while_idle_is_replaced_unnoticed(watch, new_sandbox):
    sandbox = new_sandbox()
    assert rows(sandbox, "result = 1") == [(1,)]
    [runner] = watch.runners()
    watch.kill(runner)
    eventually(watch.gone)
    assert rows(sandbox, "result = 2") == [(2,)]


def test_nothing_outlives_a_killed_owner(watch, launcher):
    script = f"""
from sqlduel_sandbox import launch
from tests.sandbox.asking import answers
answers(launch({launcher[0]!r}, seconds=60, image={launcher[1]!r}), {ENDLESS!r})
"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT) as owner:
        try:
            watch.owner = owner.pid
            eventually(watch.busy)
        finally:
            owner.kill()
    eventually(watch.gone)


def test_a_child_killed_from_outside_is_not_the_programs_fault():
    watch = Processes()
    with closing(launch("local", seconds=60)) as sandbox, ThreadPoolExecutor() as threads:
        endless = threads.submit(answers, sandbox, ENDLESS)
        [runner] = eventually(watch.busy)
        for child in children(runner):
            watch.kill(child)
        with pytest.raises(SandboxError, match="killed from outside"):
            endless.result()


def test_a_forked_caller_gets_runners_of_its_own():
    script = """
import os
from sqlduel_sandbox import launch
from tests.sandbox.asking import rows
sandbox, program = launch("local"), "import os; result = os.getpid()"
rows(sandbox, program)
forked = os.fork()
for _ in range(20):
    assert rows(sandbox, f"result = {forked}") == [(forked,)]
if forked:
    assert os.wait()[1] == 0 and rows(sandbox, program)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=False).returncode == 0


def test_the_container_is_locked_down_and_replaced_after_an_abnormal_run(containers, sandbox_image):
    with closing(launch("docker", image=sandbox_image)) as sandbox:
        assert rows(sandbox, "result = 1") == [(1,)]
        [first] = containers.runners()
        found = containers.api.inspect_container(first)
        limits = found["HostConfig"]
        assert (found["Config"]["User"], found["Mounts"]) == ("65534:65534", [])
        assert (limits["NetworkMode"], limits["ReadonlyRootfs"], limits["CapDrop"]) == ("none", True, ["ALL"])
        assert (limits["SecurityOpt"], limits["LogConfig"]["Type"]) == (["no-new-privileges"], "none")
        assert limits["MemorySwap"] == limits["Memory"]
        assert min(limits["Memory"], limits["PidsLimit"], limits["CpuQuota"]) > 0

        assert failure(sandbox, "import os; os._exit(1)").error == "SystemError"
        assert rows(sandbox, "result = 2") == [(2,)]
        assert first not in containers.runners()


def test_a_sweep_removes_only_leftovers(containers, sandbox_image):
    with closing(launch("docker", image=sandbox_image)) as sandbox:
        answers(sandbox, "result = 1")
        live = containers.runners()
        never_started = containers.api.create_container(sandbox_image, "true", labels=[LABEL])["Id"]
        sweep()
        assert containers.runners() == {*live, never_started}
        assert sweep(older_than=0) == 1
        assert containers.runners() == live


def test_a_missing_or_outdated_image_names_the_command(sandbox_image, monkeypatch):
    monkeypatch.setattr("sqlduel_sandbox.container.fingerprint", lambda: "newer")
    for image in ("sqlduel-absent", sandbox_image):
        with (
            closing(launch("docker", image=image)) as sandbox,
            pytest.raises(CannotConfineError, match="build-sandbox"),
        ):
            answers(sandbox, "result = 1")


def test_off_linux_auto_uses_docker(containers, sandbox_image, monkeypatch):
    monkeypatch.setattr("sqlduel_sandbox.local.sys", type("sys", (), {"platform": "darwin"}))
    with closing(launch(image=sandbox_image)) as sandbox:
        assert rows(sandbox, "result = 1") == [(1,)]
        assert len(containers.runners()) == 1


def test_where_nothing_can_confine_the_error_says_what_to_install(tmp_path, monkeypatch):
    (tmp_path / "pyseccomp.py").write_text("raise RuntimeError('Unable to find libseccomp')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent")
    with closing(launch()) as sandbox, pytest.raises(CannotConfineError, match=r"install libseccomp.*start Docker"):
        answers(sandbox, "result = 1")


def test_the_caller_imports_nothing_heavy():
    script = "import sys, sqlduel_sandbox.names; print({'pandas', 'numpy', 'docker'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
