"""Large sources beside a small one, on both engines: python -m benchmarks.scale FOLDER

FOLDER needs 300 MB of room for the SQLite files, which are removed afterwards. The timed candidates read 200 rows
through the primary key, so nearly all of a job's time is sqlduel's own. The model is scripted and answers at once.
"""

import re
import sqlite3
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from sqlduel import Job, Selector, Settings
from sqlduel.engines.postgres.server import temporary_server
from tests.services.model import scripted_model
from tests.services.postgres import create_database

SOURCES = {"small": (200, 0), "10 million rows": (10_000_000, 0), "2,000 tables": (200, 1_998)}
ROUNDS = 15
QUESTION = "Which of the first 200 sales are open and worth at least 50, and to whom?"
SQL = (
    "SELECT s.id, name FROM sale s JOIN client c ON c.id = client WHERE s.id <= 200 AND state = 'open' AND total {} 50"
)
CANDIDATES = [SQL.format(">"), SQL.format(">"), SQL.format(">=")]
PROGRAM = """chosen = sale[(sale.id <= 200) & (sale.state == 'open') & (sale.total >= 50)]
result = chosen.merge(client, left_on='client', right_on='id')[['id_x', 'name']]"""
HUGE = "SELECT a.*, b.* FROM sale a, sale b WHERE a.id <= 5000 AND b.id <= 5000"


def script(rows, tables, engine):
    numbers = "(WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {}) SELECT i FROM n) n".format
    columns = ", ".join(f"c{number} INTEGER" for number in range(18))
    others = (
        f"CREATE TABLE t{n} (id INTEGER PRIMARY KEY, up INTEGER REFERENCES t{n - n % 9}, {columns});"
        for n in range(tables)
    )
    # PostgreSQL checks a key far faster after loading, and SQLite cannot add one then.
    inline = "REFERENCES client" * (engine == "sqlite")
    after = "" if inline else "ALTER TABLE sale ADD FOREIGN KEY (client) REFERENCES client; ANALYZE sale, client;"
    return f"""BEGIN;
    CREATE TABLE client (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
    CREATE TABLE sale (id INTEGER PRIMARY KEY, client INTEGER NOT NULL {inline}, state TEXT, total INTEGER);
    INSERT INTO client SELECT i, 'client ' || i FROM {numbers(50)};
    INSERT INTO sale SELECT i, 1 + i % 50, CASE WHEN i % 3 = 0 THEN 'paid' ELSE 'open' END, i % 97 FROM {numbers(rows)};
    {after} {"".join(others)} COMMIT;"""


def sqlite_file(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(sql)
    return str(path)


def compare(engine, locations, settings):
    seconds, prompts = {label: [] for label in locations}, {}
    with Selector(Settings.load(**settings)) as selector:
        for _ in range(ROUNDS):  # in turn, so that a busy machine slows all alike
            for label, location in locations.items():
                start = time.perf_counter()
                selection = selector.select(Job(question=QUESTION, candidates=CANDIDATES, database=location))
                seconds[label].append(time.perf_counter() - start)
                prompts[label] = selection.usage.prompt_characters
                assert (selection.status, selection.sql) == ("verified", CANDIDATES[-1]), selection.reason
    for label, times in seconds.items():
        print(
            f"{engine}, {label}: {1000 * median(times):.0f} ms ({median(times) / median(seconds['small']):.2f}x),"
            f" {prompts[label]} prompt characters ({prompts[label] / prompts['small']:.2f}x)",
            flush=True,
        )


def huge_result(location, settings):
    """Run in a new process, which loads the model client too."""
    with Selector(Settings.load(**settings)) as selector:
        selector.select(Job(question=QUESTION, candidates=CANDIDATES, database=location))
        fate = (
            selector.select(Job(question=QUESTION, candidates=[HUGE, *CANDIDATES], database=location))
            .candidates[0]
            .fate
        )
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    return f"{fate}, peak memory {peak / 1024:.0f} MB"


if __name__ == "__main__":
    with TemporaryDirectory(dir=sys.argv[1]) as folder, temporary_server() as server, scripted_model() as model:
        model.writes(PROGRAM)
        settings = {"scratch": server, **model.settings}
        for engine in ("sqlite", "postgres"):
            scripts = {label: script(*sizes, engine) for label, sizes in SOURCES.items()}
            locations = {
                label: sqlite_file(Path(folder, label), sql) if engine == "sqlite" else create_database(server, sql)
                for label, sql in scripts.items()
            }
            compare(engine, locations, settings)
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                outcome = pool.submit(huge_result, locations["10 million rows"], settings).result()
            print(f"{engine}, a result of 25 million rows: {outcome}", flush=True)
