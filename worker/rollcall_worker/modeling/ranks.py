"""The processes that train one model, one for each device, and how they stay in step when one fails.

Before any exchange of tensors, the ranks check in with each other on the CPU. A rank that has failed
answers the next check-in with its error, so nobody enters a collective that another will never join.
"""

import pickle
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

import torch.distributed as dist
from torch import Tensor

from rollcall_worker.modeling.device import is_out_of_memory

T = TypeVar("T")

_PATIENCE = timedelta(minutes=30)  # with a rank that is behind the others; after that it counts as hung
_FOR_EVER = timedelta(days=3650)


class RankLost(BaseException):
    """Another rank has died or hangs. Nothing can go on, so no `except Exception` may take this."""


@dataclass(frozen=True, slots=True)
class _Failure:
    depth: int  # of the `together` block that failed
    error: Exception


class _Abandoned(BaseException):
    def __init__(self, failure: _Failure) -> None:
        self.failure = failure


class Ranks:
    """With a size of one, this needs no process group."""

    def __init__(self, index: int = 0, size: int = 1, device_type: str = "cpu") -> None:
        self.index = index
        self.size = size
        self._device_type = device_type
        self._orders: Any = None
        self._depth = 0

    @classmethod
    def join(cls, meeting_file: Path, index: int, size: int, device_type: str) -> Self:
        store = dist.FileStore(str(meeting_file), size)  # type: ignore[attr-defined]
        dist.init_process_group("gloo", store=store, rank=index, world_size=size, timeout=_PATIENCE)
        ranks = cls(index, size, device_type)
        # Sampling can take hours. A wait on gloo sleeps, where one on NCCL would spin a GPU.
        ranks._orders = dist.new_group(backend="gloo", timeout=_FOR_EVER)
        return ranks

    @cached_property
    def tensor_group(self) -> Any:
        """Made on first use, once every rank has found its device."""
        self.check_in()
        return dist.new_group(backend="nccl" if self._device_type == "cuda" else "gloo", timeout=_PATIENCE)

    def pass_on(self, order: Any = None) -> Any:
        """Returns rank 0's order on every rank. The others wait for it without a limit."""
        orders = [order]
        if self.size > 1:
            with _reaching_the_others():
                dist.broadcast_object_list(orders, 0, self._orders)
        return orders[0]

    @contextmanager
    def together(self) -> Iterator[None]:
        """If the block raises on one rank, it raises on all. The methods below need one around them."""
        if self.size == 1:
            yield
            return
        self._depth += 1
        try:
            try:
                yield
            except Exception as error:
                self._report(error)
            self.check_in()
        except _Abandoned as abandoned:
            if abandoned.failure.depth < self._depth:
                raise
            raise abandoned.failure.error from abandoned.failure.error.__cause__
        finally:
            self._depth -= 1

    def gather(self, value: T) -> list[T]:
        """Every rank's value, on every rank."""
        values = self._exchange(value)
        _abandon_on_failure(values)
        return values

    def check_in(self) -> None:
        self.gather(None)

    def copy_from_first(self, tensors: Sequence[Tensor]) -> None:
        if self.size > 1:
            self.check_in()
            for tensor in tensors:
                dist.broadcast(tensor.detach(), 0, self.tensor_group)

    def add_up(self, tensors: Sequence[Tensor]) -> None:
        if self.size > 1:
            self.check_in()
            for tensor in tensors:
                dist.all_reduce(tensor, group=self.tensor_group)

    def _report(self, error: Exception) -> None:
        values = self._exchange(_Failure(self._depth, _for_other_ranks(error, self.index)))
        values[self.index] = _Failure(self._depth, error)
        _abandon_on_failure(values)

    def _exchange(self, value: Any) -> list[Any]:
        values = [value] * self.size
        if self.size > 1:
            with _reaching_the_others():
                dist.all_gather_object(values, value)
        return values


ALONE = Ranks()


def _abandon_on_failure(values: list[Any]) -> None:
    """All ranks pick the same failure: the outermost, and one that a retry cannot cure before one it can."""
    if failures := [value for value in values if isinstance(value, _Failure)]:
        raise _Abandoned(min(failures, key=lambda each: (each.depth, is_out_of_memory(each.error))))


def _for_other_ranks(error: Exception, rank: int) -> Exception:
    """A copy that survives pickling, with the traceback that pickling drops."""
    copy: Exception
    try:
        copy = MemoryError(str(error)) if is_out_of_memory(error) else pickle.loads(pickle.dumps(error))
    except Exception:
        copy = RuntimeError(repr(error))
    copy.add_note(f"On rank {rank}:\n{''.join(traceback.format_exception(error)).rstrip()}")
    return copy


@contextmanager
def _reaching_the_others() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise RankLost(f"Another rank has died or no longer answers: {error}") from None
