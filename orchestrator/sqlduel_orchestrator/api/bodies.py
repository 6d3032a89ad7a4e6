"""What callers send and get back."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, SkipValidation, ValidationError, field_validator, model_validator

from sqlduel import limits
from sqlduel.job import Job, Name, Options, Strategy, Text, explain
from sqlduel.selection import Selection
from sqlduel_orchestrator.api.refusals import InvalidError
from sqlduel_orchestrator.api.settings import ApiSettings
from sqlduel_orchestrator.store.jobs import Progress
from sqlduel_sandbox.protocol import Value

BATCH_JOBS = 1000

Integer = Annotated[int, Field(ge=-(2**53), le=2**53)]
"""One that survives any JSON library."""
_CHOICES = {"model", "strategy", "seed", "always_verify", "generate"}
_EXAMPLE: dict[str, Any] = {
    "question": "How many orders are there?",
    "schema": "CREATE TABLE orders (id INTEGER PRIMARY KEY, note TEXT)",
    "dialect": "sqlite",
    "candidates": ["SELECT COUNT(*) FROM orders", "SELECT COUNT(note) FROM orders"],
}


class Submission(Job):
    """A job, and the options that a caller may set. Those left out are the operator's, as all others are."""

    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [_EXAMPLE]}, defer_build=False)

    id: Name | Integer = Field(default_factory=str, description="Random if left out. The same job twice is one job.")
    database: Text | None = Field(default=None, repr=False, description="A name from `/catalog`.")
    model: Name | None = Field(default=None, description="A name from `/catalog`.")
    strategy: Strategy | None = None
    seed: Integer | None = None
    always_verify: bool | None = None
    generate: int | None = Field(default=None, ge=0, le=limits.CANDIDATES)

    @classmethod
    def read(cls, body: object) -> Self:
        try:
            return cls.model_validate(body)
        except ValidationError as error:
            raise InvalidError(explain(error)) from None

    def split(self, settings: ApiSettings) -> tuple[Job, Options]:
        if self.model is not None and self.model not in settings.models:
            raise InvalidError(f"model: must be one that the server allows: {', '.join(settings.models) or 'none'}")
        job = Job.model_validate(self.model_dump(exclude=_CHOICES, exclude_unset=True))
        return job, settings.options.model_copy(update=self.model_dump(include=_CHOICES, exclude_none=True))

    @model_validator(mode="before")
    @classmethod
    def _known_fields(cls, body: object) -> object:
        """Pydantic's own refusal would quote the key, which is input like any other."""
        known = [field.alias or name for name, field in cls.model_fields.items()]
        if isinstance(body, dict) and not set(body) <= set(known):
            raise ValueError(f"a job may have only these fields: {', '.join(known)}")
        return body

    @field_validator("id")
    @classmethod
    def _addressable(cls, id: str | int) -> str | int:
        if id in (".", ".."):
            raise ValueError("cannot be . or .., which HTTP clients drop from a path")
        return id


Unread = SkipValidation[Submission]
"""Described as a submission, but left for `Submission.read`, so that a bad one can fail alone."""


class Batch(BaseModel):
    jobs: list[Unread] = Field(min_length=1, max_length=BATCH_JOBS)


class Receipt(Value):
    code: int = Field(
        description="202 if the job is stored, or else the status that `POST /jobs` would refuse it with."
    )
    job: Progress | None = None
    detail: str | None = None


class Receipts(Value):
    receipts: list[Receipt] = Field(description="One for each job, in the order given.")


class Standing(Progress):
    """How far a job has got."""

    result: Selection | None = Field(description="Null until the job ends.")


class Listing(Value):
    jobs: list[Progress] = Field(description="Newest first.")
    next: int | None = Field(description="The `before` of the next page; null on the last.")


class Catalog(Value):
    databases: list[str]
    models: list[str]


class Health(Value):
    status: str = "ok"
