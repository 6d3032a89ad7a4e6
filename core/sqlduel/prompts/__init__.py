"""The prompts, kept as text files beside this one."""

from functools import cache
from importlib.resources import files
from string import Template

from sqlduel.job import Job


@cache
def _template(name: str) -> Template:
    return Template(files(__package__).joinpath(f"{name}.txt").read_text(encoding="utf-8"))


def render(name: str, job: Job, **fields: str) -> str:
    question = f"Question: {job.question}" + (f"\nHint: {job.hint}" if job.hint else "")
    return _template(name).substitute(fields, question=question).strip()


def listing(queries: list[str]) -> str:
    return "\n\n".join(f"Query {number}:\n{sql}" for number, sql in enumerate(queries, 1))
