"""What a vLLM needs of a GPU, as arithmetic."""

import pytest

from rollcall_worker.vllm.memory import GIB, Footprint, Memory, memory_share

DENSE = {
    "num_hidden_layers": 32,
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
}


def beyond_overhead(config, gpus=1, tokens=0, ranks=0):
    return Footprint(config, 0, 2).least_bytes(gpus, tokens=tokens, adapter_ranks=ranks) - 3 * GIB


@pytest.mark.parametrize(
    ("changes", "gpus", "kib"),
    [
        ({}, 1, 128),
        ({}, 4, 32),
        ({}, 16, 16),  # a head is not split
        ({"head_dim": 256}, 1, 256),
        ({"layer_types": ["linear_attention"] * 24 + ["full_attention"] * 8}, 1, 32),
        ({"kv_lora_rank": 512, "qk_rope_head_dim": 64}, 4, 36),
    ],
)
def test_the_cache_for_a_token(changes, gpus, kib):
    assert beyond_overhead(DENSE | changes, gpus, tokens=1) == kib * 1024


def test_adapters_take_room_on_every_expert_unless_the_layers_are_listed():
    dense = beyond_overhead(DENSE, ranks=16)
    assert dense == 2 * 41_943_040  # the parameters that peft counts for Llama 3 8B
    mixture = DENSE | {"num_local_experts": 8}
    assert beyond_overhead(mixture, ranks=16) > 6 * dense
    assert beyond_overhead(mixture | {"model_type": "mixtral"}, ranks=16) == dense


@pytest.mark.parametrize(
    ("free", "cache_share", "share"),
    [([60], 0.5, 0.5), ([60], 0, 0.25), ([20], 0.5, 0.25), ([19], 0.5, None), ([60, 20], 0.5, 0.25)],
)
def test_the_share_of_80_gib_for_a_need_of_20(free, cache_share, share):
    assert memory_share([Memory(each * GIB, 80 * GIB) for each in free], 20 * GIB, cache_share) == share


@pytest.mark.parametrize(
    ("gpus", "heads", "key_value_heads", "size"), [(8, 32, 8, 8), (3, 32, 8, 2), (8, 28, 4, 4), (8, 32, 2, 8)]
)
def test_heads_must_divide_over_the_gpus(gpus, heads, key_value_heads, size):
    config = {"num_attention_heads": heads, "num_key_value_heads": key_value_heads}
    assert Footprint(config, 0, 2).parallel_sizes(gpus)[-1] == size
