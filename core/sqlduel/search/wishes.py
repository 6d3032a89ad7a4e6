"""Values that pass a query's condition, and values that only just fail it."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, permutations
from typing import Any, NamedTuple

from sqlglot import exp
from sqlglot.errors import SqlglotError

from sqlduel.engines.interface import Runner
from sqlduel.errors import QueryError
from sqlduel.schema import Column
from sqlduel.search.rules import text_literal, typed
from sqlduel.search.shape import JSON_STEPS, Condition
from sqlduel.search.values import as_date, as_number, fitted, made_up, shifted
from sqlduel.sql.query import Query
from sqlduel_sandbox.cells import Cell
from sqlduel_sandbox.protocol import Kind

MOST_GUESSES = 90


class Wish(NamedTuple):
    hits: list[Cell]
    near: list[Cell]


def constants(condition: Condition) -> list[Cell]:
    found: list[Cell] = []
    for node in condition.test.walk(bfs=False):
        if isinstance(node, exp.Literal):
            number = None if node.is_string else as_number(node.name)
            found.append(node.name if number is None else -number if isinstance(node.parent, exp.Neg) else number)
        elif isinstance(node, exp.Boolean):
            found.append(bool(node.this))
        elif isinstance(node, exp.Column) and node.this.args.get("quoted") and not _is_real(node, condition):
            found.append(node.name)
    return found[:30]


def wish(condition: Condition, column: Column, usual: Sequence[Cell], runner: Runner, dialect: str) -> Wish:
    """Guess values around the condition's constants, then let the engine say which of them pass."""
    test, given = condition.test, constants(condition)
    if isinstance(test, exp.Is) and test.find(exp.Null):
        negated = isinstance(test.parent, exp.Not) or test.args.get("negate")
        return Wish([] if negated or not column.nullable else [None], [])
    if keys := _json_keys(test):
        return _about_documents(keys, given, column)
    if not given:
        return Wish([], [])
    plain = all(isinstance(node, exp.Column | exp.Literal | exp.Boolean) for node in test.iter_expressions())
    if plain and isinstance(test, exp.EQ | exp.In):
        return Wish(_suited(given, column), _suited([shifted(value, 1) for value in given[:1]], column))
    given += _evaluated(condition, runner, dialect)
    guesses = _suited(list(_guesses(test, given, column, usual)), column)[:MOST_GUESSES]
    passed = _passing(condition, column, _suited([*guesses, *usual], column), runner, dialect)
    if passed is None:
        return Wish(guesses if len(condition.slots) == 1 else [], guesses)
    ranked = sorted(passed, key=lambda value: (isinstance(value, str), value))
    edges = [v for a, b in pairwise(ranked) if passed[a] != passed[b] for v in (a, b)]
    near = [value for value in [*edges[:8], *guesses[:4]] if not passed[value]]
    hits = [value for value in [*edges[:8], *guesses[:4]] if passed[value]]
    return Wish(
        hits + [value for value in ranked if passed[value] and value not in hits][:: 1 + len(ranked) // 12], near
    )


def _guesses(test: exp.Expr, given: list[Cell], column: Column, usual: Sequence[Cell]) -> Iterator[Cell]:
    numbers = [n for value in given for part in re.findall(r"-?[\d.]+", str(value))[:1] if (n := as_number(part))]
    texts = [value for value in given if isinstance(value, str)]
    example = next((value for value in usual if value != ""), None)
    if column.kind == Kind.JSON:
        yield from _documents(given, column)
    elif column.kind in (Kind.INTEGER, Kind.FLOAT):
        yield from _numbers([n for value in given if (n := as_number(value)) is not None] or numbers, column)
    elif isinstance(example, str) and as_date(example):
        yield from _dates(texts, [abs(int(number)) for number in numbers], example)
        if column.kind == Kind.TEXT and all(map(as_date, usual)) and made_up(column, 1) not in usual:
            return  # it could hold any text, but its real rows never do
    if column.formatted and column.type.endswith("range"):
        yield from (f"[{value},{shifted(value, 1)}]" for value in given if not str(value).startswith(("[", "(")))
    if column.formatted or column.kind == Kind.INTERVAL:
        yield from (shifted(text, step) for text in texts if re.search(r"\d", text) for step in (0, 1, -1))
    elif column.kind == Kind.TEXT:
        yield from _texts(test, given, str(example or "x"))
    yield from given


def _numbers(given: list[int | float], column: Column) -> Iterator[Cell]:
    solved = [round(x, 9) for a, b in permutations(given[:4], 2) if b for x in (a / b, a * b, a - b, a + b)]
    for number in given + solved:
        yield from (number, int(number) + 1, int(number) - 1, int(number))
        if column.kind == Kind.FLOAT:
            yield from (number + 0.5, number - 0.5)
    yield from (number * factor for number in given for factor in (2, 10))


def _dates(texts: list[str], numbers: list[int], example: str) -> Iterator[Cell]:
    """Dates that are named, built from named parts, or a named number of days or years away."""
    time = example[10:]
    anchors = [text[:10] for text in texts if as_date(text)]
    yield from (text for text in texts if as_date(text) and len(text) > 10)
    months = [found[0] for text in texts if (found := re.match(r"\d{4}-\d\d(?!-\d)", text))]
    years = [f"{number}" for number in numbers if 1000 < number < 3000]
    parts = [f"{number:02}" for number in numbers if 0 < number < 32]
    anchors += [f"{month}-{day}" for month in months for day in ("01", "15", "28")]
    anchors += [f"{year}-{day}" for year in years for day in ("01-01", "12-31", "06-15")]
    anchors += [day for part in parts for day in (f"{example[:4]}-{part}-15", f"{example[:7]}-{part}")]
    for anchor in dict.fromkeys(anchors):
        yield from (shifted(anchor + time, step) for step in (0, 1, -1))
        if time:
            yield anchor + re.sub(r"[1-9]", "0", time)
    spans = [days for number in numbers if number < 1000 for days in (number, round(number * 365.25))]
    for anchor in [*anchors[:1], example[:10]]:
        yield from (
            shifted(anchor + time, sign * (days + step)) for days in spans for sign in (-1, 1) for step in (0, 1, -1)
        )
    yield from (shifted(example, days) for days in range(1, 7))


def _texts(test: exp.Expr, given: list[Cell], example: str) -> Iterator[Cell]:
    for value in given:
        text = str(value)
        if isinstance(value, int) and 0 < value < 60:  # perhaps a length
            yield from ((example * 60)[: value + step] for step in (0, 1, -1))
        if isinstance(value, str) and test.find(exp.Like, exp.ILike, exp.Glob, exp.RegexpLike, exp.SimilarTo):
            text = re.sub(r"[%*]|\.[*+]", "%", value.strip("^$").replace("?", "_"))
            yield from (text.replace("%", filling).replace("_", blank) for filling in ("", "xy") for blank in "_1")
            text = text.strip("%").replace("%", " ")
        yield from (text, f"{text} {example}", f"{example} {text}", shifted(text, 1), shifted(text, -1))
        yield from (text.lower(), text.upper(), text.title())
        if test.find(exp.Substring, exp.Left, exp.Right):
            yield from (example[:at] + text + example[at + len(text) :] for at in range(min(len(example) + 1, 12)))


def _documents(given: list[Cell], column: Column) -> Iterator[Cell]:
    for value in given:
        if isinstance(value, int) and 0 < value < 60:  # perhaps a length
            items = [item for n in range(1, 62) for item in _items(made_up(column, n))[:1]]
            yield from (json.dumps(items[: value + step]) for step in (0, 1, -1))
        if column.type.endswith("]"):
            items = str(value).strip("{}").replace('"', "").split(",")
            yield from (json.dumps(items), json.dumps(items[:1]), json.dumps(given))
        elif isinstance(value, str) and not value.startswith(("{", "[")):
            yield json.dumps({value: 1})


def _items(document: Cell) -> list[Any]:
    parsed = json.loads(str(document))
    return parsed if isinstance(parsed, list) else [parsed]


def _json_keys(test: exp.Expr) -> list[str]:
    """The path that the test follows into a document, if it does."""
    keys: list[str] = []
    for step in list(test.find_all(*JSON_STEPS))[::-1]:
        path = step.expression
        keys += path.name.strip("{}").split(",") if path.is_string else [k.name for k in path.find_all(exp.JSONPathKey)]
    return keys


def _about_documents(keys: list[str], given: list[Cell], column: Column) -> Wish:
    leaves = [value for value in given if str(value).strip("{}").split(",")[-1] not in keys] or [1, 2]
    leaves = [{"true": True, "false": False}.get(str(leaf), leaf) for leaf in leaves]

    documents: list[Any] = leaves * 2 + [shifted(leaf, step) for leaf in leaves for step in (1, -1)]
    for key in reversed(keys):
        documents = [{key: inner} for inner in documents]
    return Wish([fit for document in documents if (fit := fitted(json.dumps(document), column))], [])


def _evaluated(condition: Condition, runner: Runner, dialect: str) -> list[Cell]:
    """The values of operands such as `date('2020-01-01', '-30 days')`."""
    operands = [
        e for e in condition.test.iter_expressions() if not e.find(exp.Column) and not isinstance(e, exp.Literal)
    ]
    try:
        sql = "SELECT " + ", ".join(operand.sql(dialect, comments=False) for operand in operands[:10])
        return [value for row in runner.run(Query(sql, dialect)).rows for value in row] if operands else []
    except (QueryError, SqlglotError, RecursionError):
        return []


def _passing(
    condition: Condition, column: Column, values: list[Cell], runner: Runner, dialect: str
) -> dict[Cell, bool] | None:
    """None if the engine cannot tell from this one column."""
    test = condition.test
    if len(condition.slots) > 1 or test.find(exp.AggFunc, exp.Window) or not values or column.kind == Kind.JSON:
        return None
    names = {node.name for node in condition.columns}
    stand_in = exp.Var(this=typed("column1", column, dialect))
    rows = ", ".join(f"({text_literal(value)})" for value in values)
    try:
        probe = test.transform(lambda n: stand_in.copy() if isinstance(n, exp.Column) and n.name in names else n)
        answers = runner.run(
            Query(f"SELECT {probe.sql(dialect, comments=False)} FROM (VALUES {rows}) guesses", dialect)
        ).rows
    except (QueryError, SqlglotError, RecursionError):
        return None
    if len(answers) != len(values):  # it calls an aggregate or returns sets, unknown to the parser
        return None
    return {value: bool(answer[0]) for value, answer in zip(values, answers, strict=True)}


def _suited(values: list[Cell], column: Column) -> list[Cell]:
    return list(dict.fromkeys(fit for value in values if (fit := fitted(value, column)) is not None))


def _is_real(node: exp.Column, condition: Condition) -> bool:
    return bool(node.table) or any(node is column for column in condition.columns)
