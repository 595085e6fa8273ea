"""Errors, pages and other shapes that all resources share."""

from typing import Annotated, Generic, Literal, Self, TypeVar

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

    @classmethod
    def of(cls, data: list[ResourceT], *, has_more: bool) -> Self:
        first_id, last_id = (data[0].id, data[-1].id) if data else (None, None)
        return cls(data=data, first_id=first_id, last_id=last_id, has_more=has_more)


class Deleted(Resource):
    object: Literal["file", "model"]
    deleted: Literal[True] = True
