"""Pick the right SQL among a model's candidates, with evidence a person can check."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sqlduel.difference import diff
    from sqlduel.errors import BadRequestError, SqlduelError
    from sqlduel.job import Job
    from sqlduel.selection import Selection, Status
    from sqlduel.selector import Selector, select
    from sqlduel.settings import Settings

__all__ = ["BadRequestError", "Job", "Selection", "Selector", "Settings", "SqlduelError", "Status", "diff", "select"]

_HOMES = {
    "BadRequestError": "errors",
    "Job": "job",
    "Selection": "selection",
    "Selector": "selector",
    "Settings": "settings",
    "SqlduelError": "errors",
    "Status": "selection",
    "diff": "difference",
    "select": "selector",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts at once."""
    if name not in _HOMES:
        raise AttributeError(f"module 'sqlduel' has no attribute {name!r}")
    return getattr(import_module(f"sqlduel.{_HOMES[name]}"), name)
