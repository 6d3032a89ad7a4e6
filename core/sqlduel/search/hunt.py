"""The search itself: draft databases until every pair of queries is split, or seems not to differ."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, islice
from random import Random
from typing import Literal, NamedTuple

from sqlduel import limits
from sqlduel.engines.interface import Scratch
from sqlduel.errors import IllegalRowsError
from sqlduel.results import blank
from sqlduel.schema import Rows
from sqlduel.search.draft import Draft
from sqlduel.search.keys import orphans
from sqlduel.search.padding import padded
from sqlduel.search.pantry import Pantry
from sqlduel.search.shrinking import shrink, size
from sqlduel.search.trial import Trial, distinct
from sqlduel.sql.query import Query

Pair = tuple[int, int]

PLAUSIBLE_TRIALS = 60
"""For a pair that may well be equivalent. Every such pair costs all of them."""
STUBBORN_TRIALS = 600
"""For a pair that is known to differ; past the first quarter, every other draft is bold."""
WITNESSES_PER_PAIR = 2
MOST_WITNESSES = 6
"""Past this many, a witness is kept only if it is a pair's first."""


class Find(NamedTuple):
    origin: Literal["search", "real rows"]
    smallest: Rows
    whole: Rows
    """Before shrinking."""


class Hunt:
    def __init__(self, scratch: Scratch, pantry: Pantry, queries: Sequence[Query], seed: int) -> None:
        self._scratch = scratch
        self._pantry = pantry
        self._queries = queries
        self._rng = Random(seed)
        self.splits: Counter[Pair] = Counter()
        self.trials = 0
        """How many drafts were legal."""
        self._objection = ""
        self._ran: set[int] = set()

    @property
    def obstacle(self) -> str | None:
        """Why finding no witness would mean nothing, if that is so."""
        if self._objection and not self.trials:
            return f"no legal test rows could be built: {self._objection}"
        return "a candidate fails on all test rows" if self.trials and len(self._ran) < len(self._queries) else None

    def search(self, stubborn: Callable[[Pair], bool], trials: int = STUBBORN_TRIALS) -> Iterator[Find]:
        finds: list[Rows] = []
        deadlines = {
            pair: trials if stubborn(pair) else PLAUSIBLE_TRIALS for pair in combinations(range(len(self._queries)), 2)
        }
        for number in range(trials):
            wanted = WITNESSES_PER_PAIR if len(finds) < MOST_WITNESSES else 1
            deadlines = {pair: end for pair, end in deadlines.items() if number < end and self.splits[pair] < wanted}
            if not deadlines:
                return
            pairs = sorted(deadlines, key=self.splits.__getitem__)
            trial = self.draft(self._rng.choice(pairs), number, bold=number > trials // 4 and number % 2 == 0)
            pair = next((pair for pair in pairs if trial.splits(*pair)), None) if trial else None
            if trial and pair and (smallest := self._shrunk(trial, pair)) is not None and smallest not in finds:
                finds.append(smallest)
                for split in self._count(smallest):
                    deadlines[split] = min(deadlines.get(split, 0), number + PLAUSIBLE_TRIALS // 3)
                yield Find("search", smallest, trial.rows)

    def cut(self, real: Rows, pair: Pair) -> Find | None:
        """A witness made of real rows."""
        try:
            trial = Trial(self._scratch, self._queries, real)
        except IllegalRowsError:
            return None
        smallest = self._shrunk(trial, pair) if trial.splits(*pair) else None
        if smallest is None or size(smallest) > limits.WITNESS_ROWS:
            return None
        self._count(smallest)
        return Find("real rows", smallest, smallest)

    def lively(self, most: int = 3) -> list[Rows]:
        """Drafts on which the first query finds something, for when there is nothing to split."""
        trials = (self.draft([0], number) for number in range(PLAUSIBLE_TRIALS))
        found = (trial.rows for trial in trials if trial and (outcome := trial.raw(0)) and not blank(outcome.rows))
        return list(islice(found, most))

    def draft(self, focus: Sequence[int], number: int, *, bold: bool = False) -> Trial | None:
        recipes = [self._pantry.recipes[index] for index in focus]
        rows = Draft(self._pantry, self._rng, bold=bold).build(recipes, 3 + number % 3 + min(number // 40, 6))
        try:
            if orphan := next(orphans(self._pantry.schema, rows), None):
                raise IllegalRowsError(f"no parent could be made for a row of {orphan[0]}")
            trial = Trial(self._scratch, self._queries, rows)
        except IllegalRowsError as error:
            self._objection = str(error)
            return None
        self.trials += 1
        self._ran.update(index for index in range(len(self._queries)) if index not in self._ran and trial.raw(index))
        return trial

    def _shrunk(self, trial: Trial, pair: Pair) -> Rows | None:
        running = [index for index in range(len(self._queries)) if trial.raw(index)]

        def holds(rows: Rows, *, thorough: bool) -> bool:
            try:
                smaller = Trial(self._scratch, self._queries, rows)
            except IllegalRowsError:
                return False
            if thorough:
                return smaller.splits(*pair) and all(map(smaller.raw, running))
            return distinct(*map(smaller.raw, pair))

        # The quick test is nearly always enough; when it slides into a tie or an error, start again.
        smallest = shrink(self._pantry.schema, trial.rows, lambda rows: holds(rows, thorough=False))
        if holds(smallest, thorough=True):
            return smallest
        smallest = shrink(self._pantry.schema, trial.rows, lambda rows: holds(rows, thorough=True))
        queries = [self._queries[index] for index in pair]
        return None if padded(self._scratch, self._pantry.schema, queries, smallest) else smallest

    def _count(self, rows: Rows) -> list[Pair]:
        outcomes = Trial(self._scratch, self._queries, rows).settled(range(len(self._queries)))
        split = [(a, b) for a, b in combinations(range(len(outcomes)), 2) if distinct(outcomes[a], outcomes[b])]
        self.splits.update(split)
        return split
