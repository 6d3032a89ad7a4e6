"""A job in progress: the one value that each stage takes and returns."""

from enum import StrEnum
from typing import Any, Literal, Self

from sqlduel.job import Job, Options, Strategy
from sqlduel.results import Outcome
from sqlduel.schema import Schema
from sqlduel.selection import Candidate, Excerpt, Selection, Usage
from sqlduel.sql.query import Query, query
from sqlduel.sql.translation import dialect_named
from sqlduel_sandbox.protocol import Failure, Frame, Result, Value


class Stage(StrEnum):
    CLUSTER = "cluster"
    SLICE = "slice"
    TEST = "test"
    CONSULT = "consult"
    """A model call for any role but the Solver's; the stage that asked then runs again."""
    SOLVE = "solve"
    RUN = "run"
    COLLECT = "collect"
    JUDGE = "judge"
    DONE = "done"


CHAIN = (Stage.CLUSTER, Stage.SLICE, Stage.TEST, Stage.SOLVE, Stage.RUN, Stage.COLLECT, Stage.JUDGE)
"""The usual path. A stage may leave it: the case that it returns names the stage to run next."""


class Role(StrEnum):
    GENERATOR = "generator"
    SLICER = "slicer"
    TESTER = "tester"
    SOLVER = "solver"
    ARBITER = "arbiter"


class Message(Value):
    role: Literal["system", "user", "assistant"]
    content: str


class Dialogue(Value):
    """One conversation with a model, its repairs included."""

    role: Role
    sample: int
    model: str
    messages: list[Message]
    closed: bool = False
    truncated: bool = False
    """The last reply was cut off."""
    exhibit: int | None = None
    """The one exhibit that it is about, if it is not about all."""


class Contender(Value):
    """A distinct query that ran."""

    sql: str
    runnable: str
    """As the engine gets it: translated, and with its clock stopped."""
    members: list[int]
    """Indexes of the candidates with this text."""
    group: int
    """Contenders with the same result on the real data share a group."""
    cluster: int
    """Those of a group that no witness splits share a cluster."""
    result: Excerpt | None = None
    misnamed: bool = False
    """It finds nothing on the real data, and filters on a text that no row has."""


Origin = Literal["search", "real rows", "model", "sample", "draft", "source"]


class Exhibit(Value):
    """A database on which the referee is heard: a witness, or the real tables."""

    origin: Origin
    """A draft is a witness before shrinking. Neither it nor the source has a script."""
    frames: dict[str, Frame]
    outcomes: list[Outcome | None]
    """One for each contender; None where it failed."""
    script: str = ""


class Attempt(Value):
    """A program, and its answer on each exhibit; None where it was not asked."""

    code: str
    dialogue: int
    answers: list[Result | Failure | None]


class Case(Value):
    job: Job
    options: Options
    now: str
    stage: Stage = Stage.CLUSTER
    resume: Stage = Stage.CLUSTER
    """Where to go after `consult`."""
    dialect: str | None = None
    candidates: list[Candidate] = []
    contenders: list[Contender] = []
    sliced: Schema | None = None
    used: dict[str, list[str]] = {}
    """The columns that the contenders mention."""
    shown: dict[str, list[str]] = {}
    """The columns that the model is told of."""
    briefing: str = ""
    """The schema as the Solver reads it."""
    exhibits: list[Exhibit] = []
    rehearsal: dict[str, Frame] = {}
    """Wholly made-up rows, on which a program's error can be quoted safely."""
    obstacle: str | None = None
    """Why no verdict can be reached, if something stands in the way."""
    pair: tuple[int, int] = (0, 0)
    """The contenders that the model's Tester is to split."""
    choice: int | None = None
    """The cluster that the model picked from the list."""
    dialogues: list[Dialogue] = []
    attempts: list[Attempt] = []
    notes: list[str] = []
    usage: Usage = Usage()
    selection: Selection | None = None
    """Set exactly when the stage is `done`."""

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def noting(self, note: str) -> Self:
        return self if note in self.notes else self.but(notes=[*self.notes, note])

    @property
    def written_dialect(self) -> str:
        """What the candidates are written in, which `dialect` is unless they are translated."""
        return dialect_named(self.job.dialect) if self.job.ddl and self.job.dialect else self.dialect or ""

    @property
    def schema_slice(self) -> Schema:
        assert self.sliced, "the slice stage comes first"
        return self.sliced

    @property
    def queries(self) -> list[Query]:
        return [query(contender.runnable, self.dialect or "") for contender in self.contenders]

    @property
    def duellists(self) -> list[int]:
        """The contenders that must run on a witness: in the paper's method, only the champion and the challenger."""
        if self.options.strategy == Strategy.PAPER:
            return [self.speaker(group) for group in self.votes("group")][:2]
        return list(range(len(self.contenders)))

    def votes(self, by: Literal["group", "cluster"]) -> dict[int, int]:
        """Most first."""
        tally: dict[int, int] = {}
        for contender in self.contenders:
            tally[getattr(contender, by)] = tally.get(getattr(contender, by), 0) + len(contender.members)
        return dict(sorted(tally.items(), key=lambda item: (-item[1], item[0])))

    def speaker(self, cluster: int) -> int:
        """The index of the contender that stands for a cluster."""
        return next(index for index, contender in enumerate(self.contenders) if contender.cluster == cluster)
