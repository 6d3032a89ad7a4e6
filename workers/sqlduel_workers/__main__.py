"""`sqlduel-worker`: start one process of the worker system."""

from pathlib import Path

import click


@click.command()
@click.argument("kind", type=click.Choice(["database", "model", "sandbox", "sweep"]))
@click.option("--concurrency", type=click.IntRange(1), help="Stages at once.  [default: 64 for model, else cores + 2]")
@click.option("--pulse", type=click.Path(path_type=Path), help="A file to touch every few seconds while healthy.")
def main(kind: str, concurrency: int | None, pulse: Path | None) -> None:
    """Run a worker, or the sweep that resumes stalled jobs. Settings come from SQLDUEL_* in the environment."""
    from sqlduel.errors import SqlduelError
    from sqlduel_orchestrator import logs
    from sqlduel_orchestrator.settings import QueueSettings
    from sqlduel_workers import processes

    logs.configure()
    try:
        getattr(processes, kind)(QueueSettings.load(), concurrency, pulse.touch if pulse else lambda: None)
    except SqlduelError as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
