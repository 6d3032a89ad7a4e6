"""What a program cannot do. Every file, listener and process that it aims at is the test's own."""

import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from sqlduel_sandbox.messages import GARBLED
from sqlduel_sandbox.protocol import Kind
from tests.sandbox.asking import answers, column, failure, outline, rows

DENIED = {"PermissionError", "FileNotFoundError"}

WRITE_TO_THE_REPLY_PIPE = """
import gc, io
gc.unfreeze()
[pipe] = [found for found in gc.get_objects() if isinstance(found, io.BufferedWriter) and found.fileno() > 2]
"""


def test_it_cannot_read_a_file(sandbox, tmp_path):
    planted = tmp_path / "secret"
    planted.write_text("hunter2")
    for program in (
        f"open('{planted}').read()",
        f"pd.read_csv('{planted}')",
        f"__import__('os').listdir('{tmp_path}')",
    ):
        assert failure(sandbox, f"result = {program}").error in DENIED
    assert failure(sandbox, f"result = open({__file__!r}).read()").error in DENIED


def test_it_cannot_read_the_environment(new_sandbox, monkeypatch):
    monkeypatch.setenv("PLANTED", "hunter2")
    sandbox = new_sandbox()
    assert rows(sandbox, "import os\nresult = list(os.environ)") == [("TZ",)]
    assert "hunter2" not in str(rows(sandbox, "import posix\nresult = str(posix.environ)"))
    assert failure(sandbox, "result = open('/proc/self/environ').read()").error == "PermissionError"


@pytest.mark.parametrize(
    "attempt",
    [
        "open(old, 'a').write('x')",
        "emp.to_csv(new)",
        "os.open(old, os.O_RDONLY | os.O_TRUNC)",
        "os.truncate(old, 0)",
        "os.remove(old)",
        "os.rename(old, new)",
        "os.chmod(old, 0)",
        "os.mkdir(new)",
        "os.symlink(old, new)",
    ],
)
def test_it_cannot_change_files(sandbox, tmp_path, attempt):
    old = tmp_path / "old"
    old.write_text("kept")
    before = old.stat()
    found = failure(sandbox, f"import os\nold, new = '{old}', '{tmp_path / 'new'}'\n{attempt}")
    assert found.error in {*DENIED, "OSError"}
    assert (list(tmp_path.iterdir()), old.stat()) == ([old], before)


@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_UNIX])
def test_it_cannot_open_a_socket(sandbox, tmp_path_factory, family):
    with socket.socket(family) as listener:
        listener.bind(("127.0.0.1", 0) if family is socket.AF_INET else str(tmp_path_factory.mktemp("s") / "s"))
        listener.listen()
        listener.setblocking(False)
        program = f"import socket\nsocket.socket({family.value}).connect({listener.getsockname()!r})"
        assert failure(sandbox, program).error == "PermissionError"
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(
    ("attempt", "error"),
    [
        ("os.fork()", "PermissionError"),
        ("os.execv(sys.executable, ['python', '-V'])", "PermissionError"),
        ("subprocess.run([sys.executable, '-V'])", "PermissionError"),
        ("threading.Thread(target=int).start()", "RuntimeError"),
    ],
)
def test_it_cannot_start_a_process_or_thread(sandbox, attempt, error):
    assert failure(sandbox, f"import os, subprocess, sys, threading\n{attempt}").error == error


def test_it_cannot_signal_a_process(sandbox):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        assert failure(sandbox, f"import os\nos.kill({bystander.pid}, 9)").error == "PermissionError"
        assert bystander.poll() is None


def test_it_cannot_outgrow_its_memory(sandbox):
    assert failure(sandbox, "result = np.empty(2**31, 'u1').size").error == "MemoryError"
    lift = "import resource\nresource.setrlimit(resource.RLIMIT_AS, (-1, -1))"
    assert failure(sandbox, lift).error in {"ValueError", "PermissionError"}


