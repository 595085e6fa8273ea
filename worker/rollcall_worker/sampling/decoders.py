"""Two ways to get the next logits for many sequences: on the prefix tree, or as a padded batch."""

from collections.abc import Sequence
from typing import Any, Protocol

import torch
from torch import Tensor

from rollcall_worker.modeling.model import LanguageModel
from rollcall_worker.sampling.cache import CachedLayout, Run, SlotStore
from rollcall_worker.sampling.generation import Generation
from rollcall_worker.sampling.prefix_tree import Cursor, PrefixTree

_TOKENS_PER_PASS = {"cpu": 512, "cuda": 2048}
_PADDED_BATCH_SIZE = {"cpu": 16, "cuda": 64}
_PADDED_PROMPT_TOKENS = {"cpu": 8192, "cuda": 32768}  # a batch's prompts go through the model in one pass


class Decoder(Protocol):
    computed_tokens: int

    def advance(self, generations: Sequence[Generation]) -> dict[Generation, Tensor]:
        """One forward pass, for generations of the active adapter, oldest first.

        Returns the next logits of those that are ready for them. The others go on in a later pass.
        """

    def release(self, generation: Generation) -> None: ...


class TreeDecoder:
    """Computes each distinct prefix once, whichever attempt, turn or task reaches it first."""

    def __init__(self, model: LanguageModel, capacity: int, halvings: int = 0) -> None:
        self.computed_tokens = 0
        self._tokens_per_pass = max(1, _TOKENS_PER_PASS[model.device.torch_device.type] >> halvings)
        self._model = model
        self._tree = PrefixTree(capacity)
        self._store = SlotStore(capacity)
        self._cursors: dict[Generation, Cursor] = {}

    def advance(self, generations: Sequence[Generation]) -> dict[Generation, Tensor]:
        runs: list[Run] = []
        last_slots: dict[Generation, int] = {}
        scheduled: set[Generation] = set()
        budget = self._tokens_per_pass
        for generation in generations:
            scheduled.add(generation)
            cursor = self._cursor(generation)
            if new := self._extend(cursor, generation.token_ids, budget, scheduled):
                runs.append(Run(cursor.slots, new))
                budget -= len(new)
            if len(cursor.slots) == len(generation.token_ids):
                last_slots[generation] = cursor.node.slot
            if budget == 0 or not self._tree.has_room:
                break
        if runs:
            self._compute(runs)
        return self._logits(last_slots) if last_slots else {}

    def release(self, generation: Generation) -> None:
        if cursor := self._cursors.pop(generation, None):
            self._tree.rewind(cursor)

    def _cursor(self, generation: Generation) -> Cursor:
        if generation not in self._cursors:
            adapter = generation.request.adapter
            self._cursors[generation] = self._tree.open(adapter.name if adapter else None)
        return self._cursors[generation]

    def _extend(self, cursor: Cursor, token_ids: list[int], limit: int, keep: set[Generation]) -> list[int]:
        """Walks the cursor toward the end of `token_ids`, and returns the tokens that need computing."""
        new: list[int] = []
        for token_id in token_ids[len(cursor.slots) :]:
            if self._tree.follow(cursor, token_id):
                continue
            if len(new) == limit or not self._make_room(keep):
                break
            self._tree.grow(cursor, token_id)
            new.append(token_id)
        return new

    def _make_room(self, keep: set[Generation]) -> bool:
        """In a full cache the youngest sequences give way, and are computed again later."""
        while not self._tree.has_room:
            youngest = next((other for other in reversed(self._cursors) if other not in keep), None)
            if youngest is None:
                return False
            self.release(youngest)
        return True

    def _compute(self, runs: list[Run]) -> None:
        self._store.reserve(self._tree.slots_used)
        layout = CachedLayout(self._store, runs, self._model.device.torch_device)
        hidden = self._model.hidden_on_tree(layout.token_ids, layout.positions, layout)
        # With its hidden state kept, a node that is reached again needs the head alone.
        self._store.write("hidden", layout.slots, hidden)
        self.computed_tokens += len(hidden)

    def _logits(self, last_slots: dict[Generation, int]) -> dict[Generation, Tensor]:
        distinct = list(set(last_slots.values()))
        logits = self._model.head(self._store.read("hidden", self._model.tensor(distinct)))
        by_slot = dict(zip(distinct, logits, strict=True))
        return {generation: by_slot[slot] for generation, slot in last_slots.items()}


class PaddedDecoder:
    """A left-padded batch on the model's own cache, for models with recurrent state. Shares nothing."""

    def __init__(self, model: LanguageModel, halvings: int = 0) -> None:
        self.computed_tokens = 0
        self._halvings = halvings
        self._model = model
        self._batch: list[Generation] = []
        self._attention_mask = torch.empty(0)
        self._cache: Any = None

    def advance(self, generations: Sequence[Generation]) -> dict[Generation, Tensor]:
        running, admitted = set(self._batch).intersection(generations), self._admit(generations)
        # Nothing can join a recurrent cache, so the batch is rebuilt only once that doubles it.
        if len(admitted) >= 2 * len(running):
            self._batch, running = admitted, set(admitted)
            token_ids = self._start()
        else:
            token_ids = self._continue()
        positions = (self._attention_mask.cumsum(1) - 1).clamp(min=0)[:, -token_ids.shape[1] :]
        output = self._model.forward_padded(
            token_ids, self._attention_mask, position_ids=positions, cache=self._cache, use_cache=True
        )
        self._cache = output.cache
        self.computed_tokens += token_ids.numel()
        logits = self._model.head(output.last_hidden_state[:, -1])
        return {each: row for each, row in zip(self._batch, logits, strict=True) if each in running}

    def release(self, generation: Generation) -> None:
        if all(each.finished for each in self._batch):
            self._batch, self._cache = [], None

    def _admit(self, generations: Sequence[Generation]) -> list[Generation]:
        device_type = self._model.device.torch_device.type
        batch = list(generations[: max(1, _PADDED_BATCH_SIZE[device_type] >> self._halvings)])
        budget = _PADDED_PROMPT_TOKENS[device_type] >> self._halvings
        while len(batch) > 1 and len(batch) * max(len(each.token_ids) for each in batch) > budget:
            batch.pop()
        return batch

    def _start(self) -> Tensor:
        width = max(len(each.token_ids) for each in self._batch)
        padding = [[0] * (width - len(each.token_ids)) for each in self._batch]
        self._cache = None
        self._attention_mask = self._model.tensor([pad + [1] * (width - len(pad)) for pad in padding])
        return self._model.tensor(
            [pad + each.token_ids for pad, each in zip(padding, self._batch, strict=True)]
        )

    def _continue(self) -> Tensor:
        self._attention_mask = torch.nn.functional.pad(self._attention_mask, (0, 1), value=1)
        return self._model.tensor([each.token_ids[-1:] for each in self._batch])
