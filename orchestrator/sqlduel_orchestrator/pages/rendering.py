"""Fills the templates. Every value is escaped, and no template marks one as safe."""

from functools import cache
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined

from sqlduel.selection import Selection
from sqlduel_orchestrator.pages import wording
from sqlduel_orchestrator.pages.evidence import Evidence

if TYPE_CHECKING:
    from sqlduel.evaluation import Report


def evidence_page(selection: Selection) -> str:
    return render("selection.html", selection=selection)


def evaluation_page(report: "Report") -> str:
    return render("evaluation.html", report=report)


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["Evidence"] = Evidence
    environment.filters.update(counted=wording.counted, sentence=wording.sentence, shortened=wording.shortened)
    return environment