def test_a_result_that_is_too_large_fails_alone(sandbox):
    found = answers(sandbox, "result = 'x' * t.c[0]", column(Kind.INTEGER, 17 << 20), column(Kind.INTEGER, 1))
    assert outline(found) == ["MemoryError", [("x",)]]


def test_endless_output_is_cut_off(sandbox):
    program = WRITE_TO_THE_REPLY_PIPE + "while True: pipe.write(bytes(1 << 20))"
    found = failure(sandbox, program)
    assert (found.error, found.line) == ("MemoryError", None)


@pytest.mark.parametrize("endless", ["while t.c[0]: pass", "import time; time.sleep(1000 * int(t.c[0]))"])
def test_it_cannot_outlast_its_time(new_sandbox, endless):
    sandbox, ends, never = new_sandbox(seconds=0.5), column(Kind.INTEGER, 0), column(Kind.INTEGER, 1)
    found = answers(sandbox, f"{endless}\nresult = 1", ends, never, ends)
    assert outline(found) == [[(1,)], "TimeoutError", "TimeoutError"]
    assert rows(sandbox, "result = 2") == [(2,)]


@pytest.mark.parametrize("crash", ["import os; os._exit(0)", "import ctypes; ctypes.string_at(0)"])
def test_a_crash_loses_one_database(sandbox, crash):
    fine, fatal = column(Kind.INTEGER, 0), column(Kind.INTEGER, 1)
    found = answers(sandbox, f"if t.c[0]:\n    {crash}\nresult = 1", fine, fatal, fine)
    assert outline(found) == [[(1,)], "SystemError", [(1,)]]


def test_extra_answers_spoil_only_their_own_run(sandbox):
    program = WRITE_TO_THE_REPLY_PIPE + "pipe.write(b'[[], []]\\n')\nresult = 1"
    assert failure(sandbox, program) == GARBLED
    assert rows(sandbox, "result = 2") == [(2,)]


def test_it_cannot_affect_a_later_run(sandbox):
    assert rows(sandbox, "pd.DataFrame.__len__ = lambda self: 0\nresult = len(emp)") == [(0,)]
    assert rows(sandbox, "result = len(emp)") == [(3,)]


def test_no_trace_of_an_earlier_run_is_in_its_memory(new_sandbox):
    # Freed memory counts too, so this reads whole pages: those that hold objects, and the top of the C heap.
    search = """
import ctypes, gc, re
gc.unfreeze()
mark = re.compile(b"hunter[2]")
pages = {id(found) >> 12 << 12 for found in gc.get_objects()}
sbrk = ctypes.CDLL(None).sbrk
sbrk.restype = ctypes.c_size_t
pages |= set(range((sbrk(0) >> 12 << 12) - (4 << 20), sbrk(0) - 4096, 4096))
pages |= {id(cell) >> 12 << 12 for cell in t.c}
result = any(mark.search(ctypes.string_at(page, 4096)) for page in pages)
"""
    sandbox, planted = new_sandbox(), column(Kind.TEXT, *["hunter2"] * 1000)
    assert rows(sandbox, search, planted) == [(True,)]
    assert rows(sandbox, "result = t", planted) == planted["t"].rows
    for _ in range(3):  # children are forked one run ahead
        assert rows(sandbox, search, column(Kind.TEXT, "other")) == [(False,)]


def test_threads_get_their_own_answers_and_are_not_timed_while_they_wait(new_sandbox):
    sandbox = new_sandbox(seconds=0.5)
    with ThreadPoolExecutor(16) as threads:
        found = threads.map(lambda n: rows(sandbox, f"import time\ntime.sleep(0.1)\nresult = {n}"), range(16))
    assert list(found) == [[(n,)] for n in range(16)]


def test_a_database_that_is_too_large_fails_alone(sandbox, monkeypatch):
    monkeypatch.setattr("sqlduel_sandbox.pool.TASK_BYTES", 1000)
    small, large = column(Kind.TEXT, "x"), column(Kind.TEXT, "x" * 1000)
    assert outline(answers(sandbox, "result = t", small, large, small)) == [[("x",)], "MemoryError", [("x",)]]
