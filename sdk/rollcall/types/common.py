"""Errors, pages and other shapes that all resources share."""

from typing import Annotated, Generic, Literal, TypeVar

from pydantic import Field

from rollcall.types.base import Reply

Metadata = Annotated[
    dict[Annotated[str, Field(max_length=64)], Annotated[str, Field(max_length=512)]], Field(max_length=16)
]


class FieldError(ValueError):
    """Raised by a check across several fields, to name the one at fault."""

    def __init__(self, param: str, message: str) -> None:
        super().__init__(message)
        self.param = param


class ErrorDetail(Reply):
    message: str
    type: str
    param: str | None
    code: str | None


class ErrorReply(Reply):
    error: ErrorDetail


class Resource(Reply):
    id: str


ResourceT = TypeVar("ResourceT", bound=Resource)


class Page(Reply, Generic[ResourceT]):
    object: Literal["list"] = "list"
    data: list[ResourceT]
    first_id: str | None
    last_id: str | None
    has_more: bool


class Deleted(Resource):
    object: Literal["file", "model"]
    deleted: Literal[True] = True
