"""Which sampler a base model gets, for a job and for serving alike."""

import asyncio
import json
import logging
import shlex
import shutil
import sys
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from rollcall_server.settings import Settings
from rollcall_worker.hub import ModelInfo
from rollcall_worker.modeling.device import Device
from rollcall_worker.vllm import replica
from rollcall_worker.vllm.checks import find_base
from rollcall_worker.vllm.client import Away, Server, VllmError, misconfigured, named_servers
from rollcall_worker.vllm.launch import Launch, Memory, least_bytes, memory_share, parallel_size
from rollcall_worker.vllm.sampler import unavailable

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class BuiltIn:
    reason: str


@dataclass(frozen=True, slots=True)
class Named:
    """The servers of ROLLCALL_VLLM_URL that have the model, or are away and may have it."""

    reason: str
    servers: Sequence[Server]
    context_length: int


@dataclass(frozen=True, slots=True)
class Own:
    reason: str
    program: Sequence[str]
    extra_flags: Sequence[str]
    base: ModelInfo
    dtype: torch.dtype
    gpus: Sequence[int]  # none is the CPU
    is_shared: bool  # with the trainer

    @property
    def weight_bytes(self) -> int:
        return self.base.parameters * self.dtype.itemsize

    def launch(
        self, *, cache_share: float, sleeps: bool, lora_rank: int, adapters: int, context_length: int | None
    ) -> Launch:
        """From what is free now."""
        share = None
        if memories := [gpu_memory(index) for index in self.gpus]:
            share = memory_share(memories, self.weight_bytes, cache_share)
            if share is None:
                raise _no_room(f"Too little memory is free for vLLM on {_listed(self.gpus)}")
        return Launch(
            program=self.program,
            name=self.base.name,
            folder=self.base.folder,
            dtype=str(self.dtype).removeprefix("torch."),
            gpus=self.gpus,
            memory_share=share,
            sleeps=sleeps,
            lora_rank=lora_rank,
            adapters=adapters,
            context_length=context_length,
            extra_flags=self.extra_flags,
        )


async def choose(
    settings: Settings,
    base: ModelInfo,
    device: Device,
    *,
    trainer_bytes: int = 0,
    warn: Callable[[str], None] = lambda message: None,
    make_room: Callable[[], Awaitable[bool]] | None = None,
) -> BuiltIn | Named | Own:
    """A trainer is yet to take `trainer_bytes` on each of its GPUs.

    `warn` may block. `make_room` frees some memory, and says whether it could.
    """
    if settings.deterministic and settings.sampler == "vllm":
        raise misconfigured(
            "ROLLCALL_DETERMINISTIC needs the built-in sampler, and ROLLCALL_SAMPLER is vllm. Unset one."
        )
    if settings.sampler == "local":
        return BuiltIn("ROLLCALL_SAMPLER is local")
    if settings.deterministic:
        return BuiltIn("ROLLCALL_DETERMINISTIC is set")
    if named := await _named(settings, base, warn):
        return named

    passed_over = "no server of ROLLCALL_VLLM_URL has this model, and " if settings.vllm_url else ""
    demand = _demand(settings)
    if not (device.is_gpu or demand):
        return BuiltIn(f"{passed_over}there is no GPU")
    if (program := find_program(settings)) is None:
        if demand:
            advice = "Set ROLLCALL_VLLM_COMMAND to its program, or ROLLCALL_VLLM_URL to a server."
            raise misconfigured(f"{demand}, but {passed_over}vLLM is not installed. {advice}")
        return BuiltIn(f"{passed_over}vLLM is not installed")

    claims = dict.fromkeys(_gpus(settings.device) if device.is_gpu else [], trainer_bytes)
    gpus = _place(settings, base, list(claims))
    is_shared = any(claims.get(index) for index in gpus)
    where = _listed(gpus) + (", which it shares with the trainer" if is_shared else "")
    own = Own(
        reason=f"{passed_over}{demand or 'there is a GPU and vLLM is installed'}. It runs on {where}",
        program=program,
        extra_flags=shlex.split(settings.vllm_args or ""),
        base=base,
        dtype=torch.float32 if not gpus else device.dtype if device.is_gpu else torch.bfloat16,
        gpus=gpus,
        is_shared=is_shared,
    )
    while shortage := await asyncio.to_thread(_shortage, own, claims):
        if not (make_room and await make_room()):
            if demand:
                raise _no_room(f"{demand}, but {shortage}")
            return BuiltIn(passed_over + shortage)
    return own


