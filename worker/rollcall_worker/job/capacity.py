"""How large a model fits a worker's devices. Never imports torch."""

from rollcall_server.settings import Settings
from rollcall_worker.vllm import launch

_MEMORY_OVER_WEIGHTS = 1.25  # the least that leaves room for a cache and a row's activations
_SHARE_HELD_WHOLE = 0.15  # of a sharded model: the embeddings, the head and the layers in use
_VLLM_BESIDE_WEIGHTS = 8 * 2**30  # on each GPU, for a usual model: its config is not known here


def max_parameters(settings: Settings, memory_bytes: list[int], bytes_per_value: int) -> int:
    """`memory_bytes` has each device's total. A CPU's is the machine's, however many ranks share it."""
    memory = min(memory_bytes)
    whole = 0 if must_shard(settings) else _largest(settings, memory, bytes_per_value, sharded=False)
    can_shard = (must_shard(settings) or may_shard(settings)) and _has_vllm(settings)
    return max(whole, _largest(settings, memory, bytes_per_value, sharded=True) if can_shard else 0)


def bytes_per_parameter(settings: Settings, bytes_per_value: int, *, sharded: bool) -> float:
    """What training takes of each device's memory."""
    ranks = len(settings.devices)
    ranks_on_a_device = ranks if settings.devices[0] == "cpu" else 1
    return _MEMORY_OVER_WEIGHTS * bytes_per_value * share_held(ranks, sharded) * ranks_on_a_device


def share_held(ranks: int, sharded: bool) -> float:
    """Of the weights, by each rank."""
    return 1 / ranks + _SHARE_HELD_WHOLE if sharded else 1


def must_shard(settings: Settings) -> bool:
    return settings.shard_model == "always"


def may_shard(settings: Settings) -> bool:
    """The built-in sampler needs the whole model on one device."""
    return settings.shard_model == "auto" and len(settings.devices) > 1 and settings.sampler != "local"


def _largest(settings: Settings, memory: int, bytes_per_value: int, *, sharded: bool) -> int:
    per_parameter = bytes_per_parameter(settings, bytes_per_value, sharded=sharded)
    if (sharded or launch.demand(settings)) and (gpus := _gpus_of_a_vllm_beside(settings)):
        memory, per_parameter = max(0, memory - _VLLM_BESIDE_WEIGHTS), per_parameter + bytes_per_value / gpus
    return int(memory / per_parameter)


def _has_vllm(settings: Settings) -> bool:
    if settings.sampler == "local" or settings.deterministic:
        return False
    would_start = settings.devices[0] != "cpu" or launch.demand(settings)
    return bool(settings.vllm_url or (would_start and launch.find_program(settings)))


def _gpus_of_a_vllm_beside(settings: Settings) -> int:
    """Over how many GPUs our own vLLM spreads its weights. 0 if it is on none of the trainer's."""
    trainers = launch.gpu_indexes(settings.device)
    if settings.vllm_url or settings.sampler == "local" or not trainers:
        return 0
    if (named := launch.named_gpus(settings)) is not None:
        return len(named) if set(named) & set(trainers) else 0
    return 1 << (len(trainers).bit_length() - 1)  # attention heads mostly divide by powers of two
