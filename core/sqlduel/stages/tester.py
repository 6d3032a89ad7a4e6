"""The Tester: find witnesses by search, else cut them from real rows, else ask the model to invent them."""

from itertools import combinations

from sqlduel import dialogue
from sqlduel.briefing import Briefing
from sqlduel.case import Case, Exhibit, Role, Stage
from sqlduel.disclosure import formats, made_up_frames, shared_values
from sqlduel.engines.interface import Scratch, Source
from sqlduel.errors import IllegalRowsError
from sqlduel.job import Ablation, Strategy
from sqlduel.schema import Schema
from sqlduel.search.hunt import Hunt
from sqlduel.search.keys import orphans, without
from sqlduel.search.pantry import Pantry
from sqlduel.search.shape import shape_of
from sqlduel.services import Services
from sqlduel.stages import arbiter, exhibits, inventor
from sqlduel.stages.misnaming import mark_misnamed

SAMPLED_ROWS = 5
MOST_CUTS = 3


def test(case: Case, services: Services) -> Case:
    schema, options = case.schema_slice, case.options
    if options.strategy == Strategy.JUDGE or dialogue.started(case, Role.ARBITER):
        return arbiter.arbitrate(case)
    texts = [contender.sql for contender in case.contenders]
    with services.source(case.job, texts) as source, source.scratch(schema, case.now) as scratch:
        if dialogue.started(case, Role.TESTER):
            case = inventor.review(case, schema, scratch)
        else:
            case = _gather(case, schema, source, scratch)
    if dialogue.waiting(case):
        return dialogue.consulting(case)
    if options.strategy == Strategy.DUEL:
        case = _regrouped(case)
    contested = len(case.votes("cluster")) > 1 or options.always_verify
    if not (contested and case.exhibits and options.model):
        return case.but(stage=Stage.JUDGE)
    return arbiter.arbitrate(case) if options.ablation == Ablation.NO_PANDAS else case.but(stage=Stage.SOLVE)


def _gather(case: Case, schema: Schema, source: Source, scratch: Scratch) -> Case:
    options, queries = case.options, case.queries
    shapes = [shape_of(query, schema) for query in queries]
    pantry = Pantry(schema, shapes, source, scratch)
    paper = options.strategy == Strategy.PAPER
    case = case.but(shown=case.used if paper else Briefing(schema, {}).choose(case.used))
    if options.ablation == Ablation.SAMPLED_ROWS:
        case = case.but(exhibits=_sample(case, schema, source, scratch))
    elif not paper:
        case = mark_misnamed(case, source, shapes)
        case = _search(case, schema, source, scratch, Hunt(scratch, pantry, queries, options.seed))
    unsplit = [] if options.ablation == Ablation.SAMPLED_ROWS else _unsplit(case)
    if not options.model or not (case.exhibits or unsplit):
        return case
    if not paper and options.ablation != Ablation.SAMPLED_ROWS and (real := exhibits.real_tables(case, schema, source)):
        case = case.but(exhibits=[*case.exhibits, real])
    values = shared_values(source, schema, shapes) if options.share_values == "filtered" and source.has_rows else {}
    briefing = Briefing(schema, case.job.descriptions, values, formats(pantry))
    case = case.but(
        briefing=briefing.text(case.shown, case.used, frames=True),
        rehearsal=made_up_frames(schema, case.shown, dict(briefing.formats)),
    )
    return inventor.start(case, briefing, unsplit[0]) if unsplit else case


def _search(case: Case, schema: Schema, source: Source, scratch: Scratch, hunt: Hunt) -> Case:
    groups = [contender.group for contender in case.contenders]
    finds = list(hunt.search(lambda pair: groups[pair[0]] != groups[pair[1]]))
    missed = [
        (a, b) for a, b in combinations(range(len(groups)), 2) if groups[a] != groups[b] and not hunt.splits[a, b]
    ]
    if missed and (real := exhibits.real_rows(schema, source, exhibits.CUTTABLE_ROWS, whole=True)):
        finds += [find for pair in missed[:MOST_CUTS] if not hunt.splits[pair] and (find := hunt.cut(real, pair))]
    found = [exhibits.witness(case, scratch, find.smallest, find.origin) for find in finds]
    if case.options.model and (finds or case.options.always_verify):  # shrunk, a witness shows one difference only
        drafts = [find.whole for find in finds if find.whole != find.smallest] or hunt.lively()
        found += [exhibits.witness(case, scratch, rows, "draft") for rows in drafts]
    case = case.but(obstacle=hunt.obstacle)
    return case.but(exhibits=found)


def _sample(case: Case, schema: Schema, source: Source, scratch: Scratch) -> list[Exhibit]:
    rows = exhibits.real_rows(schema, source, SAMPLED_ROWS, whole=False) or {}
    rows = without(schema, rows, {id(record) for _, _, record in orphans(schema, rows)})
    try:
        return [exhibits.witness(case, scratch, rows, "sample")]
    except IllegalRowsError:
        return []


def _unsplit(case: Case) -> list[tuple[int, int]]:
    """Pairs that need the model: the paper's two duellists, or leaders of groups that nothing here has split."""
    pairs = list(combinations(case.duellists, 2))
    if case.options.strategy == Strategy.PAPER or (case.obstacle and not case.exhibits):
        return pairs
    leaders = [case.speaker(group) for group in case.votes("group")]
    return [(a, b) for a, b in combinations(leaders, 2) if not exhibits.splits(case.exhibits, a, b)]


def _regrouped(case: Case) -> Case:
    """Split each group wherever a witness does."""
    leaders: list[int] = []
    contenders = []
    for index, contender in enumerate(case.contenders):
        alike = (
            number
            for number, leader in enumerate(leaders)
            if case.contenders[leader].group == contender.group and not exhibits.splits(case.exhibits, leader, index)
        )
        number = next(alike, len(leaders))
        leaders += [index] * (number == len(leaders))
        contenders.append(contender.model_copy(update={"cluster": number}))
    return case.but(contenders=contenders)
