"""A selection, arranged for reading: who is who, and which cells to mark."""

from collections.abc import Set
from dataclasses import dataclass

from sqlduel.bsf1 import differing
from sqlduel.selection import Cluster, Excerpt, Selection, Witness
from sqlduel_orchestrator.pages import wording
from sqlduel_orchestrator.pages.sqldiff import Span, marked

_FULL_SCORE = 1 - 1e-9
_LEADING_COLUMNS = 3
"""A witness's table is filled up to this many columns; any others that no query uses are folded away."""


@dataclass(frozen=True)
class Query:
    index: int
    letter: str
    cluster: Cluster
    picked: bool
    favourite: bool
    """It alone has the most votes."""
    spans: list[Span]


@dataclass(frozen=True)
class Answer:
    """What a query returned on a witness, held against the referee's answer or else the pick's."""

    query: Query
    result: Excerpt | None
    agrees: bool | None = None
    """None where there is nothing to hold it against."""
    remark: str = ""
    surplus: Set[tuple[int, int]] = frozenset()
    lacking: Set[tuple[int, int]] = frozenset()
    """Cells of the other answer that this one does not have."""


@dataclass(frozen=True)
class Table:
    name: str
    excerpt: Excerpt
    """With the used columns first."""
    leading: int
    used: bool


class Evidence:
    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self.headline = wording.headline(selection)
        clusters = selection.clusters
        self.votes = sum(cluster.votes for cluster in clusters)
        self._order = sorted(range(len(clusters)), key=lambda index: (index > 0, -clusters[index].votes))
        self.by_cluster = [self._query(index) for index in range(len(clusters))]
        self.queries = [self.by_cluster[index] for index in self._order]
        """The pick, then its rivals by their votes."""
        self.rival = self.queries[1] if self.queries[1:] else None

    def _query(self, index: int) -> Query:
        clusters = self.selection.clusters
        against = self._order[1] if index == 0 and clusters[1:] else 0
        cluster = clusters[index]
        others = [other.votes for position, other in enumerate(clusters) if position != index]
        return Query(
            index=index,
            letter=wording.letter(self._order.index(index)),
            cluster=cluster,
            picked=index == 0 and self.selection.sql is not None,
            favourite=bool(others) and cluster.votes > max(others),
            spans=marked(cluster.sql, clusters[against].sql),
        )

    def tables(self, witness: Witness) -> list[Table]:
        """With the empty ones that a query uses, since those are often the point."""
        unfilled = {name: Excerpt.of(used, []) for name, used in witness.used.items() if name not in witness.tables}
        tables = []
        for name, excerpt in (witness.tables | unfilled).items():
            used = set(witness.used.get(name, ())) & set(excerpt.columns)
            order = sorted(range(len(excerpt.columns)), key=lambda index: excerpt.columns[index] not in used)
            rows = [tuple(row[index] for index in order) for row in excerpt.rows]
            arranged = Excerpt(columns=[excerpt.columns[index] for index in order], rows=rows, count=excerpt.count)
            tables.append(
                Table(name, arranged, max(len(used), _LEADING_COLUMNS), name in witness.used or not witness.used)
            )
        return tables

    def answers(self, witness: Witness) -> list[Answer]:
        return [self._answer(witness, index) for index in self._order]

    def _answer(self, witness: Witness, index: int) -> Answer:
        query, result = self.by_cluster[index], witness.results[index]
        reference = witness.referee or (witness.results[0] if index else None)
        if result is None:
            return Answer(query, None, agrees=False, remark="failed to run")
        if reference is None:
            return Answer(query, result)
        scored = witness.scores[index] >= _FULL_SCORE if witness.referee and witness.scores else None
        if scored or (result.rows == reference.rows and _whole(result, reference)):
            return Answer(query, result, agrees=True)
        if not _whole(result, reference):  # a row's partner may lie past the end of the excerpt
            return Answer(query, result, scored, f"{result.count:,} rows against {reference.count:,}; too long to mark")
        surplus, lacking = differing(result.rows, reference.rows)
        remark = wording.discrepancy(result, reference, cells_differ=bool(surplus or lacking))
        return Answer(query, result, False, remark, surplus, lacking)

    def script(self, witness: Witness) -> str:
        """Rebuilds a witness, then runs each cluster's query on it."""
        parts = [witness.script.strip()]
        for query in self.queries:
            sql = query.cluster.sql.rstrip("; \n")
            ending = "\n;" if "--" in sql.rpartition("\n")[2] else ";"
            parts.append(f"-- Query {query.letter}\n{sql}{ending}")
        return "\n\n".join(parts)


def _whole(*excerpts: Excerpt) -> bool:
    return all(excerpt.count == len(excerpt.rows) for excerpt in excerpts)
