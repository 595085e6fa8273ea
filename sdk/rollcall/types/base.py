"""What all wire objects have in common."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

JsonObject = dict[str, Any]


class Request(BaseModel):
    """Sent by a client. An unknown key is refused, so that a misspelt option is never ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, protected_namespaces=())

    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if value is not None}
        return data


class Reply(BaseModel):
    """Sent by the server. Unknown keys are kept, so that an older SDK reads a newer server."""

    model_config = ConfigDict(extra="allow", protected_namespaces=())
