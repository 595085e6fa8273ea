"""Compares a server with the trainer's model, with and without an adapter.

A name says nothing of the weights behind it, and vLLM drops an adapter's unknown layers without an error.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from rollcall_worker.modeling.lora import TRAINED
from rollcall_worker.modeling.model import LanguageModel
from rollcall_worker.sampling.protocol import Adapter, Token
from rollcall_worker.training.packing import pack
from rollcall_worker.training.trajectory import Choice, Trajectory
from rollcall_worker.vllm.checks import first_token
from rollcall_worker.vllm.client import Server, misconfigured

PROBE_TOKENS = 48

_TEXT = (
    "The ferry leaves Brest at nine, when the tide is high enough. If you miss it, take the bus along the "
    "coast, and ask the driver where to change. Tickets cost 12 euros, and children travel for free."
)
_LIKELIEST = 5
_ROUNDING = 0.25  # the mean gap in log-probability that is put down to kernels and to bfloat16
_CLEAR_EFFECT = 0.5
_STRENGTHS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3)  # tried in turn: too strong, and rounding is magnified
_BLIND_STRENGTH = 0.1
_BLIND_EFFECT = 0.1


@dataclass(slots=True)
class Probe:
    prompts: Sequence[Sequence[int]]
    # The trainer's log-probabilities after each prompt. A sharded model cannot give them.
    of_base: Tensor | None = None
    of_adapter: Tensor | None = None

    @classmethod
    def for_tokenizer(cls, tokenizer: Any) -> "Probe":
        token_ids = tokenizer.encode(_TEXT)[: PROBE_TOKENS - 1]
        return cls([token_ids[:end] for end in range(len(token_ids), 0, -6)])

    def shake(self, folder: Path, model: LanguageModel | None) -> None:
        """A new adapter changes nothing, so this gives the one in `folder` weights that do."""
        if model is None:
            _randomise(folder, _BLIND_STRENGTH)
            return
        self.of_base = self._logprobs(model, None)
        likeliest = self.of_base.topk(_LIKELIEST).indices
        for strength in _STRENGTHS:
            _randomise(folder, strength)
            name = model.adapters.load_frozen(folder)
            self.of_adapter = self._logprobs(model, name)
            model.adapters.unload(name)
            if (self.of_adapter - self.of_base).gather(1, likeliest).abs().mean() > _CLEAR_EFFECT:
                break
        model.adapters.activate(TRAINED)

    async def check(self, server: Server, base_name: str, shaken: Adapter) -> None:
        assert shaken.path
        await server.load_adapter(shaken.name, shaken.path)
        plain, adapted = await self._ask(server, base_name), await self._ask(server, shaken.name)
        if self.of_base is None or self.of_adapter is None:
            moves = (a.alternatives[0][1] - b.alternatives[0][1] for a, b in zip(plain, adapted, strict=True))
            is_applied = fmean(map(abs, moves)) > _BLIND_EFFECT
        else:
            if not (rounding := _gap(plain, self.of_base)) < _ROUNDING:
                raise misconfigured(
                    f"{server} has other weights than this job's base model: their log-probabilities differ "
                    f"by {rounding:.2f}. Start it on the same model and --revision, without --quantization."
                )
            is_applied = _gap(adapted, self.of_adapter) < 2 * rounding + 0.2 * _gap(adapted, self.of_base)
        if not is_applied:
            raise misconfigured(
                f"{server} loads this model's adapters, but ignores some or all of their layers. Start it "
                "without --lora-target-modules, upgrade it, or set ROLLCALL_SAMPLER=local."
            )

    async def _ask(self, server: Server, model: str) -> list[Token]:
        return await asyncio.gather(*(first_token(server, model, each, _LIKELIEST) for each in self.prompts))

    @torch.no_grad()
    def _logprobs(self, model: LanguageModel, adapter: str | None) -> Tensor:
        model.adapters.activate(adapter)
        longest = self.prompts[0]  # the others are its prefixes
        trajectory = Trajectory((*longest, 0), (Choice(len(longest), 0.0),), advantage=0.0)
        (row,) = pack([trajectory], len(longest), as_tree=model.tree_layout is not None)
        hidden = row.hidden_states(model)[[len(prompt) - 1 for prompt in self.prompts]]
        return model.head(hidden).log_softmax(-1).cpu()


def _gap(tokens: Sequence[Token], expected: Tensor) -> float:
    rows = zip(tokens, expected, strict=True)
    return fmean(abs(logprob - float(row[id_])) for token, row in rows for id_, logprob in token.alternatives)


def _randomise(folder: Path, strength: float) -> None:
    path, generator = folder / "adapter_model.safetensors", torch.Generator().manual_seed(0)
    weights = load_file(path)
    for name, matrix in weights.items():
        if "lora_B" in name:  # the rank's root makes up for alpha / rank
            noise = torch.randn(matrix.shape, generator=generator) * strength * matrix.shape[1] ** 0.5
            weights[name] = noise.to(matrix.dtype)
    save_file(weights, shaken := path.with_suffix(".shaken"))  # the old file is still mapped
    shaken.replace(path)
