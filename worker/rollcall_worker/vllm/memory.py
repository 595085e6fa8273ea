"""The GPU memory that a vLLM needs, worked out from a model's config. Nothing here touches a GPU."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import floor
from typing import Any

GIB = 2**30
EPISODE_TOKENS = 4096 + 16384  # a long prompt, and what an episode may add by default

_OVERHEAD = 3 * GIB  # on each GPU: CUDA's context and graphs, and activations

# vLLM keeps room for an adapter on every expert, unless it gets a list of layers. It would skip a layer that
# is missing from the list without an error, so only these families, whose layers are known, get one.
_PLAIN_MIXTURES = ("glm4_moe", "gpt_oss", "mixtral", "qwen3_moe")
_PLAIN_LAYERS = ("qkv_proj", "o_proj", "gate_up_proj", "down_proj")


@dataclass(frozen=True, slots=True)
class Memory:
    """Of one GPU, in bytes."""

    free: int
    total: int


@dataclass(frozen=True, slots=True)
class Footprint:
    config: Mapping[str, Any]  # of the text model
    parameters: int
    bytes_per_value: int

    @property
    def adapted_layers(self) -> Sequence[str]:
        """Empty for all of them."""
        return _PLAIN_LAYERS if self.config.get("model_type") in _PLAIN_MIXTURES else ()

    def least_bytes(self, gpus: int, *, tokens: int, adapter_ranks: int) -> int:
        """On each GPU, with a cache of `tokens`. `adapter_ranks` is the sum over vLLM's adapter slots."""
        cache = tokens * self._cached_values(gpus)
        adapters = adapter_ranks * self._adapter_values()  # as if whole on each GPU: about half of it is
        return (self.parameters // gpus + cache + adapters) * self.bytes_per_value + _OVERHEAD

    def parallel_sizes(self, gpus: int) -> list[int]:
        """The numbers of GPUs over which the attention heads divide."""
        heads, shared = self._heads, self._key_value_heads
        sizes = range(1, gpus + 1)
        return [size for size in sizes if heads % size == 0 and (shared % size == 0 or size % shared == 0)]

    def _cached_values(self, gpus: int) -> int:
        """For one token, on each GPU. A sliding window counts as full attention."""
        recurrent = sum(
            kind in ("linear_attention", "mamba") for kind in self.config.get("layer_types") or ()
        )
        layers = self._number("num_hidden_layers") - recurrent
        if latent := self._number("kv_lora_rank"):
            return layers * (latent + self._number("qk_rope_head_dim"))
        return layers * 2 * max(1, self._key_value_heads // gpus) * self._head_size

    def _adapter_values(self) -> int:
        """For one rank: the inputs and outputs of every linear layer."""
        hidden = self._number("hidden_size")
        attention = 4 * hidden + 2 * (self._heads + self._key_value_heads) * self._head_size
        dense = 3 * (hidden + self._number("intermediate_size"))
        experts = self._number("num_experts", "num_local_experts", "n_routed_experts")
        expert = 3 * (hidden + self._number("moe_intermediate_size", "intermediate_size"))
        layer = attention + dense + (0 if self.adapted_layers else experts * expert)
        return self._number("num_hidden_layers") * layer

    @property
    def _heads(self) -> int:
        return self._number("num_attention_heads") or 1

    @property
    def _key_value_heads(self) -> int:
        return self._number("num_key_value_heads") or self._heads

    @property
    def _head_size(self) -> int:
        return self._number("head_dim") or self._number("hidden_size") // self._heads

    def _number(self, *names: str) -> int:
        """The first that the config has, or 0. Some give one for each layer."""
        value = next(filter(None, map(self.config.get, names)), 0)
        return int(max(value) if isinstance(value, list) else value)


def memory_share(gpus: Sequence[Memory], least: int, cache_share: float) -> float | None:
    """The `least` bytes, and `cache_share` of what is free beyond that. None if it does not fit."""
    if any(gpu.free < least for gpu in gpus):
        return None
    share = min((least + cache_share * (gpu.free - least)) / gpu.total for gpu in gpus)
    return floor(1000 * share) / 1000
