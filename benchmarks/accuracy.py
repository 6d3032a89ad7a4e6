"""Accuracy, confidence and model use on Spider and BIRD: python -m benchmarks.accuracy DATA [PART ...]"""

import sys
from contextlib import ExitStack
from statistics import fmean

from benchmarks.data import Data
from sqlduel import Selector, Settings
from sqlduel.evaluation import mark, summarise

RUNS = [
    ("spider", "deepseek", "deepseek"),
    *(("spider", pool, programs) for pool in ("deepseek", "qwen") for programs in ("model-written", "none", "shuffle")),
    *(("bird", pool, "model-written") for pool in ("deepseek", "qwen", "chess", "xiyan")),
    ("bird-postgres", "nine-models", "model-written"),
]


def measure(data, name, pool, programs):
    with ExitStack() as stack:
        server = stack.enter_context(data.postgres()) if name == "bird-postgres" else None
        recording = ("model-written", "--shuffle") if programs == "shuffle" else (programs,)
        model = {} if programs == "none" else stack.enter_context(data.replay(name, *recording))
        selector = stack.enter_context(Selector(Settings.load(scratch=server, **model)))
        questions = {question.job.id: question for question in data.questions(name, pool, server)}
        selections = list(selector.select_many(question.job for question in questions.values()))
        marks = [mark(selector.services, questions[selection.id], selection) for selection in selections]
    if programs == "deepseek":  # having no program gives the answer away, so such questions count as the vote's
        recorded = data.recorded(name, programs)
        marks = [m if m.id in recorded else m.model_copy(update={"right": m.vote_right}) for m in marks]
    report = summarise(marks)
    contested = [m.selection.usage for m in marks if m.contested]
    bugs = sum(selection.reason.startswith("internal error") for selection in selections)
    print(
        f"{name}/{pool}, {programs}: vote {report.vote:.1f}, ours {report.ours:.1f}, ceiling {report.ceiling:.1f},"
        f" gain {report.ours - report.vote:+.2f} ({report.interval[0]:+.1f} to {report.interval[1]:+.1f}),"
        f" fixed {len(report.fixed)}, broken {len(report.broken)}, internal errors {bugs}\n"
        f"  {len(contested)} contested: {fmean(usage.calls for usage in contested):.2f} calls and"
        f" {fmean(usage.prompt_characters for usage in contested):.0f} prompt characters each;"
        f" the model was asked in {sum(s.usage.calls > 0 for s in selections)} jobs, {report.usage.calls} times\n"
        f"  AUROC {report.confidence_auroc:.3f} against {report.vote_share_auroc:.3f} for vote share; "
        + ", ".join(f"{b.label} {b.accuracy:.0f}% of {b.questions}" for b in report.by_status + report.by_confidence),
        flush=True,
    )


if __name__ == "__main__":
    folder, *parts = sys.argv[1:]
    for run in RUNS:
        if all(part in run for part in parts):
            measure(Data(folder), *run)
