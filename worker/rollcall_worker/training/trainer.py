"""One optimiser step on the adapter being trained."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from rollcall_worker.modeling.lora import TRAINED
from rollcall_worker.modeling.model import LanguageModel
from rollcall_worker.training.budget import RowBudget
from rollcall_worker.training.logprobs import score
from rollcall_worker.training.loss import kl_terms, policy_gradient_terms
from rollcall_worker.training.packing import Row, pack
from rollcall_worker.training.trajectory import Trajectory

# Little momentum. Once the policy has dropped a mistake, no rollout shows it and no gradient
# objects, but momentum pushes on: it can unlearn the tool call that the mistake began with.
_ADAM_BETAS = (0.5, 0.99)
_MAX_GRADIENT_NORM = 1.0


@dataclass(frozen=True, slots=True, kw_only=True)
class UpdateReport:
    loss: float
    gradient_norm: float  # before clipping
    entropy: float
    reference_kl: float | None  # measured only under a KL term
    logprob_gap_mean: float  # between the sampler and the trainer, absolute, per token
    logprob_gap_max: float
    raw_tokens: int  # what one sequence for each episode would hold
    computed_tokens: int
    loss_tokens: int
    rows: int


class Trainer:
    def __init__(
        self,
        model: LanguageModel,
        *,
        learning_rate: float,
        temperature: float = 1.0,
        kl_coef: float = 0.0,
        reference: str | None = None,
        row_tokens: int | None = None,
    ) -> None:
        """`reference` names the frozen adapter that the KL term holds the policy to; None is the base."""
        self._model = model
        self._temperature = temperature
        self._kl_coef = kl_coef
        self._reference = reference
        self._parameters = model.adapters.trained_parameters()
        self._optimizer = torch.optim.AdamW(self._parameters, learning_rate, _ADAM_BETAS, weight_decay=0.0)
        self._budget = RowBudget(model, row_tokens)

    def update(self, trajectories: Sequence[Trajectory]) -> UpdateReport:
        """Raises FloatingPointError, with the weights untouched, if the gradient is not finite."""
        try:
            report = self.accumulate_gradients(trajectories)
            if not torch.nn.utils.clip_grad_norm_(self._parameters, _MAX_GRADIENT_NORM).isfinite():
                raise FloatingPointError("The gradient is not finite.")
            self._optimizer.step()
        finally:
            self._optimizer.zero_grad()
        return report

    def accumulate_gradients(self, trajectories: Sequence[Trajectory]) -> UpdateReport:
        """Takes at least one trajectory, each with at least one choice."""
        # One denominator for the whole step, so that the gradient does not depend on the packing.
        loss_tokens = sum(len(each.choices) for each in trajectories)
        row_tokens = self._budget.row_tokens(max(len(each.inputs) for each in trajectories))
        rows = list(pack(trajectories, row_tokens, as_tree=self._model.tree_layout is not None))
        # All of these come first: switching adapters between passes would disturb the gradients.
        references = [self._reference_logprobs(row) for row in rows]
        self._model.adapters.activate(TRAINED)
        measured = [self._backward(*each, loss_tokens) for each in zip(rows, references, strict=True)]

        loss, entropy, reference_kl, gap = torch.cat(measured, dim=1)
        gradients = [each.grad for each in self._parameters if each.grad is not None]
        return UpdateReport(
            loss=float(loss.mean()),
            gradient_norm=float(torch.nn.utils.get_total_norm(gradients)),
            entropy=float(entropy.mean()),
            reference_kl=float(reference_kl.mean()) if self._kl_coef else None,
            logprob_gap_mean=float(gap.mean()),
            logprob_gap_max=float(gap.max()),
            raw_tokens=sum(len(each.inputs) for each in trajectories),
            computed_tokens=sum(len(row) for row in rows),
            loss_tokens=loss_tokens,
            rows=len(rows),
        )

    def save_state(self, path: Path) -> None:
        torch.save(self._optimizer.state_dict(), path)

    def load_state(self, path: Path) -> None:
        self._optimizer.load_state_dict(torch.load(path, map_location="cpu", weights_only=True))

    @torch.no_grad()
    def _reference_logprobs(self, row: Row) -> Tensor | None:
        if not self._kl_coef:
            return None
        self._model.adapters.activate(self._reference)
        return score(self._model, row, self._temperature).logprobs

    def _backward(self, row: Row, reference: Tensor | None, loss_tokens: int) -> Tensor:
        """Returns the loss, entropy, KL and gap to the sampler of each choice: [4, choices]."""
        model = self._model
        choices = [(choice.logprob, each.advantage) for each in row.trajectories for choice in each.choices]
        sampler_logprobs, advantages = model.tensor(choices, torch.float32).unbind(1)
        with model.recomputing_activations(len(row) > self._budget.tokens_that_fit()):
            scores = score(model, row, self._temperature)
            logprobs = scores.logprobs
            kl = torch.zeros_like(logprobs) if reference is None else kl_terms(logprobs, reference)
            terms = policy_gradient_terms(logprobs, sampler_logprobs, advantages) + self._kl_coef * kl
            (terms.sum() / loss_tokens).backward()
        return torch.stack([terms, scores.entropies, kl, (logprobs - sampler_logprobs).abs()]).detach()
