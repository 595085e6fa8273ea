"""Every setting, read from `ROLLCALL_*` environment variables."""

import os
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

_PREFIX = "ROLLCALL_"

# Refused rather than ignored: whoever sets one of these relies on it.
_UNSUPPORTED = {
    "REDIS_URL": "workers find their jobs by polling the database",
    "STORAGE_URL": "files and checkpoints are kept in ROLLCALL_DATA_DIR",
    "VLLM_URL": "models are sampled and served by the built-in sampler",
    "ALLOW_PYTHON_GRADERS": "there are no Python graders; use an endpoint grader",
    "TRUST_REMOTE_CODE": "code that comes with a model is never run",
}


def _split_at_commas(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value


_Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=_PREFIX, env_ignore_empty=True, allow_inf_nan=False, protected_namespaces=()
    )

    api_key: SecretStr | None = None
    data_dir: _Folder = Path("rollcall-data")
    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    database_url: str | None = None
    model_dirs: Annotated[list[_Folder], NoDecode, BeforeValidator(_split_at_commas)] = []
    outbound_allow: Annotated[list[str], NoDecode, BeforeValidator(_split_at_commas)] = []
    max_upload_bytes: PositiveInt = 512 * 2**20

    device: str = Field(default="auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    row_tokens: PositiveInt | None = None
    max_concurrent_episodes: PositiveInt = 256
    model_idle_seconds: PositiveFloat = 900

    lease_seconds: PositiveFloat = 30
    poll_seconds: PositiveFloat = 0.25
    sweep_seconds: PositiveFloat = 60
    outage_grace_seconds: NonNegativeFloat = 300
    call_timeout_seconds: PositiveFloat = 600
    retry_backoff_seconds: NonNegativeFloat = 1

    @field_validator("database_url")
    @classmethod
    def _is_a_sqlite_file(cls, url: str | None) -> str | None:
        if url and (not url.startswith("sqlite:///") or url.removeprefix("sqlite:///") in ("", ":memory:")):
            raise ValueError("only a SQLite file is supported, such as sqlite:////srv/rollcall.db")
        return url

    @model_validator(mode="after")
    def _refuse_unsupported(self) -> Self:
        for name, reason in _UNSUPPORTED.items():
            if os.environ.get(_PREFIX + name):
                raise ValueError(f"{_PREFIX}{name} is not supported: {reason}. Unset it.")
        return self

    def child_environment(self) -> dict[str, str]:
        """This process's environment, from which a child reads these same settings, less the API key."""
        environment = dict(os.environ)
        for name, value in self.model_dump(mode="json").items():
            variable = _PREFIX + name.upper()
            if value is None or name == "api_key":
                environment.pop(variable, None)
            else:
                environment[variable] = ",".join(value) if isinstance(value, list) else str(value)
        return environment


def load_settings(**flags: Any) -> Settings:
    """For a program's start: flags that were given beat the environment, and a bad value exits."""
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        lines = []
        for fault in error.errors():
            variable = f"{_PREFIX}{fault['loc'][0]}: ".upper() if fault["loc"] else ""
            lines.append(variable + fault["msg"].removeprefix("Value error, "))
        raise SystemExit("\n".join(lines)) from None
