"""The model picks a query from the list: `--strategy judge`, and the ablation with no referee."""

from sqlduel import dialogue, prompts
from sqlduel.briefing import Briefing, rows_text
from sqlduel.case import Case, Role, Stage
from sqlduel.errors import RejectedError
from sqlduel.job import Strategy


def arbitrate(case: Case) -> Case:
    paper = case.options.strategy == Strategy.PAPER
    speakers = case.duellists if paper else [case.speaker(cluster) for cluster in case.votes("cluster")]
    if not dialogue.started(case, Role.ARBITER):
        return dialogue.consulting(dialogue.start(case, Role.ARBITER, _prompt(case, speakers)))

    def check(reply: str) -> int:
        number = dialogue.read_json(reply, dict[str, int]).get("query", 0)
        if not 1 <= number <= len(speakers):
            raise RejectedError(f'Give "query" as a number from 1 to {len(speakers)}.')
        return case.contenders[speakers[number - 1]].cluster

    case, choices = dialogue.review(case, Role.ARBITER, check)
    if dialogue.waiting(case):
        return dialogue.consulting(case)
    return case.but(stage=Stage.JUDGE, choice=next(iter(choices.values()), None))


def _prompt(case: Case, speakers: list[int]) -> str:
    briefing = Briefing(case.schema_slice, case.job.descriptions)
    rows = ""
    for exhibit in [exhibit for exhibit in case.exhibits if exhibit.origin == "model"][:1]:
        results = [outcome.rows[:20] if (outcome := exhibit.outcomes[index]) else "an error" for index in speakers]
        rows = rows_text(exhibit.frames) + "".join(f"Query {n} returns {r}\n" for n, r in enumerate(results, 1))
    return prompts.render(
        "arbiter",
        case.job,
        dialect=case.schema_slice.dialect,
        schema=briefing.text(briefing.choose(case.used), case.used, frames=False),
        queries=prompts.listing([case.contenders[index].runnable for index in speakers]),
        rows=rows,
    )
