"""Each setting, once. All can be given as SQLDUEL_* in the environment."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from sqlduel.errors import BadRequestError
from sqlduel.job import Options, explain


class Settings(Options, BaseSettings):
    """The default options, and where the services are."""

    model_config = SettingsConfigDict(env_prefix="SQLDUEL_", env_ignore_empty=True, frozen=True)

    api_base: SecretStr | None = None
    api_key: SecretStr | None = None
    """Without it, litellm reads the provider's own variable, such as OPENAI_API_KEY."""
    scratch: SecretStr | None = None
    """The PostgreSQL database for witnesses; without it, a temporary server is started when one is needed."""
    databases: dict[str, SecretStr] = {}
    """Source databases by name."""
    sandbox: Literal["auto", "local", "docker"] = "auto"
    sandbox_image: str | None = None
    """For the `docker` launcher, if not the one that `sqlduel build-sandbox` makes."""
    cache: Path | None = None
    query_seconds: float = Field(default=30, gt=0)
    program_seconds: float = Field(default=10, gt=0)
    model_seconds: float = Field(default=120, gt=0)
    attempts: int = Field(default=6, ge=1)
    """How often a stage is tried while a service is down."""
    concurrency: int = Field(default=64, ge=1)

    @classmethod
    def load(cls, **given: Any) -> Self:
        """Read the environment, overridden by what is given and is not None."""
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            raise BadRequestError(f"bad setting: {explain(error)}") from None
        except SettingsError as error:
            raise BadRequestError(f"bad setting: {error}; lists and mappings are written as JSON") from None

    @property
    def options(self) -> Options:
        return Options(**{name: getattr(self, name) for name in Options.model_fields})
