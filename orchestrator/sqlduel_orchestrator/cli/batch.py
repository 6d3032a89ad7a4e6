"""`sqlduel batch`."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sqlduel_orchestrator.cli import flags

if TYPE_CHECKING:
    from sqlduel import Job, Selection, Settings

SHOWN_FAILURES = 10


@click.command()
@click.argument("jobs", type=flags.FILE)
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), metavar="RESULTS.jsonl")
@click.option("--queue", is_flag=True, help="Have the workers run the jobs.")
@flags.settings_flags
def batch(jobs: Path, out: Path, queue: bool, settings: "Settings") -> None:
    """Run a file of jobs, one JSON object a line.

    Results are written as they come. Run it again to resume, and to retry the jobs that failed. Exits 1 if any did.
    """
    from sqlduel import BadRequestError, Selection
    from sqlduel_orchestrator.jobfile import read_jobs
    from sqlduel_orchestrator.resultfile import resumed
    from sqlduel_orchestrator.terminal import plain, progress

    if not jobs.is_file() or (out.exists() and out.samefile(jobs)):
        raise BadRequestError("JOBS must be a file, which is read twice, and --out must be another")
    digests = {str(item.id): item.digest for item in read_jobs(jobs)}
    if not digests:
        raise BadRequestError(f"{jobs} has no jobs")
    statuses: Counter[str] = Counter()
    with resumed(out, digests) as (done, write), progress(len(digests), len(done)) as advance:

        def record(selection: Selection) -> None:
            write(selection)
            advance()
            statuses[selection.status] += 1
            if selection.status == "failed" and statuses["failed"] <= SHOWN_FAILURES:
                click.echo(plain(f"Job {selection.id!r} failed: {selection.reason}"), err=True)

        def due() -> Iterator["Job"]:
            for item in read_jobs(jobs):
                if isinstance(item, Selection):
                    record(item)
                elif str(item.id) not in done:
                    yield item

        for selection in _run(due(), settings, queue):
            record(selection)
    counts = [f"{count} {status}" for status, count in [*statuses.most_common(), ("already done", len(done))] if count]
    click.echo(f"{len(digests)} jobs: {', '.join(counts)}. The results are in {out}")
    if done:
        click.echo("Results that were already there are kept, whatever the flags. To redo them, name another --out.")
    sys.exit(int("failed" in statuses))


def _run(jobs: Iterator["Job"], settings: "Settings", queue: bool) -> Iterator["Selection"]:
    if queue:
        from sqlduel_orchestrator.client import Client

        with Client.from_settings(settings) as client:
            yield from client.select_many(jobs, settings.options)
    else:
        from sqlduel import Selector

        with Selector(settings) as selector:
            yield from selector.select_many(jobs)
