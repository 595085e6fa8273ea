"""Attention over a prefix tree, plugged into transformers' attention interface.

A forward pass takes a flat list of tree nodes. Its `Layout` says which nodes each one may see.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn.attention.flex_attention import AuxRequest, BlockMask, create_block_mask, flex_attention
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

TREE_ATTENTION = "rollcall_tree"


@dataclass(frozen=True, slots=True)
class Layer:
    """What varies between attention layers and architectures."""

    index: int
    scale: float
    window: int | None  # in positions, never in packed offsets
    softcap: float | None
    sinks: Tensor | None  # a logit per head that takes probability and gives no value


class Layout(Protocol):
    def attend(self, layer: Layer, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """Takes and returns [1, heads, nodes, head size]."""


class Mask:
    """Which keys each query sees. Built once for a forward pass and shared by its layers."""

    def __init__(self, visible: Tensor, query_positions: Tensor, key_positions: Tensor) -> None:
        self._visible = visible
        self._query_positions = query_positions
        self._key_positions = key_positions
        self._biases: dict[tuple[int | None, int], Tensor] = {}

    def attend(self, layer: Layer, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        _, heads, queries, _ = query.shape
        key_heads = key.shape[1]
        # Heads that share a key head become more queries of it, so keys are never repeated.
        query = query.reshape(1, key_heads, -1, query.shape[-1])
        bias = self._bias(layer.window, heads // key_heads, query.dtype)
        if layer.softcap is None and layer.sinks is None:
            output = scaled_dot_product_attention(query, key, value, attn_mask=bias, scale=layer.scale)
            return output.reshape(1, heads, queries, -1)

        scores = (query @ key.mT).float() * layer.scale
        if layer.softcap is not None:
            scores = torch.tanh(scores / layer.softcap) * layer.softcap
        scores = scores + bias
        output = (scores.softmax(-1).to(value.dtype) @ value).reshape(1, heads, queries, -1)
        if layer.sinks is not None:
            output = _drain(output, scores.logsumexp(-1).reshape(1, heads, queries), layer.sinks)
        return output

    def _bias(self, window: int | None, repeats: int, dtype: torch.dtype) -> Tensor:
        if (window, repeats) not in self._biases:
            visible = self._visible
            if window is not None:
                visible = visible & (self._key_positions > self._query_positions[:, None] - window)
            bias = torch.zeros_like(visible, dtype=dtype).masked_fill_(~visible, -torch.inf)
            self._biases[window, repeats] = bias.repeat(repeats, 1)
        return self._biases[window, repeats]


def dense_tree_layout(positions: Tensor, subtree_ends: Tensor) -> Layout:
    """Nodes are in depth-first order, so a node is seen from itself up to the end of its subtree."""
    nodes = torch.arange(len(positions), device=positions.device)
    return Mask((nodes <= nodes[:, None]) & (nodes[:, None] < subtree_ends), positions, positions)


class FlexTreeLayout:
    """The same tree for FlexAttention, which skips the blocks that no query sees."""

    def __init__(self, positions: Tensor, subtree_ends: Tensor) -> None:
        self._positions = positions
        self._subtree_ends = subtree_ends
        self._block_masks: dict[int | None, BlockMask] = {}

    def attend(self, layer: Layer, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        softcap = layer.softcap
        kernel = _compiled_flex_attention() if query.is_cuda else flex_attention
        output: Tensor
        output, extra = kernel(
            query,
            key,
            value,
            score_mod=None if softcap is None else lambda score, *_: torch.tanh(score / softcap) * softcap,
            block_mask=self._block_mask(layer.window),
            scale=layer.scale,
            enable_gqa=True,
            return_aux=AuxRequest(lse=layer.sinks is not None),
        )
        if layer.sinks is None:
            return output
        assert extra.lse is not None
        return _drain(output, extra.lse, layer.sinks)

    def _block_mask(self, window: int | None) -> BlockMask:
        positions, ends = self._positions, self._subtree_ends

        def is_visible(_batch: Tensor, _head: Tensor, query: Tensor, key: Tensor) -> Tensor:
            visible = (key <= query) & (query < ends[key])
            return visible if window is None else visible & (positions[query] - positions[key] < window)

        if window not in self._block_masks:
            size = len(positions)
            self._block_masks[window] = create_block_mask(is_visible, None, None, size, size, ends.device)
        return self._block_masks[window]


@cache
def _compiled_flex_attention() -> Any:
    return torch.compile(flex_attention, dynamic=True)  # rows differ in length


def _drain(output: Tensor, log_total: Tensor, sinks: Tensor) -> Tensor:
    """Scales each head's output by the share of the softmax that its sink leaves."""
    kept = torch.sigmoid(log_total - sinks.float()[:, None])
    return output * kept[..., None].to(output.dtype)


def _tree_attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    tree_layout: Layout,
    scaling: float | None = None,
    softcap: float | None = None,
    s_aux: Tensor | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    window = options["sliding_window"] if "sliding_window" in options else _configured_window(module)
    layer = Layer(module.layer_idx, scaling or query.shape[-1] ** -0.5, window, softcap, s_aux)
    return tree_layout.attend(layer, query, key, value).transpose(1, 2).contiguous(), None


def _configured_window(module: Any) -> int | None:
    """For architectures that put their window in the mask alone."""
    layer_types = getattr(module.config, "layer_types", None)
    if layer_types and layer_types[module.layer_idx] != "sliding_attention":
        return None
    return getattr(module.config, "sliding_window", None)


AttentionInterface.register(TREE_ATTENTION, _tree_attention)
