"""A request in progress, and the choice of its next token."""

import random
from collections import Counter

import torch
from torch import Tensor

from rollcall_worker.modeling.head import apply_masks
from rollcall_worker.sampling.protocol import Constraint, SampleRequest, Token


class Generation:
    def __init__(self, request: SampleRequest, constraint: Constraint | None) -> None:
        self.request = request
        self.token_ids = list(request.prompt)
        self.finished = False
        self._constraint = constraint
        self._counts: Counter[int] = Counter()
        # A generator of its own keeps a request's draws independent of what it is batched with.
        self._random = random.Random(str(request.seed))

    def choose(self, logits: Tensor) -> Token:
        """Samples the next token from this sequence's logits, [vocabulary], and appends it."""
        request = self.request
        mask = self._constraint.mask() if self._constraint else None
        logits = apply_masks(self._adjust(logits)[None], [mask])[0]
        # Subtracting the maximum first keeps a tiny temperature from overflowing.
        logprobs = ((logits - logits.max()) / max(request.temperature or 1.0, 1e-6)).log_softmax(-1)
        token_id = int(logprobs.argmax()) if request.temperature == 0 else self._draw(logprobs.exp())

        self.token_ids.append(token_id)
        self._counts[token_id] += 1
        if token_id in request.stop_ids or self._counts.total() >= request.max_tokens:
            self.finished = True
        elif self._constraint:
            self._constraint.advance(token_id)
        forced = mask is not None and int.from_bytes(mask).bit_count() == 1
        logprob = float(logprobs[token_id])
        return Token(token_id, logprob, _likeliest(logprobs, request.top_logprobs), mask, forced)

    def _adjust(self, logits: Tensor) -> Tensor:
        request = self.request
        changes = dict(request.logit_bias)
        if request.frequency_penalty or request.presence_penalty:
            for token_id, times in self._counts.items():
                penalty = request.presence_penalty + times * request.frequency_penalty
                changes[token_id] = changes.get(token_id, 0.0) - penalty
        if not changes:
            return logits
        token_ids = torch.tensor(list(changes), device=logits.device)
        return logits.index_add(0, token_ids, logits.new_tensor(list(changes.values())))

    def _draw(self, probabilities: Tensor) -> int:
        if self.request.top_p >= 1:
            return _pick(probabilities.cumsum(0, dtype=torch.float64), self._random.random())
        ranked, token_ids = probabilities.sort(descending=True)
        cumulative = ranked.cumsum(0, dtype=torch.float64)
        nucleus = int(torch.searchsorted(cumulative, self.request.top_p)) + 1
        return int(token_ids[_pick(cumulative[:nucleus], self._random.random())])


def _pick(cumulative: Tensor, uniform: float) -> int:
    if not cumulative[-1] > 0:
        raise FloatingPointError("The model's logits are not finite.")
    return int(torch.searchsorted(cumulative, uniform * cumulative[-1], right=True))


def _likeliest(logprobs: Tensor, count: int) -> tuple[tuple[int, float], ...]:
    if count == 0:
        return ()
    values, token_ids = logprobs.topk(count)
    pairs = zip(token_ids.tolist(), values.tolist(), strict=True)
    return tuple(pair for pair in pairs if pair[1] > -torch.inf)
