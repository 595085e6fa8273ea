"""How many tokens a row may hold, from the memory that is free."""

import torch
from torch import Tensor

from rollcall_worker.modeling.model import LanguageModel
from rollcall_worker.training.packing import pack
from rollcall_worker.training.trajectory import Choice, Trajectory

# On a CPU, the holes that malloc leaves between activations can take as much memory as they do.
_SHARE_OF_FREE_MEMORY = {"cpu": 0.25, "cuda": 0.5}
_MAX_CPU_ACTIVATION_BYTES = 1.2e9  # longer rows are little faster there
_MAX_FLEX_ROW_TOKENS = 16384
_MAX_DENSE_ROW_TOKENS = 2048  # a dense mask costs the square of it
_PROBE_TOKENS = 16


class RowBudget:
    def __init__(self, model: LanguageModel, row_tokens: int | None = None) -> None:
        self._device = model.device
        self._row_tokens = row_tokens
        self._max_tokens = _MAX_FLEX_ROW_TOKENS if model.has_flex_attention else _MAX_DENSE_ROW_TOKENS
        self._bytes_per_token = _activation_bytes_per_token(model)

    def tokens_that_fit(self) -> int:
        """A longer row must recompute its activations in the backward pass."""
        available = _SHARE_OF_FREE_MEMORY[self._device.torch_device.type] * self._device.free_bytes()
        if not self._device.is_gpu:
            available = min(available, _MAX_CPU_ACTIVATION_BYTES)
        return int(available / self._bytes_per_token)

    def row_tokens(self, longest_trajectory: int) -> int:
        if self._row_tokens is not None:
            return self._row_tokens
        fit = self.tokens_that_fit()
        # In a row barely longer than one trajectory, repeating the prompt costs more than recomputing.
        budget = fit if fit >= 1.5 * longest_trajectory else 4 * fit
        return min(budget, max(self._max_tokens, 2 * longest_trajectory))


def _activation_bytes_per_token(model: LanguageModel) -> float:
    """Measured, because it depends on the architecture and on the adapter."""
    weights = {parameter.untyped_storage().data_ptr() for parameter in model.network.parameters()}
    kept: dict[int, int] = {}

    def note(tensor: Tensor) -> Tensor:
        storage = tensor.untyped_storage()
        if storage.data_ptr() not in weights:
            kept[storage.data_ptr()] = storage.nbytes()
        return tensor.detach()

    probe = Trajectory(tuple(range(_PROBE_TOKENS + 1)), (Choice(_PROBE_TOKENS, 0.0),), 0.0)
    (row,) = pack([probe], _PROBE_TOKENS, as_tree=model.tree_layout is not None)
    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        row.hidden_states(model)
    return sum(kept.values()) / _PROBE_TOKENS
