"""Witnesses over Pagila's views and awkward types, with no model: python -m benchmarks.pagila DATA

The jobs in pagila_jobs.json are model-written, and the candidates of each differ in meaning.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import psycopg

from benchmarks.data import Data
from sqlduel import Job, Selector, Settings
from sqlduel.engines.postgres.server import binaries, temporary_server
from tests.services.postgres import create_database


def rebuilds(selection, empty):
    """Whether the first witness's script runs in an empty database, and the candidates differ there."""
    with psycopg.connect(empty) as connection, connection.transaction(force_rollback=True):
        connection.execute(selection.witnesses[0].script)
        return len({repr(connection.execute(cluster.sql).fetchall()) for cluster in selection.clusters}) > 1


def measure(label, selector, source, empty):
    jobs = json.loads(Path(__file__).with_name("pagila_jobs.json").read_bytes())
    seconds, witnessed, rebuilt = [], 0, 0
    for job in jobs:
        start = time.perf_counter()
        selection = selector.select(Job(**job, **source))
        seconds.append(time.perf_counter() - start)
        if selection.witnesses:
            witnessed += 1
            rebuilt += rebuilds(selection, empty)
        else:
            print(f"  no witness: {job['question']} {selection.reason}")
    print(f"{label}: {witnessed} of {len(jobs)} jobs get a witness, {rebuilt} rebuild; median {median(seconds):.2f} s")


if __name__ == "__main__":
    folder = Data(sys.argv[1]).sets / "pagila"
    with temporary_server() as server, Selector(Settings.load(scratch=server)) as selector:
        pagila, empty = create_database(server), create_database(server)
        files = [f"--file={folder}/pagila-{part}.sql" for part in ("schema", "data")]
        subprocess.run(
            [binaries() / "psql", "-qX", pagila, *files, "-c", "ANALYZE"], check=True, stdout=subprocess.DEVNULL
        )
        measure("the database", selector, {"database": pagila}, empty)
        dump = (folder / "pagila-schema.sql").read_text(encoding="utf-8")
        measure("its schema alone", selector, {"schema": dump, "dialect": "postgres"}, empty)
