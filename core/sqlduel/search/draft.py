"""One random small database, aimed at a pair of queries."""

from collections.abc import Sequence
from random import Random

from sqlduel import limits
from sqlduel.schema import Record, Rows
from sqlduel.search.pantry import Pantry, Recipe
from sqlduel.search.shape import Place, Slot
from sqlduel.search.values import fitted, made_up, shifted
from sqlduel_sandbox.cells import Cell

Match = dict[int, Record]
"""The row chosen for each occurrence in a recipe."""


class Draft:
    """Each draft has its own temperament, since no one mix of ties, gaps and NULLs suits every pair."""

    def __init__(self, pantry: Pantry, rng: Random, *, bold: bool) -> None:
        """A `bold` draft is legal, but need not look like the real data."""
        self._pantry = pantry
        self._rng = rng
        self._bold = bold
        self._rows: Rows = {name: [] for name in pantry.tables}
        self._palettes: dict[Place, list[Cell]] = {}
        self._variety = rng.choice((2, 3, 5, 12))
        self._nulls = rng.choice((0, 0.15, 0.35))
        self._slips = rng.choice((0, 0.1, 0.25))
        self._sharing = rng.choice((0.1, 0.4, 0.7))

    def build(self, recipes: Sequence[Recipe], size: int) -> Rows:
        rng = self._rng
        for recipe in rng.choices(recipes, k=2):
            matches = [self._match(recipe, {}, {})]
            for _ in range(rng.randrange(size)):
                base = rng.choice(matches)
                kept = {at: row for at, row in base.items() if rng.random() < self._sharing}
                matches.append(self._match(recipe, kept, base if rng.random() < self._sharing else {}))
            if recipe.counts and rng.random() < 0.5:
                self._repeat(recipe, rng.choice(matches), rng.choice(recipe.counts) + rng.choice((-1, 0, 0, 1)))
        self._add_parents()
        return self._rows

    def _repeat(self, recipe: Recipe, base: Match, times: int) -> None:
        """Enough rows for a HAVING or a LIMIT: either one large group, or many groups."""
        rng = self._rng
        grouped = rng.random() < 0.7
        varied = rng.choice(list(base)) if base else None
        kept = {at: row for at, row in base.items() if grouped and at != varied and rng.random() < 0.6}
        self._slips, self._sharing = 0, 0
        for _ in range(times):
            self._match(recipe, kept, base if grouped else {})

    def _match(self, recipe: Recipe, kept: Match, model: Match) -> Match:
        """Add rows that join and pass the filters, except for slips. New rows take after those in `model`."""
        rng = self._rng
        values: dict[Slot, Cell] = {}
        for slot, wishes in recipe.wishes.items():
            wish = rng.choice(wishes)
            table = recipe.tables[slot.occurrence]
            if rng.random() >= self._slips:
                values[slot] = rng.choice(wish.hits)
                if self._spent(table, slot.column, wish.hits):
                    values[slot] = self._fresh(table, slot.column)
            elif wish.near and rng.random() < 0.5:
                values[slot] = rng.choice(wish.near)
        for join in recipe.joins:
            known = [kept[at].get(column) for at, column in join if at in kept] + [
                values[s] for s in join if s in values
            ]
            place = recipe.tables[join[0].occurrence], join[0].column
            value = known[0] if known else self._value(*place) if rng.random() < self._sharing else self._fresh(*place)
            for slot in join:
                fit = fitted(value, self._pantry.tables[recipe.tables[slot.occurrence]].columns[slot.column])
                if fit is not None and rng.random() >= self._slips / 2:
                    values[slot] = fit
        match = dict(kept)
        for at, table in enumerate(recipe.tables):
            if at not in kept and rng.random() >= self._slips:
                fixed = {slot.column: value for slot, value in values.items() if slot.occurrence == at}
                match[at] = self._add(table, fixed, model.get(at))
        return match

    def _spent(self, table: str, column: str, hits: list[Cell]) -> bool:
        """Whether a unique column needs values beyond those known to pass a loose test, such as `<>`."""
        if len(hits) < 3 or [column] not in self._pantry.tables[table].keys:
            return False
        return 2 * len({row[column] for row in self._rows[table]}.intersection(hits)) >= len(set(hits))

    def _add(self, name: str, fixed: Record, model: Record | None = None) -> Record:
        """Add a row with these values, unless one with the same key is there already."""
        rng, rows = self._rng, self._rows[name]
        record = rng.choice(self._pantry.templates(name)).copy()
        for column in self._pantry.active[name]:
            if column not in fixed:
                record[column] = model[column] if model and rng.random() < 0.9 else self._value(name, column)
        record.update(fixed)
        self._mend(name, record, fixed)
        for key in self._pantry.keys(name, bold=self._bold):
            for _ in range(3):
                mine = [record[column] for column in key]
                twin = next((row for row in rows if row[key[0]] == mine[0] and [row[c] for c in key] == mine), None)
                if twin is None or None in mine:
                    break
                if not (free := [column for column in key if column not in fixed]):
                    return twin
                column = rng.choice(free)
                record[column] = self._fresh(name, column)
        rows.append(record)
        return record

    def _mend(self, name: str, record: Record, fixed: Record) -> None:
        """Try other values until the row meets its table's checks, sparing the fixed ones at first."""
        for attempt in range(20):
            if not (columns := self._pantry.rules[name].broken(record)):
                return
            column = self._rng.choice([c for c in columns if c.name not in fixed or attempt > 5] or columns)
            blank = column.nullable and attempt > 2 and self._rng.random() < 0.3
            record[column.name] = None if blank else self._rng.choice(self._pantry.stock(name, column.name).usual)

    def _add_parents(self) -> None:
        waiting = [(name, record) for name, rows in self._rows.items() for record in rows]
        for name, record in waiting:
            table = self._pantry.tables[name]
            for key in table.foreign_keys:
                parents, columns = self._rows.get(key.parent), self._pantry.schema.tables[key.parent].columns
                wanted = {
                    p: fitted(record[c], columns[p]) for c, p in zip(key.columns, key.parent_columns, strict=True)
                }
                if parents is None or None in wanted.values() or any(wanted.items() <= p.items() for p in parents):
                    continue
                bound = self._pantry.active[name] + [c for other in table.keys for c in other]
                bound += [c for other in table.foreign_keys if other is not key for c in other.columns]
                if parents and not any(column in bound for column in key.columns):  # any parent will do
                    record.update(zip(key.columns, map(parents[0].get, key.parent_columns), strict=True))
                elif len(waiting) < limits.WITNESS_ROWS:
                    waiting.append((key.parent, self._add(key.parent, wanted)))

    def _value(self, table: str, name: str) -> Cell:
        rng, stock = self._rng, self._pantry.stock(table, name)
        column = self._pantry.tables[table].columns[name]
        if (stock.null or (self._bold and column.nullable)) and rng.random() < self._nulls:
            return None
        if (table, name) not in self._palettes:
            palette = rng.choices(stock.usual, k=self._variety)
            palette += rng.choices(stock.special, k=1 + self._variety // 3) if stock.special else []
            if self._bold:
                odd = [shifted(palette[0], 1), shifted(palette[0], -1), 0, -1, 1.5, "", str(palette[0]).swapcase()]
                palette += [fit for value in rng.sample(odd, 2) if (fit := fitted(value, column)) is not None]
            self._palettes[table, name] = palette
        return rng.choice(self._palettes[table, name])

    def _fresh(self, table: str, name: str) -> Cell:
        """A value that no row has yet, real if one is left."""
        rng, usual = self._rng, self._pantry.stock(table, name).usual
        column = self._pantry.tables[table].columns[name]
        taken = {row[name] for row in self._rows[table]}
        value = rng.choice(usual)
        for attempt in range(1, 30):
            if value is not None and value not in taken:
                break
            step = rng.randrange(1, 3 * (len(taken) + attempt))
            value = rng.choice(usual) if attempt < 4 else fitted(shifted(rng.choice(usual), step), column)
            value = made_up(column, step) if value is None or column.type == "uuid" else value
        return value
