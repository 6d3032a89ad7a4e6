"""Contested Spider questions against a live model: SQLDUEL_MODEL=... python -m benchmarks.live DATA [COUNT]"""

import random
import sys
from collections import Counter
from itertools import islice

from benchmarks.data import Data
from sqlduel import Selector
from sqlduel.evaluation import mark, summarise

if __name__ == "__main__":
    questions = Data(sys.argv[1]).questions("spider", "deepseek")
    random.Random(0).shuffle(questions)
    marks = []
    with Selector() as selector:
        contested = (question for question in questions if mark(selector.services, question, None).contested)
        asked = {question.job.id: question for question in islice(contested, int(sys.argv[2]) if sys.argv[2:] else 30)}
        for selection in selector.select_many(question.job for question in asked.values()):
            marks.append(mark(selector.services, asked[selection.id], selection))
            print(selection.id, selection.status, f"{selection.usage.calls} calls:", selection.reason, flush=True)
    report = summarise(marks)
    programs = [program for m in marks for program in m.selection.programs]
    print(dict(Counter(m.selection.status.value for m in marks)))
    print(f"{report.usage.calls} calls, {len(programs)} programs, {sum(p.ran > 0 for p in programs)} of which ran")
    print(f"vote {report.vote:.1f}, ours {report.ours:.1f}, fixed {len(report.fixed)}, broken {len(report.broken)}")
