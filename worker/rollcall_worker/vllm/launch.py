"""The command line, environment and memory of a vLLM that Rollcall starts. Nothing here touches a GPU."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import floor
from pathlib import Path

GIB = 2**30

_OVERHEAD = 3 * GIB  # on each GPU: CUDA's context and graphs, activations and adapters
_LEAST_CACHE = 1 * GIB
_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)  # vLLM takes no others
_LONGEST_SOCKET_FOLDER = 60  # a socket's path holds 107 bytes, and vLLM adds a UUID

_NOT_INHERITED = (
    "ROLLCALL_",
    # torchrun's, with which vLLM would try to join the trainer's ranks.
    *("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE", "GROUP_", "ROLE_", "MASTER_", "TORCHELASTIC_"),
    # Sleep does not work with expandable segments.
    *("PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF"),
)


@dataclass(frozen=True, slots=True)
class Memory:
    """Of one GPU, in bytes."""

    free: int
    total: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Launch:
    program: Sequence[str]
    name: str
    folder: Path  # of one revision
    dtype: str
    gpus: Sequence[int]  # as this process numbers them; none is the CPU
    memory_share: float | None  # of each GPU
    sleeps: bool
    lora_rank: int
    adapters: int  # in one batch
    context_length: int | None  # None is the longest that fits
    extra_flags: Sequence[str]

    @property
    def max_lora_rank(self) -> int:
        return next(rank for rank in _RANKS if rank >= self.lora_rank)

    def command(self, port: int) -> list[str]:
        flags = [
            f"--served-model-name={self.name}",
            f"--dtype={self.dtype}",
            f"--max-model-len={self.context_length or 'auto'}",
            "--language-model-only",  # what a vision tower needs is not downloaded
            "--generation-config=vllm",
            "--logprobs-mode=processed_logprobs",
            "--structured-outputs-config.backend=guidance",
            "--enable-lora",
            f"--max-lora-rank={self.max_lora_rank}",
            f"--max-loras={self.adapters}",
            f"--max-cpu-loras={2 * self.adapters}",
            "--enable-prompt-tokens-details",
            "--disable-log-stats",
            "--disable-uvicorn-access-log",
        ]
        if self.gpus:
            flags += [
                f"--tensor-parallel-size={len(self.gpus)}",
                f"--gpu-memory-utilization={self.memory_share}",
            ]
            flags += ["--enable-sleep-mode"] if self.sleeps else []
        # Of two equal flags the last counts, so the operator's can change all but the address.
        address = ["--host=127.0.0.1", f"--port={port}"]
        return [*self.program, "serve", str(self.folder), *flags, *self.extra_flags, *address]

    def environment(self, inherited: Mapping[str, str], api_key: str) -> dict[str, str]:
        environment = {
            name: value for name, value in inherited.items() if not name.startswith(_NOT_INHERITED)
        }
        visible = inherited.get("CUDA_VISIBLE_DEVICES")
        gpus = [visible.split(",")[index].strip() if visible else str(index) for index in self.gpus]
        if len(inherited.get("TMPDIR", "")) > _LONGEST_SOCKET_FOLDER:
            environment.setdefault("VLLM_RPC_BASE_PATH", "/tmp")
        return environment | {
            "CUDA_VISIBLE_DEVICES": ",".join(gpus),
            "PATH": f"{Path(self.program[0]).parent}:{inherited.get('PATH', '')}",  # for its own ninja
            "VLLM_API_KEY": api_key,  # a flag would show in the list of processes
            "VLLM_ALLOW_RUNTIME_LORA_UPDATING": "1",
            "VLLM_SERVER_DEV_MODE": str(int(self.sleeps)),  # the routes for sleep
            "VLLM_HOST_IP": "127.0.0.1",
            "VLLM_LOGGING_STREAM": "ext://sys.stderr",
            "VLLM_NO_USAGE_STATS": "1",
            "DO_NOT_TRACK": "1",
            "HF_HUB_OFFLINE": "1",
        }


def least_bytes(weight_bytes: int, gpus: int) -> int:
    """What vLLM needs on each GPU."""
    return weight_bytes // gpus + _OVERHEAD + _LEAST_CACHE


def memory_share(gpus: Sequence[Memory], weight_bytes: int, cache_share: float) -> float | None:
    """What it needs, and `cache_share` of what is free beyond that. None if it does not fit."""
    least = least_bytes(weight_bytes, len(gpus))
    if any(gpu.free < least for gpu in gpus):
        return None
    share = min((least + cache_share * (gpu.free - least)) / gpu.total for gpu in gpus)
    return floor(1000 * share) / 1000


def parallel_size(gpus: int, heads: int, key_value_heads: int) -> int:
    """The most of the GPUs over which a model's attention heads divide."""
    return max(
        size
        for size in range(1, gpus + 1)
        if heads % size == 0 and (key_value_heads % size == 0 or size % key_value_heads == 0)
    )
