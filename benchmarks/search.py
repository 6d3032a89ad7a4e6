"""The witness search on pairs that differ on the real data, with no model: python -m benchmarks.search DATA"""

import sys
import time
from itertools import combinations
from statistics import median

from benchmarks.data import Data
from sqlduel import Settings, stages
from sqlduel.case import Stage
from sqlduel.errors import QueryError
from sqlduel.results import same
from sqlduel.search.hunt import Hunt
from sqlduel.search.pantry import Pantry
from sqlduel.search.shape import shape_of
from sqlduel.search.shrinking import size
from sqlduel.search.trial import with_tiebreaks
from sqlduel.services import Services
from sqlduel.stages.exhibits import splits


def differing_pairs(case, source):
    try:
        outcomes = [with_tiebreaks(source, query, source.run(query)) for query in case.queries]
    except QueryError:
        return []
    return [(a, b) for a, b in combinations(range(len(outcomes)), 2) if not same(outcomes[a], outcomes[b])]


def first_witness(case, source, pair):
    """Seconds from two parsed queries and their slice to a shrunk witness, and its rows."""
    start = time.perf_counter()
    schema, queries = case.schema_slice, [case.queries[index] for index in pair]
    with source.scratch(schema, case.now) as scratch:
        pantry = Pantry(schema, [shape_of(query, schema) for query in queries], source, scratch)
        find = next(Hunt(scratch, pantry, queries, seed=0).search(lambda _: True), None)
        return find and (time.perf_counter() - start, size(find.smallest))


def measure(label, questions, scratch=None):
    pairs = split = 0
    firsts = []
    with Services(Settings.load(scratch=scratch)) as services:
        for question in questions:
            case = stages.begin(question.job, services.settings.options)
            while case.stage in (Stage.CLUSTER, Stage.SLICE, Stage.TEST):
                case = stages.advance(case, services)
            if len(case.votes("group")) > 1:
                with services.source(case.job) as source:
                    for pair in differing_pairs(case, source):
                        pairs += 1
                        split += splits(case.exhibits, *pair)
                        firsts += filter(None, [case.sliced and first_witness(case, source, pair)])
    seconds, rows = zip(*firsts, strict=True)
    print(
        f"{label}: {split} of {pairs} pairs split ({100 * split / pairs:.2f}%);"
        f" median {1000 * median(seconds):.1f} ms to a shrunk witness of {median(rows):.0f} rows",
        flush=True,
    )


if __name__ == "__main__":
    data = Data(sys.argv[1])
    for name, pools in (("spider", ("deepseek", "qwen")), ("bird", ("deepseek", "qwen", "chess", "xiyan"))):
        measure(name, [question for pool in pools for question in data.questions(name, pool)])
    with data.postgres() as server:
        measure("bird-postgres", data.questions("bird-postgres", "nine-models", server), server)
