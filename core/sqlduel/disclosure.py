"""The one place that decides which real values a model may see."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches

from sqlduel.engines.interface import Source
from sqlduel.errors import QueryError
from sqlduel.schema import Schema
from sqlduel.search.pantry import Pantry
from sqlduel.search.shape import Place, Shape
from sqlduel.search.values import as_date, lookalike, made_up
from sqlduel.search.wishes import constants
from sqlduel_sandbox.protocol import Frame, Kind

SCANNED_ROWS = 2_000
MOST_CATEGORIES = 25
"""A column with more distinct values than this is no category, even if some of them repeat."""
LONGEST_VALUE = 60


def shared_values(source: Source, schema: Schema, shapes: Sequence[Shape]) -> dict[Place, list[str]]:
    """Of text columns that a candidate filters on: near matches of its literals, and categories."""
    literals: dict[Place, list[str]] = defaultdict(list)
    for shape in shapes:
        for condition in shape.conditions:
            if len(condition.slots) == 1 and (given := constants(condition)):
                literals[shape.place(condition.slots[0])] += [str(value).strip("%* ").casefold() for value in given]
    shared = {}
    for (name, column), wanted in literals.items():
        table = schema.tables[name]
        if table.columns[column].kind == Kind.TEXT and not table.columns[column].labels:
            with suppress(QueryError):
                rows = source.read(table.only([column]), SCANNED_ROWS)
                counts = Counter(v for (v,) in rows if isinstance(v, str) and len(v) <= LONGEST_VALUE)
                repeated = [v for v, n in counts.most_common(8) if n > 1 and len(counts) <= MOST_CATEGORIES]
                shared[name, column] = sorted({*_near_matches(list(dict.fromkeys(wanted)), list(counts)), *repeated})
    return shared


def formats(pantry: Pantry) -> dict[Place, str]:
    """A made-up value for each text column whose format matters: dates, codes and numbers kept as text."""
    found = {}
    for name, table in pantry.tables.items():
        sample = pantry.sample(name)[:10]
        for column in table.columns.values():
            value = next((row[column.name] for row in sample if row[column.name]), None)
            coded = isinstance(value, str) and len(value) <= 35 and 3 * len(re.findall(r"\d", value)) >= len(value)
            if column.kind == Kind.TEXT and coded and (fake := lookalike(str(value))) != value:
                found[name, column.name] = fake
    return found


def made_up_frames(schema: Schema, shown: dict[str, list[str]], fakes: dict[Place, str]) -> dict[str, Frame]:
    frames = {}
    for name, names in shown.items():
        columns = [schema.tables[name].columns[column] for column in names]
        rows = [tuple(fakes.get((name, c.name)) or made_up(c, n) for c in columns) for n in (1, 2, 3)]
        frames[name] = Frame(columns={column.name: column.kind for column in columns}, rows=rows)
    return frames


def _near_matches(literals: list[str], values: list[str]) -> list[str]:
    """Other spellings of what a candidate looks for. Codes and dates that differ by a digit are other people's."""
    spellings: dict[str, list[str]] = defaultdict(list)
    for value in values:
        spellings[value.strip().casefold()].append(value)
    found = []
    for literal in literals[:10]:
        exact = literal in spellings or bool(re.search(r"\d", literal) or as_date(literal))
        close = [literal] if exact else get_close_matches(literal, spellings, n=2, cutoff=0.8)
        found += [value for spelling in close for value in spellings.get(spelling, ())[:3]]
    return found
