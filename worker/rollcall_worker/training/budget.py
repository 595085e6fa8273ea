"""How many tokens a row may hold, from the memory that is free and from what has failed."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from rollcall_worker.modeling.model import LanguageModel
from rollcall_worker.training.packing import Row, filler_row

# On a CPU, the holes that malloc leaves between activations can take as much memory as they do.
_SHARE_OF_FREE_MEMORY = {"cpu": 0.25, "cuda": 0.5}
_MAX_CPU_ACTIVATION_BYTES = 1.2e9  # longer rows are little faster there
_MAX_FLEX_ROW_TOKENS = 16384
_MAX_DENSE_ROW_TOKENS = 2048  # a dense mask costs the square of it


@dataclass(frozen=True, slots=True)
class Limits:
    row_tokens: int
    stored_tokens: int  # a longer row recomputes its activations in the backward pass


class RowBudget:
    def __init__(
        self,
        model: LanguageModel,
        row_tokens: int | None = None,
        *,
        deterministic: bool = False,
        crashes: int = 0,
    ) -> None:
        """On a CPU the kernel kills what takes too much memory, so each crash halves the budget."""
        self._device = model.device
        self._ranks = model.ranks
        self._row_tokens = row_tokens
        self._is_deterministic = deterministic
        self._halvings = 0 if deterministic else crashes
        self._always_recomputes = self._halvings > 1
        self._ceiling = sys.maxsize
        self._max_tokens = _MAX_FLEX_ROW_TOKENS if model.has_flex_attention else _MAX_DENSE_ROW_TOKENS
        self._bytes_per_token = _activation_bytes_per_token(model)

    def limits(self, longest_trajectory: int) -> Limits:
        """The same on every rank."""
        fit = min(self._ranks.gather(self.tokens_that_fit()))
        # In a row barely longer than one trajectory, repeating the prompt costs more than recomputing.
        affordable = fit if fit >= 1.5 * longest_trajectory else 4 * fit
        row_tokens = self._row_tokens or min(affordable, max(self._max_tokens, 2 * longest_trajectory))
        return Limits(
            row_tokens=max(1, min(row_tokens >> self._halvings, self._ceiling)),
            stored_tokens=0 if self._always_recomputes else fit >> self._halvings,
        )

    def lower(self, rows: Sequence[Row]) -> int | None:
        """For good, after these rows ran out of memory. Returns the new budget, or None if none can help."""
        divisible = [row for row in rows if len(row) > max(len(each.inputs) for each in row.trajectories)]
        if self._always_recomputes and not divisible:
            return None
        self._always_recomputes = True
        self._ceiling = max(1, min(self._ceiling, max(map(len, divisible or rows))) // 2)
        return self._ceiling

    def tokens_that_fit(self) -> int:
        if self._is_deterministic:
            return int(_MAX_CPU_ACTIVATION_BYTES / self._bytes_per_token)
        available = _SHARE_OF_FREE_MEMORY[self._device.torch_device.type] * self._device.free_bytes()
        if not self._device.is_gpu:
            available = min(available / self._ranks.size, _MAX_CPU_ACTIVATION_BYTES)
        return int(available / self._bytes_per_token)


def _activation_bytes_per_token(model: LanguageModel) -> float:
    """Measured, because it depends on the architecture and on the adapter."""
    kept: dict[int, int] = {}

    def note(tensor: Tensor) -> Tensor:
        # Not by address: a sharded layer's weights get a new one in each pass.
        if not isinstance(tensor if tensor._base is None else tensor._base, torch.nn.Parameter):
            kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor.detach()

    row = filler_row(as_tree=model.tree_layout is not None)
    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        row.hidden_states(model)
    return sum(kept.values()) / len(row)
