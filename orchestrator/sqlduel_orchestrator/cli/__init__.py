"""The `sqlduel` command. Its modules import what they need inside each command, so that --help is instant."""

import atexit
import gc
from typing import Any

import click

from sqlduel.errors import SqlduelError
from sqlduel_orchestrator.cli import batch, evaluate, local, queue, serve


class _Trouble(click.ClickException):
    exit_code = 2  # 1 is for results: a job that failed, or queries that differ


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SqlduelError as error:
            raise _Trouble(str(error)) from None
        except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError) as error:
            raise _Trouble(f"{error.filename}: {error.strerror}") from None


@click.group(
    cls=_Group,
    commands=[*local.COMMANDS, batch.batch, evaluate.evaluate, *queue.COMMANDS, *serve.COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="sqlduel")
def main() -> None:
    """Pick the right SQL among a model's candidates, with evidence a person can check."""
    atexit.register(gc.freeze)  # or leaving takes most of a second, spent on collecting what litellm imported
