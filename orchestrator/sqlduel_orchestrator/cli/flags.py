"""Flags that several commands share."""

from collections.abc import Callable
from functools import reduce, wraps
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]


class _Output(click.Path):
    """A file to write. One that exists must be of the same kind, so that a slip cannot cost anyone a database."""

    def __init__(self, kind: str, opening: bytes) -> None:
        super().__init__(dir_okay=False, writable=True, path_type=Path)
        self._kind, self._opening = kind, opening

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(str(super().convert(value, param, ctx)))
        if not path.parent.is_dir():
            self.fail(f"the folder {path.parent} does not exist", param, ctx)
        if path.is_file():
            with path.open("rb") as file:
                if not self._opening.startswith(file.read(len(self._opening)).lower()):
                    self.fail(f"{path} exists and is not {self._kind}, so it was left alone", param, ctx)
        return path


FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
RESULTS = _Output("a file of results", b'{"format"')

# None of these has a default here: those, and the SQLDUEL_* variables, belong to `Settings`.
_SETTINGS = {
    "model": click.option("--model", metavar="NAME", help="The Solver's model, as litellm names it."),
    "api_base": click.option("--api-base", metavar="URL", help="Where the model is served."),
    "strategy": click.option("--strategy", type=click.Choice(["duel", "paper", "vote", "judge"])),
    "scratch": click.option("--scratch", metavar="URL", help="A PostgreSQL database for witnesses."),
    "sandbox": click.option("--sandbox", type=click.Choice(["auto", "local", "docker"])),
    "share_values": click.option(
        "--share-values", type=click.Choice(["filtered", "none"]), help="Which real values the model may see."
    ),
    "always_verify": click.option(
        "--always-verify", is_flag=True, default=None, help="Have the referee check unanimous jobs too."
    ),
    "generate": click.option("--generate", type=int, metavar="N", help="Sample N candidates where none are given."),
    "generators": click.option(
        "--generator", "generators", multiple=True, metavar="NAME", help="A model that writes them; repeatable."
    ),
    "cache": click.option("--cache", metavar="DIR", help="Keep model replies here, and reuse them."),
    "seed": click.option("--seed", type=int, help="Of the witness search."),
}
_SOURCE = [
    click.option("--db", "database", metavar="PATH|URL", help="A SQLite file or a postgresql:// URL."),
    click.option("--schema", type=FILE, help="DDL, in place of a database."),
    click.option("--dialect", metavar="NAME", help="Of --schema: sqlite, postgres, mysql, snowflake, ..."),
]
_JOB = [
    click.option("--question", required=True),
    click.option("--hint", help="What the question's terms mean in this database."),
    click.option("--sql", multiple=True, help="A candidate; repeat it for each."),
    click.option("--candidates", type=FILE, help="A JSON list of candidates, or SQL separated by semicolons."),
]

report_flag = click.option(
    "--report", type=_Output("a page", b"<"), metavar="PAGE.html", help="Write the evidence as a page too."
)
json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
search_flags = (_SETTINGS["scratch"], _SETTINGS["seed"])


def with_flags(*flags: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: reduce(lambda wrapped, flag: flag(wrapped), reversed(flags), command)


def settings_flags(command: Command) -> Command:
    """Pass the command `settings`."""

    @wraps(command)
    def with_settings(**arguments: Any) -> Any:
        from sqlduel.settings import Settings

        given = {name: arguments.pop(name) for name in _SETTINGS}
        return command(settings=Settings.load(**{k: v for k, v in given.items() if v != ()}), **arguments)

    return with_flags(*_SETTINGS.values())(with_settings)


def source_flags(command: Command) -> Command:
    """Pass the command `source`: the `database`, `schema` and `dialect` of a job."""

    @wraps(command)
    def with_source(database: str | None, schema: Path | None, dialect: str | None, **arguments: Any) -> Any:
        from sqlduel_orchestrator.jobfile import read_text

        if bool(database) == bool(schema) or (schema and not dialect):
            raise click.UsageError("Give either --db, or --schema with --dialect.")
        source = {"database": database, "schema": read_text(schema) if schema else None, "dialect": dialect}
        return command(source=source, **arguments)

    return with_flags(*_SOURCE)(with_source)


def job_flags(command: Command) -> Command:
    """Pass the command `job`."""

    @wraps(command)
    def with_job(
        source: dict[str, Any], question: str, hint: str | None, sql: list[str], candidates: Path | None, **rest: Any
    ) -> Any:
        from sqlduel.job import Job
        from sqlduel_orchestrator.jobfile import read_candidates

        texts = [*sql, *(read_candidates(candidates) if candidates else ())]
        return command(job=Job.checked(question=question, hint=hint, candidates=texts, **source), **rest)

    return source_flags(with_flags(*_JOB)(with_job))
