"""Put sqlduel behind an existing text-to-SQL generator: sample several queries where you took one, then select.

python examples/behind_a_generator.py        (set SQLDUEL_MODEL to have the pick refereed)
"""

from pathlib import Path

import sqlduel


def generate(question: str) -> list[str]:
    """Your generator goes here. Return its replies as they are: fences and prose do no harm."""
    return [
        "```sql\nSELECT name FROM emp WHERE pay > 200;\n```",
        "Here is the query: SELECT name FROM emp WHERE pay > 200",
        "SELECT name FROM emp WHERE pay >= 200",
    ]


def answer(question: str) -> str:
    selection = sqlduel.select(question, generate(question), database=Path(__file__).with_name("staff.sqlite"))
    if selection.sql is None:
        raise RuntimeError(selection.reason)
    if selection.status == "unverified":
        print(f"-- a guess, with confidence {selection.confidence:.2f}: {selection.reason}")
    return selection.sql


if __name__ == "__main__":
    print(answer("Who earns at least 200?"))
