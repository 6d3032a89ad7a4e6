"""The benchmark data, and a server that replays its recorded programs. Neither is part of this project.

DATA is a folder with `benchmarks/` and `tools/replay_model.py`, laid out as docs/benchmarks.md says.
"""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import psycopg

from sqlduel.datasets import read_questions
from sqlduel.engines.postgres.server import binaries, temporary_server
from tests.services.servers import free_port, until


class Data:
    def __init__(self, folder):
        self.folder = Path(folder).resolve()
        self.sets = self.folder / "benchmarks"

    def questions(self, name, pool, server=None):
        folder = self.sets / name
        databases = server or str(folder / "databases")
        return read_questions(folder / "questions.json", databases, folder / "candidates" / f"{pool}.json")

    def programs(self, name, programs):
        return self.sets / name.removesuffix("-postgres") / "programs" / f"{programs}.json"

    def recorded(self, name, programs):
        return json.loads(self.programs(name, programs).read_bytes())

    @contextmanager
    def replay(self, name, programs="model-written", *flags):
        """Yield the settings that reach it."""
        port = free_port()
        files = [self.sets / name / "questions.json", self.programs(name, programs)]
        command = [sys.executable, self.folder / "tools" / "replay_model.py", *files, "--port", str(port), *flags]
        with subprocess.Popen(command) as server:
            try:
                until(lambda: _answers(port), "the replay server")
                yield {"model": "openai/replay", "api_base": f"http://127.0.0.1:{port}/v1"}
            finally:
                server.kill()

    @contextmanager
    def postgres(self):
        """A server with bird-postgres loaded. Its own database, which the URL names, can be the scratch one."""
        with temporary_server() as url, psycopg.connect(url, autocommit=True) as connection:
            for dump in sorted((self.sets / "bird-postgres" / "databases").glob("*.sql")):
                connection.execute(f"CREATE DATABASE {dump.stem}")
                target = url.replace("/postgres?", f"/{dump.stem}?")
                load = [binaries() / "psql", "-qX", target, "-f", dump, "-c", "ANALYZE"]
                subprocess.run(load, check=True, stdout=subprocess.DEVNULL)
            yield url


def _answers(port):
    try:
        return httpx.get(f"http://127.0.0.1:{port}/stats").is_success
    except httpx.TransportError:
        return False
