"""The commands that work on one job, in this process."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sqlduel_orchestrator.cli import flags

if TYPE_CHECKING:
    from sqlduel import Job, Selection, Settings


@click.command()
@flags.job_flags
@flags.json_flag
@flags.report_flag
@flags.settings_flags
def select(job: "Job", settings: "Settings", as_json: bool, report: Path | None) -> None:
    """Pick the candidate that answers a question."""
    from sqlduel import Selector

    with Selector(settings) as selector:
        present(selector.select(job), as_json, report)


@click.command()
@flags.json_flag
@flags.report_flag
@flags.settings_flags
def demo(settings: "Settings", as_json: bool, report: Path | None) -> None:
    """Select on a small example where the majority is wrong."""
    from sqlduel_orchestrator.demo import run_demo

    present(run_demo(settings), as_json, report)


@click.command()
@click.argument("sql_a")
@click.argument("sql_b")
@flags.source_flags
@flags.json_flag
@flags.with_flags(*flags.search_flags)
def diff(sql_a: str, sql_b: str, source: dict[str, Any], as_json: bool, **settings: Any) -> None:
    """Find the smallest database on which two queries differ.

    Exits 1 if they do, 0 if no difference was found, and 2 if they cannot be compared.
    """
    import sqlduel
    from sqlduel_orchestrator.terminal import show_difference

    difference = sqlduel.diff(sql_a, sql_b, **source, **settings)
    if as_json:
        click.echo(difference.model_dump_json())
    else:
        show_difference(difference)
    sys.exit(int(difference.differ))


@click.command("build-sandbox")
@click.option("--base", default="python:3.11-slim", show_default=True, help="The image to build on.")
def build_sandbox(base: str) -> None:
    """Build the image in which the Docker launcher runs programs."""
    from sqlduel import Settings
    from sqlduel_sandbox import IMAGE, build_image
    from sqlduel_sandbox.protocol import SandboxError

    try:
        click.echo(f"Built {build_image(base, Settings.load().sandbox_image or IMAGE)}")
    except SandboxError as error:
        raise click.ClickException(str(error)) from None


def present(selection: "Selection", as_json: bool, report: Path | None) -> None:
    if report:  # first, since whatever reads the output may stop early
        from sqlduel_orchestrator.pages import evidence_page

        report.write_text(evidence_page(selection), encoding="utf-8")
    if as_json:
        click.echo(selection.model_dump_json())
    else:
        from sqlduel_orchestrator.terminal import show

        show(selection)
    if report:
        click.echo(f"The evidence is in {report}", err=True)
    sys.exit(int(selection.status == "failed"))


COMMANDS: list[click.Command] = [demo, select, diff, build_sandbox]
