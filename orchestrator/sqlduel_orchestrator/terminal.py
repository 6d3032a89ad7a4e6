"""Results, as a person reads them in a terminal."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box
from rich.columns import Columns
from rich.console import Console
from rich.table import Table
from rich.text import Text

from sqlduel.selection import Excerpt, Selection, Witness

if TYPE_CHECKING:
    from sqlduel.difference import Difference
    from sqlduel.evaluation import Report

SHOWN_ROWS = 12
_COLOURS = {"verified": "green", "unanimous": "green", "unverified": "yellow", "failed": "red"}


def plain(text: str) -> str:
    """Users' text stays text: a cell cannot move the cursor or retitle the window."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text.replace("\r\n", "\n"))


def show(selection: Selection) -> None:
    console = _console()
    confidence = f" (confidence {selection.confidence:.2f})" if selection.sql else ""
    if selection.sql:
        _say(console, selection.sql + "\n", "bold")
    _say(console, f"{selection.status}{confidence}: {selection.reason}", _COLOURS[selection.status])
    for note in selection.notes:
        _say(console, f"Note: {note}.")
    labels = ["The pick", *(f"Rival {number}" for number in range(1, len(selection.clusters)))]
    for label, cluster in zip(labels, selection.clusters if len(labels) > 1 else (), strict=False):
        score = "" if cluster.score is None else f", score {cluster.score:.2f}"
        _say(console, f"\n{label} ({cluster.votes} of {len(selection.candidates)} votes{score})", "bold")
        _say(console, cluster.sql)
    for number, candidate in enumerate(selection.candidates, 1):
        if candidate.reason:
            _say(console, f"\nCandidate {number} is out ({candidate.fate}): {candidate.reason}")
    if selection.witnesses:
        _say(console, "\nA tiny database on which they disagree:", "bold")
        _show_witness(console, selection.witnesses[0], labels)
    for program in selection.programs[:1]:
        _say(console, f"\nThe referee's program (it ran on {program.ran} of {program.tried} databases):", "bold")
        _say(console, program.code)
    if selection.usage.calls:
        _say(console, f"\nModel calls: {selection.usage.calls}. Tokens: {selection.usage.tokens:,}.", "dim")


def show_difference(difference: "Difference") -> None:
    console = _console()
    for note in difference.notes:
        _say(console, f"Note: {note}.")
    if difference.witness:
        _say(console, "The queries differ on this database:", "bold")
        _show_witness(console, difference.witness, ["Query A", "Query B"])
        _say(console, "\nTo rebuild it:", "bold")
        _say(console, difference.witness.script)
    elif difference.differ:
        _say(console, "The queries differ on the real data, but no small database that shows it was found.")
    else:
        _say(
            console, f"No difference was found on {difference.trials} test databases. That is no proof of equivalence."
        )


def show_report(report: "Report") -> None:
    low, high = report.interval
    lines = [
        f"{report.questions} questions, {report.contested} contested",
        f"vote     {report.vote:5.1f}",
        f"ours     {report.ours:5.1f}   {report.ours - report.vote:+.1f} (95% interval {low:+.1f} to {high:+.1f})",
        f"ceiling  {report.ceiling:5.1f}",
        f"fixed {len(report.fixed)}, broken {len(report.broken)}",
        f"model calls {report.usage.calls}, tokens {report.usage.tokens}",
    ]
    for title, bands in (("status", report.by_status), ("confidence", report.by_confidence)):
        lines += [f"\n{title:12} questions  accuracy"] * bool(bands)
        lines += [f"{band.label:12} {band.questions:9}  {band.accuracy:8.1f}" for band in bands]
    if report.confidence_auroc is not None:
        lines.append(f"\nAUROC: confidence {report.confidence_auroc:.3f}, vote share {report.vote_share_auroc:.3f}")
    _say(_console(), "\n".join(lines + [f"Warning: {warning}" for warning in report.warnings]))


@contextmanager
def progress(total: int, completed: int) -> Iterator[Callable[[], None]]:
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task("Selecting", total=total, completed=completed)
        yield lambda: bar.advance(task)


def _show_witness(console: Console, witness: Witness, labels: Sequence[str]) -> None:
    tables = [_table(name, excerpt, witness.used.get(name)) for name, excerpt in witness.tables.items()]
    tables += [_table(name, Excerpt.of(used, [])) for name, used in witness.used.items() if name not in witness.tables]
    console.print(Columns(tables, padding=(0, 3)))
    answers = [_table("The referee", witness.referee)] if witness.referee else []
    answers += [_table(label, result) for label, result in zip(labels, witness.results, strict=False)]
    _say(console, "What each returns on it:", "bold")
    console.print(Columns(answers, padding=(0, 3)))


def _table(title: str, excerpt: Excerpt | None, wanted: list[str] | None = None) -> Table:
    rows = excerpt.rows[:SHOWN_ROWS] if excerpt else []
    more = excerpt.count - len(rows) if excerpt else 0
    caption = "it fails" if excerpt is None else f"{more} more rows" if more else None if rows else "no rows"
    table = Table(title=Text(plain(title)), caption=caption, box=box.SQUARE, min_width=max(len(title), 12))
    names = excerpt.columns if excerpt else [""]
    kept = [at for at, name in enumerate(names) if not wanted or len(names) <= 6 or name in wanted or at == 0]
    for at in kept:
        table.add_column(Text(plain(names[at])), max_width=40, overflow="fold")
    for row in rows:
        table.add_row(*(Text("NULL", "dim") if row[at] is None else Text(plain(str(row[at]))) for at in kept))
    return table


def _say(console: Console, text: str, style: str = "") -> None:
    console.print(Text(plain(text), style), soft_wrap=True)


def _console() -> Console:
    return Console(highlight=False)