def gpu_memory(index: int) -> Memory:
    if index >= torch.cuda.device_count():
        raise misconfigured(
            f"ROLLCALL_VLLM_DEVICE names cuda:{index}, but PyTorch sees {torch.cuda.device_count()} GPUs."
        )
    return Memory(*torch.cuda.mem_get_info(index))


def find_program(settings: Settings) -> list[str] | None:
    if words := shlex.split(settings.vllm_command or ""):
        if program := shutil.which(words[0]):
            return [str(Path(program).absolute()), *words[1:]]
        raise misconfigured(f"ROLLCALL_VLLM_COMMAND starts with '{words[0]}', and there is no such program.")
    program = shutil.which("vllm", path=Path(sys.executable).parent) or shutil.which("vllm")
    return [program] if program else None


def text_config(base: ModelInfo) -> dict[str, int]:
    config = json.loads((base.folder / "config.json").read_bytes())
    return dict(config | (config.get("text_config") or {}))


async def _named(settings: Settings, base: ModelInfo, warn: Callable[[str], None]) -> Named | None:
    servers, grace = named_servers(settings), settings.outage_grace_seconds
    deadline, has_warned = time.monotonic() + grace, False

    async def ask(server: Server) -> int | Away | None:
        try:
            card = find_base(await server.cards(), base)
        except Away as fault:
            return fault
        return card.context_length if card else None

    while True:
        answers = await asyncio.gather(*map(ask, servers))
        servers = [server for server, answer in zip(servers, answers, strict=True) if answer]
        if contexts := [answer for answer in answers if isinstance(answer, int)]:
            return Named("ROLLCALL_VLLM_URL has this model", servers, min(contexts))
        if not servers:
            return None
        faults = " ".join(str(answer) for answer in answers if answer)
        if time.monotonic() > deadline:
            raise unavailable(faults, grace)
        if not has_warned:
            has_warned = True
            logger.warning(waiting := f"{faults} Waiting for up to {grace:g} seconds.")
            await asyncio.to_thread(warn, waiting)
        await asyncio.sleep(replica.POLL_SECONDS)


def _demand(settings: Settings) -> str | None:
    """The setting that rules out the built-in sampler."""
    if settings.sampler == "vllm":
        return "ROLLCALL_SAMPLER is vllm"
    return None if settings.vllm_device in (None, "auto") else "ROLLCALL_VLLM_DEVICE is set"


def _place(settings: Settings, base: ModelInfo, trainer_gpus: list[int]) -> list[int]:
    if settings.vllm_device not in (None, "auto"):
        return _gpus(str(settings.vllm_device))
    if len(trainer_gpus) < 2:
        return trainer_gpus
    config = text_config(base)
    heads = config.get("num_attention_heads", 1)
    return trainer_gpus[: parallel_size(len(trainer_gpus), heads, config.get("num_key_value_heads") or heads)]


def _shortage(own: Own, claims: dict[int, int]) -> str | None:
    for index in own.gpus:
        needed = least_bytes(own.weight_bytes, len(own.gpus))
        if (free := max(0, gpu_memory(index).free - claims.get(index, 0))) < needed:
            beside = " beside the trainer's copy of the weights" if claims.get(index) else ""
            return f"vLLM needs {needed / 1e9:.1f} GB, and cuda:{index} has {free / 1e9:.1f} GB free{beside}"
    return None


def _no_room(shortage: str) -> VllmError:
    advice = "Free some memory, or give it other GPUs with ROLLCALL_VLLM_DEVICE."
    return VllmError("not_enough_memory", f"{shortage}. {advice}")


def _gpus(names: str) -> list[int]:
    return [int(name.partition(":")[2] or 0) for name in names.split(",") if name != "cpu"]


def _listed(gpus: Sequence[int]) -> str:
    return ", ".join(f"cuda:{index}" for index in gpus) or "the CPU"
