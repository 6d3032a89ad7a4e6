"""The settings that only the HTTP API needs."""

from pydantic import Field, SecretStr

from sqlduel_orchestrator.settings import QueueSettings


class ApiSettings(QueueSettings):
    api_token: SecretStr | None = None
    allowed_models: tuple[str, ...] = ()
    """What a caller may name besides `model`."""
    max_waiters: int = Field(default=500, ge=1)
    """How many requests may wait for a result at once. Each holds a thread and a socket."""

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [self.model, *self.allowed_models])))
