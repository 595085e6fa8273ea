"""How large a model fits a worker's devices. Never imports torch."""

from rollcall_server.settings import Settings

_MEMORY_OVER_WEIGHTS = 1.25  # the least that leaves room for a cache and a row's activations
_SHARE_HELD_WHOLE = 0.15  # of a sharded model: the embeddings, the head and the layers in use


def max_parameters(settings: Settings, memory_bytes: list[int], bytes_per_value: int) -> int:
    """`memory_bytes` has each device's total. A CPU's is the machine's, however many ranks share it."""
    sharded = must_shard(settings) or may_shard(settings)
    return int(min(memory_bytes) / bytes_per_parameter(settings, bytes_per_value, sharded=sharded))


def bytes_per_parameter(settings: Settings, bytes_per_value: int, *, sharded: bool) -> float:
    """What training takes of each device's memory."""
    ranks = len(settings.devices)
    share = 1 / ranks + _SHARE_HELD_WHOLE if sharded else 1
    ranks_on_a_device = ranks if settings.devices[0] == "cpu" else 1
    return _MEMORY_OVER_WEIGHTS * bytes_per_value * share * ranks_on_a_device


def must_shard(settings: Settings) -> bool:
    return settings.shard_model == "always"


def may_shard(settings: Settings) -> bool:
    """The built-in sampler needs the whole model on one device."""
    return settings.shard_model == "auto" and len(settings.devices) > 1 and settings.sampler != "local"
