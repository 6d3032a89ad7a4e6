"""The settings that only the queue needs."""

from typing import Self

from pydantic import Field, SecretStr

from sqlduel.settings import Settings


class QueueSettings(Settings):
    store: SecretStr | None = None
    """The PostgreSQL database that holds the jobs."""
    broker: SecretStr = SecretStr("redis://localhost:6379/0")
    max_waiting: int = Field(default=100_000, ge=1)
    """Submissions are refused beyond this many unfinished jobs."""
    stall_seconds: float = Field(default=30, gt=0)
    """How long a job may show no sign of life before the sweep resumes it."""

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """These settings, with the queue's own read from the environment."""
        return settings if isinstance(settings, cls) else cls.load(**dict(settings))
