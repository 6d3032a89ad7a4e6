"""`sqlduel eval`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sqlduel_orchestrator.cli import flags

if TYPE_CHECKING:
    from sqlduel import Settings


@click.command("eval")
@click.option("--questions", required=True, type=flags.FILE, help="Spider's or BIRD's questions, with gold SQL.")
@click.option("--databases", required=True, metavar="DIR|URL", help="SQLite folders, or a server with each db_id.")
@click.option("--candidates", type=flags.FILE, help="JSON: a list of queries for each question id.")
@click.option("--picks", type=flags.FILE, help="JSON: one query for each question id, to score in place of ours.")
@click.option("--ablation", type=click.Choice(["sampled-rows", "no-pandas", "strict-equality"]))
@click.option("--out", type=flags.RESULTS, metavar="RESULTS.jsonl", help="Write each selection here.")
@flags.json_flag
@flags.report_flag
@flags.settings_flags
def evaluate(
    questions: Path,
    databases: str,
    candidates: Path | None,
    picks: Path | None,
    ablation: str | None,
    out: Path | None,
    as_json: bool,
    report: Path | None,
    settings: "Settings",
) -> None:
    """Measure accuracy on a benchmark: the vote's, ours, and the ceiling."""
    from sqlduel import Selector
    from sqlduel.datasets import read_picks, read_questions
    from sqlduel.evaluation import mark, summarise
    from sqlduel.job import Ablation
    from sqlduel_orchestrator.pages import evaluation_page
    from sqlduel_orchestrator.terminal import progress, show_report

    if not (candidates or picks or settings.generate):
        raise click.UsageError("Give --candidates, --picks or both.")
    asked = {str(question.job.id): question for question in read_questions(questions, databases, candidates)}
    options = settings.options.model_copy(update={"ablation": Ablation(ablation)} if ablation else {})
    marks = {}
    with Selector(settings) as selector, progress(len(asked), 0) as advance:
        given = read_picks(picks) if picks else {}
        selections = selector.select_many((question.job for question in asked.values()), options)
        for id, pick in ((id, given.get(id)) for id in asked) if picks else ((str(s.id), s) for s in selections):
            marks[id] = mark(selector.services, asked[id], pick)
            advance()
    summary = summarise([marks[id] for id in asked])
    selected = [selection for id in asked if (selection := marks[id].selection)]
    if out:
        out.write_text("".join(f"{selection.model_dump_json()}\n" for selection in selected), encoding="utf-8")
    if report:
        report.write_text(evaluation_page(summary), encoding="utf-8")
    if as_json:
        click.echo(summary.model_dump_json(exclude={kind: {"__all__": {"selection"}} for kind in ("fixed", "broken")}))
    else:
        show_report(summary)
    # A question with no working candidate is part of a benchmark; a service that fails spoils the figures.
    spoiled = [s for s in selected if s.status == "failed" and any(c.fate == "lost" for c in s.candidates)]
    spoiled += [s for s in selected if s.reason.startswith("internal error")]
    if spoiled:
        click.echo(
            f"{len(spoiled)} jobs failed, so these figures are too low. The first: {spoiled[0].reason}", err=True
        )
        sys.exit(1)
