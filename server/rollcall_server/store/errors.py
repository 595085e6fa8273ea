"""What the store refuses. The API turns these into OpenAI's error body."""

from sqlalchemy.exc import OperationalError


class RequestError(Exception):
    """The caller's mistake. The message says what to do instead."""

    def __init__(self, message: str, *, param: str | None = None, code: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.param = param
        self.code = code


class NotFoundError(RequestError):
    """No such id, or it belongs to another project."""


class LeaseLostError(Exception):
    """The work was paused, cancelled, finished or given to another worker. Nothing was written: stop."""


def is_transient(error: BaseException) -> bool:
    """Whether the database or the storage is only away, so that the same call may work later."""
    return isinstance(error, OperationalError)
