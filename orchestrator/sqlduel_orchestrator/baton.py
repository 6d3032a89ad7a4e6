"""The one message that the tasks of a chain hand on."""

from typing import Any, Literal

from pydantic import Field

from sqlduel.job import Text
from sqlduel_sandbox.protocol import Value

Trouble = Literal["unavailable", "refused"]


class Baton(Value):
    """Flower and the logs show its repr, which names the job and no more."""

    job: Text
    ticket: int = Field(ge=0, lt=2**63)
    """Good for saving one stage, once."""
    parcel: str = Field(default="", repr=False)
    """The order for the sandbox, or its reply. Every other stage finds its input in the store."""
    trouble: Trouble | None = Field(default=None, repr=False)
    reason: Text = Field(default="", repr=False, max_length=1000)
    """Why the sandbox has no reply."""
    seconds: float = Field(default=0, repr=False, ge=0, le=1e6)
    """How long the sandbox took."""

    def unanswered(self, reason: str, *, final: bool = False) -> "Baton":
        """For `collect`, in place of the sandbox's reply."""
        trouble: Trouble = "refused" if final else "unavailable"
        return Baton(job=self.job, ticket=self.ticket, trouble=trouble, reason=reason[:1000])

    def __json__(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)
