"""BIRD's jobs that have DDL and no rows: python -m benchmarks.schema_only DATA [DIALECT ...]

They are written for SQLite. Declaring another dialect sends them through translation, where many rightly fail.
"""

import json
import sys
from collections import Counter

from benchmarks.data import Data
from sqlduel import Job, Selector, Settings

NAME = "bird-schema-only"


def jobs(folder, dialect):
    candidates = json.loads((folder / "candidates" / "deepseek.json").read_bytes())
    for entry in json.loads((folder / "questions.json").read_bytes()):
        yield Job(
            id=entry["question_id"],
            question=entry["question"],
            hint=entry["evidence"] or None,
            candidates=candidates[str(entry["question_id"])],
            schema=(folder / "schemas" / f"{entry['db_id']}.sql").read_text(encoding="utf-8"),
            dialect=dialect,
        )


if __name__ == "__main__":
    data = Data(sys.argv[1])
    with data.replay(NAME, "deepseek") as model, Selector(Settings.load(concurrency=2, **model)) as selector:
        for dialect in sys.argv[2:] or ["sqlite"]:
            selections = list(selector.select_many(jobs(data.sets / NAME, dialect)))
            statuses = ", ".join(f"{n} {status}" for status, n in Counter(s.status for s in selections).most_common())
            bugs = [s for s in selections if s.reason.startswith("internal error")]
            print(f"{dialect}: {len(selections)} jobs: {statuses}; {len(bugs)} internal errors")
            reasons = Counter(
                s.reason.split(". The first: ")[-1][:150]
                for s in selections
                if not s.witnesses and s.status != "unanimous"
            )
            for reason, count in reasons.most_common(15):
                print(f"  {count} with no witness: {reason}", flush=True)
            for bug in bugs:
                print(f"  {bug.id}: {bug.reason}")
