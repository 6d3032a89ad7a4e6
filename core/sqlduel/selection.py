"""What a caller gets back: the pick and its evidence. This is the stored result format."""

from enum import StrEnum
from typing import Literal, Self

from sqlduel.job import Strategy
from sqlduel_sandbox.cells import Row
from sqlduel_sandbox.protocol import Value

SHOWN_ROWS = 50
SHOWN_CHARACTERS = 500


class Status(StrEnum):
    VERIFIED = "verified"
    UNANIMOUS = "unanimous"
    UNVERIFIED = "unverified"
    FAILED = "failed"


class Fate(StrEnum):
    PICKED = "picked"
    AGREES = "agrees"
    """Nothing tells it from the pick."""
    LOST = "lost"
    REJECTED = "rejected"
    """Never run: it is empty, is no query, or might do more than read."""
    ERROR = "error"
    TIMEOUT = "timeout"
    TOO_LARGE = "too_large"
    NON_DETERMINISTIC = "non_deterministic"


class Candidate(Value):
    sql: str
    """As cleaned."""
    fate: Fate
    reason: str | None = None
    cluster: int | None = None
    """An index into `Selection.clusters`."""


class Excerpt(Value):
    """The top of a table, and how many rows it has in all."""

    columns: list[str]
    rows: list[Row]
    count: int

    @classmethod
    def of(cls, columns: list[str], rows: list[Row], most: int = SHOWN_ROWS) -> Self:
        top = [
            tuple(f"{v[:SHOWN_CHARACTERS]}…" if isinstance(v, str) and v[SHOWN_CHARACTERS:] else v for v in row)
            for row in rows[:most]
        ]
        return cls(columns=columns, rows=top, count=len(rows))


class Cluster(Value):
    """Candidates that neither the real data nor any witness tells apart."""

    sql: str
    votes: int
    result: Excerpt | None = None
    """On the real data, if the job has any."""
    score: float | None = None
    """Mean BS-F1 against the referee; None if it was never scored."""


class Witness(Value):
    """A tiny database on which candidates disagree."""

    origin: Literal["search", "real rows", "model", "sample"]
    script: str
    """SQL that rebuilds it in an empty database."""
    tables: dict[str, Excerpt]
    """Those that have rows."""
    used: dict[str, list[str]]
    """The columns of each table that some candidate mentions."""
    results: list[Excerpt | None]
    """One for each cluster; None where its query failed."""
    referee: Excerpt | None = None
    """The deciding program's answer; None if there is none."""
    scores: list[float] | None = None
    """Each cluster's BS-F1 against that answer."""


class Program(Value):
    code: str
    ran: int
    """On how many of the test databases it gave an answer."""
    tried: int
    error: str | None = None


class Usage(Value):
    calls: int = 0
    prompt_characters: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_calls: int = 0
    """Replies read from `--cache`, which count towards nothing else."""

    def __add__(self, other: Self) -> "Usage":
        return Usage(**{name: getattr(self, name) + getattr(other, name) for name in Usage.model_fields})

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens


class Selection(Value):
    format: Literal[1] = 1
    id: str | int
    sql: str | None = None
    status: Status
    reason: str
    confidence: float = 0.0
    """An estimate of the chance that `sql` answers the question."""
    question: str = ""
    hint: str | None = None
    strategy: Strategy = Strategy.DUEL
    dialect: str | None = None
    """What the witnesses' scripts are written in."""
    notes: list[str] = []
    """Each fallback that was taken, and why."""
    candidates: list[Candidate] = []
    """In the order given."""
    clusters: list[Cluster] = []
    """The pick's comes first."""
    witnesses: list[Witness] = []
    """The most telling comes first."""
    programs: list[Program] = []
    """The deciding one comes first."""
    usage: Usage = Usage()
    digest: str | None = None
    """Of the job's question, hint and candidates, by which a rerun knows that the job has changed."""

    @classmethod
    def failure(cls, id: str | int, reason: str) -> Self:
        return cls(id=id, status=Status.FAILED, reason=reason)
