"""The commands that use the worker system."""

from __future__ import annotations

from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sqlduel_orchestrator.cli.flags import job_flags, json_flag, report_flag, settings_flags
from sqlduel_orchestrator.cli.local import present

if TYPE_CHECKING:
    from sqlduel.job import Job
    from sqlduel.settings import Settings
    from sqlduel_orchestrator.client import Client
    from sqlduel_orchestrator.store.jobs import Progress

UNFINISHED = 3
"""The exit code of `result` for a job that has no result yet."""


@click.command()
@job_flags
@click.option("--id", help="Makes submitting safe to repeat.  [default: a random one]")
@click.option("--wait", is_flag=True, help="Print the result, not the id.")
@json_flag
@settings_flags
def submit(job: Job, id: str | None, wait: bool, as_json: bool, settings: Settings) -> None:
    """Queue one job, and print its id."""
    client = _client(settings)
    database = job.database and client.database_name(job.database)
    fields = job.model_dump(exclude={"id"}) | {"database": database} | ({"id": id} if id else {})
    progress = client.submit(job.checked(**fields))
    if wait and (selection := client.result(progress.id, timeout=None)):
        present(selection, as_json, None)
    else:
        click.echo(progress.model_dump_json() if as_json else progress.id)


@click.command()
@click.argument("ids", nargs=-1)
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True, help="How many, if no id is given.")
@json_flag
def status(ids: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Show how far these jobs are, or the newest ones."""
    client = _client()
    for progress in [client.status(id) for id in ids] if ids else client.page(limit=limit):
        click.echo(progress.model_dump_json() if as_json else _line(progress))


@click.command()
@click.argument("id")
@click.option("--wait", type=click.FloatRange(0), default=0, metavar="SECONDS", help="How long to wait for it.")
@report_flag
@json_flag
def result(id: str, wait: float, report: Path | None, as_json: bool) -> None:
    """Print a job's result. Exits 1 if it failed, and 3 if it is unfinished."""
    if not (selection := _client().result(id, timeout=wait)):
        click.echo("The job is unfinished; see `sqlduel status`, or give --wait.", err=True)
        raise SystemExit(UNFINISHED)
    present(selection, as_json, report)


@click.command()
@click.argument("ids", nargs=-1, required=True)
def cancel(ids: tuple[str, ...]) -> None:
    """End unfinished jobs."""
    client = _client()
    for id in ids:
        click.echo(_line(client.cancel(id)))


@click.command()
@click.argument("ids", nargs=-1, required=True)
def retry(ids: tuple[str, ...]) -> None:
    """Run failed or cancelled jobs again."""
    client = _client()
    for id in ids:
        click.echo(_line(client.retry(id)))


@click.command()
@click.argument("ids", nargs=-1)
@click.option("--older-than", type=click.FloatRange(0, 36_500), metavar="DAYS", help="All that finished this long ago.")
def purge(ids: tuple[str, ...], older_than: float | None) -> None:
    """Delete finished jobs, with their results and model replies."""
    if not ids and older_than is None:
        raise click.UsageError("name the jobs, or give --older-than (0 for all that are finished)")
    click.echo(f"purged {_client().purge(ids or None, older_than=timedelta(days=older_than or 0))}")


@click.command()
def migrate() -> None:
    """Create the job store's tables, or bring them up to date."""
    from contextlib import closing

    from sqlduel_orchestrator.settings import QueueSettings
    from sqlduel_orchestrator.store import schema
    from sqlduel_orchestrator.store.connection import Store

    with closing(Store(QueueSettings.load())) as store:
        click.echo("\n".join(f"applied {name}" for name in schema.migrate(store)) or "up to date")


@click.command()
@click.option("--timeout", type=click.FloatRange(1), default=30, show_default=True, help="Seconds to wait for workers.")
@settings_flags
def doctor(timeout: float, settings: Settings) -> None:
    """Check each service and say how to mend it. Makes one short model call."""
    from sqlduel_orchestrator.doctor import examine
    from sqlduel_orchestrator.settings import QueueSettings
    from sqlduel_orchestrator.terminal import plain

    healthy = True
    for finding in examine(QueueSettings.of(settings), timeout=timeout):
        mark = click.style("FAIL", fg="red") if finding.remedy else click.style("ok  ", fg="green")
        click.echo(f"{mark}  {finding.subject}: {plain(finding.detail)}")
        if finding.remedy:
            click.echo(f"      to mend: {plain(finding.remedy)}")
            healthy = False
    raise SystemExit(0 if healthy else 1)


COMMANDS: list[click.Command] = [submit, status, result, cancel, retry, purge, migrate, doctor]


def _client(settings: Settings | None = None) -> Client:
    from sqlduel_orchestrator.client import Client

    return click.get_current_context().with_resource(Client.from_settings(settings))


def _line(progress: Progress) -> str:
    from sqlduel_orchestrator.terminal import plain

    where = progress.status or progress.stage
    return plain(f"{progress.id}  {progress.state:<9}  {where:<10}  {progress.reason or ''}".rstrip())
