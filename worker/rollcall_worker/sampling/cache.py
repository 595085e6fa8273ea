"""The keys and values of the prefix tree's nodes, and attention over them."""

from array import array
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from rollcall_worker.modeling.attention import Layer, Mask
from rollcall_worker.modeling.model import LanguageModel

# Neighbouring runs attend together, over the union of their ancestors. That reads a shared prefix
# once and launches fewer kernels, at the price of scores that the mask throws away.
_RUNS_PER_BLOCK = {"cpu": 8, "cuda": 64}
_SCORES_PER_BLOCK = {"cpu": 2**20, "cuda": 2**24}  # queries x keys; one run alone may need more


class SlotStore:
    """Named tensors with a row for each slot. They grow on demand, so a short chat takes little memory."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._tensors: dict[Hashable, Tensor] = {}
        self._size = 0

    def reserve(self, size: int) -> None:
        if size <= self._size:
            return
        self._size = min(self._capacity, max(2 * size, 1024))
        for name, old in self._tensors.items():
            self._tensors[name] = old.new_empty(self._size, *old.shape[1:])
            self._tensors[name][: len(old)] = old

    def write(self, name: Hashable, slots: Tensor, rows: Tensor) -> None:
        if name not in self._tensors:
            self._tensors[name] = rows.new_empty(self._size, *rows.shape[1:])
        self._tensors[name][slots] = rows

    def read(self, name: Hashable, slots: Tensor) -> Tensor:
        return self._tensors[name].index_select(0, slots)

    @property
    def bytes_per_slot(self) -> int:
        return sum(tensor[0].nbytes for tensor in self._tensors.values())


@dataclass(frozen=True, slots=True)
class Run:
    """New nodes that continue one sequence: the last `len(token_ids)` of its path."""

    path: "array[int]"  # slots from the root down
    token_ids: Sequence[int]


@dataclass(frozen=True, slots=True)
class _Block:
    queries: slice
    key_slots: Tensor
    mask: Mask


class CachedLayout:
    """One forward pass over new nodes: stores their keys and values, then attends to their ancestors."""

    def __init__(self, store: SlotStore, runs: Sequence[Run], device: torch.device) -> None:
        self._store = store
        runs = sorted(runs, key=lambda run: run.path)  # relatives side by side
        paths = [torch.frombuffer(run.path, dtype=torch.long).clone() for run in runs]
        positions = [torch.arange(len(run.path) - len(run.token_ids), len(run.path)) for run in runs]
        self.token_ids = torch.tensor([token for run in runs for token in run.token_ids], device=device)
        self.positions = torch.cat(positions).to(device)
        self.slots = torch.cat([path[new] for path, new in zip(paths, positions, strict=True)]).to(device)

        self._blocks: list[_Block] = []
        for block in _split_into_blocks(runs, device.type):
            self._add_block(paths[block], positions[block], device)

    def attend(self, layer: Layer, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        self._store.write((layer.index, "key"), self.slots, key[0].transpose(0, 1))
        self._store.write((layer.index, "value"), self.slots, value[0].transpose(0, 1))
        outputs = []
        for block in self._blocks:
            keys = self._store.read((layer.index, "key"), block.key_slots).transpose(0, 1)
            values = self._store.read((layer.index, "value"), block.key_slots).transpose(0, 1)
            outputs.append(block.mask.attend(layer, query[:, :, block.queries], keys[None], values[None]))
        return torch.cat(outputs, dim=2)

    def _add_block(self, paths: list[Tensor], positions: list[Tensor], device: torch.device) -> None:
        key_slots, columns = torch.cat(paths).unique(return_inverse=True)
        key_positions = torch.empty_like(key_slots)
        key_positions[columns] = torch.cat([torch.arange(len(path)) for path in paths])
        on_path = torch.zeros(len(paths), len(key_slots), dtype=torch.bool)
        on_path[torch.repeat_interleave(torch.tensor([len(path) for path in paths])), columns] = True

        start = self._blocks[-1].queries.stop if self._blocks else 0
        run_of_query = torch.repeat_interleave(torch.tensor([len(new) for new in positions])).to(device)
        queries = slice(start, start + len(run_of_query))
        query_positions, key_positions = self.positions[queries], key_positions.to(device)
        visible = on_path.to(device)[run_of_query] & (key_positions <= query_positions[:, None])
        self._blocks.append(
            _Block(queries, key_slots.to(device), Mask(visible, query_positions, key_positions))
        )


def _split_into_blocks(runs: Sequence[Run], device_type: str) -> Iterator[slice]:
    first = queries = keys = 0
    for index, run in enumerate(runs):
        queries, keys = queries + len(run.token_ids), keys + len(run.path)
        is_full = (
            index - first == _RUNS_PER_BLOCK[device_type] or queries * keys > _SCORES_PER_BLOCK[device_type]
        )
        if is_full and index > first:
            yield slice(first, index)
            first, queries, keys = index, len(run.token_ids), len(run.path)
    yield slice(first, len(runs))


@torch.no_grad()
def bytes_per_cached_token(model: LanguageModel) -> int:
    """Measured, because heads and their sizes can differ from layer to layer."""
    store = SlotStore(capacity=1)
    store.reserve(1)
    layout = CachedLayout(store, [Run(array("q", [0]), [0])], model.device.torch_device)
    return model.hidden_on_tree(layout.token_ids, layout.positions, layout).nbytes + store.bytes_per_slot
