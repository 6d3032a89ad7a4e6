"""A schema, as a model reads it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlduel.schema import Column, Schema, Table
from sqlduel.search.shape import Place
from sqlduel_sandbox.names import DTYPES, variable
from sqlduel_sandbox.protocol import Frame

CHARACTERS = 2_200
"""What the queries mention is always described. All else shares this much room."""
LONGEST_COMMENT = 160


@dataclass(frozen=True)
class Briefing:
    schema: Schema
    descriptions: Mapping[str, str]
    """The job's own, by `table.column` in lower case."""
    values: Mapping[Place, list[str]] = field(default_factory=dict)
    formats: Mapping[Place, str] = field(default_factory=dict)

    def choose(self, used: Mapping[str, list[str]]) -> dict[str, list[str]]:
        """The columns to show: those in `used` with their tables' keys, then the nearest others that fit."""
        shown = {name: set(columns) | _key_columns(self.schema.tables[name]) for name, columns in used.items()}
        room = CHARACTERS
        for name, table in self.schema.tables.items():
            costs = {c: len(c) + 10 for c in table.columns if c not in shown.get(name, ())}
            if name in used or sum(costs.values()) + len(name) <= room:
                for column, cost in costs.items():
                    if cost <= room:
                        shown.setdefault(name, set()).add(column)
                        room -= cost
        return {
            n: [c for c in table.columns if c in shown[n]] for n, table in self.schema.tables.items() if shown.get(n)
        }

    def text(self, shown: Mapping[str, list[str]], used: Mapping[str, list[str]], *, frames: bool) -> str:
        """With `frames`, names and types are those of the DataFrames; without, those of SQL."""
        lines = []
        for name, columns in shown.items():
            table = self.schema.tables[name]
            head = (variable(name) if frames else table.quoted) + " (view)" * (table.view is not None)
            described = ", ".join(self._column(table, table.columns[c], shown, frames) for c in columns)
            composite = "".join(
                f"; key ({', '.join(key)})" for key in table.keys[:1] if key[1:] and set(key) <= set(columns)
            )
            checks = "" if frames else "".join(f"; CHECK {check[:200]}" for check in table.checks)
            lines.append(f"{head}: {described}{composite}{checks}")
        return "\n".join(lines + self._comments(shown, used, CHARACTERS - sum(map(len, lines))))

    def _column(self, table: Table, column: Column, shown: Mapping[str, list[str]], frames: bool) -> str:
        place = table.name, column.name
        words = [_name(column.name), DTYPES[column.kind] if frames else column.type]
        words += ["key"] * (table.keys[:1] == [[column.name]]) + ["unique"] * ([column.name] in table.keys[1:])
        words += ["not null"] * (not frames and not column.nullable) + ["generated"] * (not frames and column.generated)
        words += ["(ignores case)"] * (column.collation == "NOCASE" or column.type.endswith("citext"))
        words += [
            f"-> {key.parent}.{key.parent_columns[key.columns.index(column.name)]}"
            for key in table.foreign_keys
            if column.name in key.columns and key.parent in shown
        ]
        if column.labels:
            words.append(f"(in order: {', '.join(map(repr, column.labels[:30]))})")
        elif self.values.get(place):
            words.append(f"(e.g. {', '.join(map(repr, self.values[place]))})")
        elif place in self.formats:
            words.append(f"(format {self.formats[place]!r})")
        return " ".join(filter(None, words))

    def _comments(self, shown: Mapping[str, list[str]], used: Mapping[str, list[str]], room: int) -> list[str]:
        wanted: list[str] = []
        spare: list[str] = []
        for name, columns in shown.items():
            table = self.schema.tables[name]
            (wanted if name in used else spare).extend(_comment(name, table.comment))
            for column in columns:
                text = self.descriptions.get(f"{name}.{column}".lower()) or table.columns[column].comment
                (wanted if column in used.get(name, ()) else spare).extend(_comment(f"{name}.{column}", text))
        room = max(room - sum(map(len, wanted)), CHARACTERS // 4)
        for line in spare:
            room -= len(line)
            wanted += [line] * (room >= 0)
        return wanted


def rows_text(frames: Mapping[str, Frame]) -> str:
    """Only for rows that the model made up itself."""
    tables = [
        f"{name} {tuple(frame.columns)}:\n" + "\n".join(map(repr, frame.rows))
        for name, frame in frames.items()
        if frame.rows
    ]
    return "\nTest rows:\n" + "\n".join(tables) + "\n"


def _comment(subject: str, text: str | None) -> list[str]:
    return [f"# {subject}: {' '.join(text.split())[:LONGEST_COMMENT]}"] if text else []


def _key_columns(table: Table) -> set[str]:
    return {column for key in [*table.keys[:1], *(key.columns for key in table.foreign_keys)] for column in key}


def _name(name: str) -> str:
    return name if name.isidentifier() else repr(name)
