"""Selections written out in full, in shapes that a real run gives only rarely."""

from typing import Any

from sqlduel.selection import Candidate, Cluster, Excerpt, Fate, Program, Selection, Status, Usage, Witness
from sqlduel_sandbox.cells import Row

MARKUP = """</pre></title></style><script>document.title='run'</script><img src=//localhost:1/x>"'&amp;{{7*7}}"""
LEFT = "SELECT c.name, COUNT(o.id) FROM customers c LEFT JOIN orders o ON o.customer_id = c.id GROUP BY c.id"
INNER = "SELECT T1.name, count(T2.id) FROM customers AS T1 JOIN orders AS T2 ON T2.customer_id = T1.id GROUP BY T1.id"


def table(columns: str, *rows: Row) -> Excerpt:
    return Excerpt.of(columns.split(), list(rows))


WITNESS = Witness(
    origin="search",
    script="CREATE TABLE customers (id, name);\nINSERT INTO customers VALUES (1, 'Ada'), (2, 'Bo');\n"
    "CREATE TABLE orders (id, customer_id);\nINSERT INTO orders VALUES (7, 1);",
    tables={
        "customers": table(
            "city id phone email note name", ("Oslo", 1, None, "", 1.5, "Ada"), ("Rome", 2, "5", "", True, "Bo")
        ),
        "orders": table("id customer_id", (7, 1)),
    },
    used={"customers": ["id", "name"], "orders": ["id", "customer_id"]},
    results=[table("name orders", ("Ada", 1), ("Bo", 0)), table("name orders", ("Ada", 1))],
    referee=table("orders name", (0, "Bo"), (1, "Ada")),
    scores=[1.0, 0.67],
)
UPSET = Selection(
    id="upset",
    sql=LEFT,
    status=Status.VERIFIED,
    reason="the referee agrees with the pick on 2 of 2 witnesses",
    confidence=0.91,
    question="How many orders has each customer placed?",
    dialect="sqlite",
    candidates=[
        *[Candidate(sql=INNER, fate=Fate.LOST, cluster=1)] * 3,
        Candidate(sql=LEFT, fate=Fate.PICKED, cluster=0),
        Candidate(sql="DROP TABLE orders", fate=Fate.REJECTED, reason="not a query"),
    ],
    clusters=[
        Cluster(sql=LEFT, votes=1, score=1.0, result=table("name orders", ("Cy", 4), ("Di", 0))),
        Cluster(sql=INNER, votes=3, score=0.67, result=table("name orders", ("Cy", 4))),
    ],
    witnesses=[WITNESS, WITNESS],
    programs=[Program(code="result = customers.merge(orders, how='left')", ran=2, tried=2)],
    usage=Usage(calls=1, prompt_tokens=1200, completion_tokens=80),
)


def but(witness: dict[str, Any] | None = None, **changes: Any) -> Selection:
    return UPSET.model_copy(update={"witnesses": [WITNESS.model_copy(update=witness)], **changes})


def written_in(text: str) -> Selection:
    """With `text` wherever a user, a database or a model has a say."""
    cells, other = (Excerpt.of([text], [(text + ending,)]) for ending in ("", "!"))
    return but(
        {
            "script": text,
            "tables": {text: cells},
            "used": {text: [text]},
            "results": [cells, other],
            "referee": cells,
        },
        **dict.fromkeys(["id", "sql", "reason", "question", "hint", "dialect"], text),
        notes=[text],
        candidates=[Candidate(sql=text, fate=Fate.ERROR, reason=text)],
        clusters=[Cluster(sql=text, votes=1, result=cells), Cluster(sql=f"SELECT '{text}'", votes=2)],
        programs=[Program(code=text, ran=1, tried=2, error=text)],
    )


def _wide(rows: int, shift: int = 0) -> Excerpt:
    columns = [f"a_rather_long_column_name_{n}" for n in range(40)]
    return Excerpt.of(columns, [("word " * 200, *range(row + shift, row + shift + 39)) for row in range(rows)])


_LONG = "SELECT " + ", ".join(f"SUM(CASE WHEN kind = {n} THEN total END) AS total_{n}" for n in range(40)) + " FROM t"

SHAPES = {
    "upset": UPSET,
    "failed": Selection(id=1, status=Status.FAILED, reason="the line is not JSON"),
    "nothing ran": but(
        sql=None, status=Status.FAILED, clusters=[], witnesses=[], programs=[], candidates=UPSET.candidates[-1:]
    ),
    "refused": but({"referee": None, "scores": None}, sql=None, status=Status.FAILED, programs=[]),
    "unanimous": but(status=Status.UNANIMOUS, clusters=UPSET.clusters[:1], witnesses=[], programs=[], candidates=[]),
    "no referee": but({"referee": None, "scores": None}, status=Status.UNVERIFIED, programs=[], usage=Usage()),
    "no real data": but(clusters=[Cluster(sql=LEFT, votes=1), Cluster(sql=INNER, votes=1)]),
    "rival fails": but({"results": [WITNESS.results[0], None], "scores": [1.0, 0.0]}),
    "all fail": but({"results": [None, None], "referee": None, "scores": None}, status=Status.UNVERIFIED),
    "empty": but({"tables": {}, "results": [table("n"), table("n", (0,))], "referee": table(""), "scores": [1, 0]}),
    "huge": but(
        {
            "tables": {"t": _wide(3)},
            "results": [_wide(3), *(_wide(n, 1) for n in range(8)), _wide(80)],
            "referee": _wide(3),
            "scores": [1.0, *[0.5] * 9],
        },
        question="Why? " * 400,
        hint="x" * 900,
        clusters=[Cluster(sql=f"{_LONG} LIMIT {n}", votes=n + 1, score=0.5, result=_wide(80)) for n in range(10)],
    ),
    "markup": written_in(MARKUP),
}
