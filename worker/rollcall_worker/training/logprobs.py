"""The policy's log-probability of each choice in a row, without ever holding all the logits."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from rollcall_worker.modeling.head import Head, apply_masks
from rollcall_worker.modeling.model import LanguageModel
from rollcall_worker.training.packing import Row

LOGITS_PER_CHUNK = {"cpu": 2**23, "cuda": 2**27}


@dataclass(frozen=True, slots=True)
class Scores:
    """One value for each choice, in the order of the row's trajectories."""

    logprobs: Tensor
    entropies: Tensor


def score(model: LanguageModel, row: Row, temperature: float) -> Scores:
    # Choices made at one node under one mask are drawn from one distribution, which is computed once.
    distributions: dict[tuple[int, bytes | None], int] = {}
    sources, targets = [], []
    for trajectory, path in zip(row.trajectories, row.paths, strict=True):
        for choice in trajectory.choices:
            key = (path[choice.position - 1], choice.mask)
            sources.append(distributions.setdefault(key, len(distributions)))
            targets.append(trajectory.token_ids[choice.position])
    hidden = row.hidden_states(model)[model.tensor([node for node, _ in distributions])]
    masks = [mask for _, mask in distributions]
    source, target = model.tensor(sources), model.tensor(targets)

    logprobs = hidden.new_zeros(len(sources), dtype=torch.float32)
    entropies = torch.zeros_like(logprobs)
    size = max(1, LOGITS_PER_CHUNK[hidden.device.type] // model.vocab_size)
    for start in range(0, len(hidden), size):
        chunk = slice(start, start + size)
        inside = (source >= start) & (source < start + size)
        # The checkpoint drops the chunk's logits and makes them again in the backward pass.
        logprobs[inside], entropies[inside] = checkpoint(
            _score_chunk,
            model.head,
            hidden[chunk],
            masks[chunk],
            temperature,
            source[inside] - start,
            target[inside],
            use_reentrant=False,
        )
    return Scores(logprobs, entropies)


def _score_chunk(
    head: Head, hidden: Tensor, masks: Sequence[bytes | None], temperature: float, rows: Tensor, ids: Tensor
) -> tuple[Tensor, Tensor]:
    logprobs = (apply_masks(head(hidden), masks) / temperature).log_softmax(-1)
    chosen = logprobs[rows, ids]
    with torch.no_grad():
        entropies = torch.special.entr(logprobs.exp()).sum(-1)
    return chosen, entropies[rows]
