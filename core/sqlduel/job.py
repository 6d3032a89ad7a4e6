"""What a caller asks for."""

import hashlib
import os
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, AwareDatetime, ConfigDict, Field, ValidationError, model_validator

from sqlduel import limits
from sqlduel.errors import BadRequestError
from sqlduel_sandbox.protocol import Value


def _storable(text: str) -> str:
    """NUL and lone surrogates fit in JSON, but in no database and no UTF-8 file."""
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")


Text = Annotated[str, AfterValidator(_storable)]
Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]+$")]


class Strategy(StrEnum):
    DUEL = "duel"
    PAPER = "paper"
    VOTE = "vote"
    JUDGE = "judge"


class Ablation(StrEnum):
    SAMPLED_ROWS = "sampled-rows"
    NO_PANDAS = "no-pandas"
    STRICT_EQUALITY = "strict-equality"


class Options(Value):
    """How to select. Options are stored with a queued job, so they hold no secret."""

    model: str | None = None
    strategy: Strategy = Strategy.DUEL
    seed: int = 0
    share_values: Literal["filtered", "none"] = "filtered"
    always_verify: bool = False
    generate: int = Field(default=0, ge=0, le=limits.CANDIDATES)
    """How many candidates to sample for a job that brings none."""
    generators: tuple[str, ...] = ()
    """The models that write them, in turn; `model` if empty."""
    ablation: Ablation | None = None
    max_calls: int = Field(default=40, ge=0)
    max_tokens: int = Field(default=200_000, ge=0)


class Job(Value):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    id: Name | int = "job"
    question: Annotated[str, Field(max_length=limits.QUESTION_CHARACTERS, pattern=r"\S"), AfterValidator(_storable)]
    hint: Annotated[Text, Field(max_length=limits.QUESTION_CHARACTERS)] | None = None
    candidates: list[Text | None] = Field(default=[], max_length=limits.CANDIDATES)
    database: Text | None = Field(default=None, repr=False)
    """A SQLite path, a PostgreSQL URL or the name of a configured database."""
    ddl: Annotated[Text, Field(max_length=limits.DDL_CHARACTERS)] | None = Field(default=None, alias="schema")
    dialect: Name | None = None
    descriptions: dict[Annotated[Text, AfterValidator(str.lower)], Text] = {}
    """What the database's own comments leave out, by `table.column`."""
    now: AwareDatetime | None = None
    """The instant that `now()` means; by default, when the job starts."""

    @classmethod
    def checked(cls, /, **fields: Any) -> Self:
        if isinstance(fields.get("database"), os.PathLike):
            fields["database"] = os.fspath(fields["database"])
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise BadRequestError(explain(error)) from None

    @property
    def digest(self) -> str:
        """Of what is asked, wherever the database is."""
        asked = self.model_dump_json(include={"question", "hint", "candidates", "ddl", "dialect"})
        return hashlib.sha256(asked.encode()).hexdigest()[:16]

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.database) == bool(self.ddl):
            raise ValueError('give either "database", or "schema" with "dialect"')
        if self.ddl and not self.dialect:
            raise ValueError('"schema" needs a "dialect", such as sqlite, postgres or mysql')
        return self


def explain(error: ValidationError) -> str:
    """Name each field at fault, without quoting its value, which may hold a password."""
    faults: dict[str, str] = {}
    for fault in error.errors():
        blank = fault["type"] == "string_pattern_mismatch"
        message = "is blank or has control characters" if blank else fault["msg"].removeprefix("Value error, ")
        faults.setdefault(str(fault["loc"][0]) if fault["loc"] else "", message)
    return "; ".join(f"{field}: {message}" if field else message for field, message in faults.items())
