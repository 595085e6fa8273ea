"""Where a model runs, and how much memory it has there."""

from dataclasses import dataclass
from pathlib import Path

import psutil
import torch


class DeviceUnavailable(Exception):
    """The operator asked for a device that this machine does not have."""


@dataclass(frozen=True, slots=True)
class Device:
    torch_device: torch.device
    dtype: torch.dtype

    @property
    def is_gpu(self) -> bool:
        return self.torch_device.type == "cuda"

    @property
    def name(self) -> str:
        return torch.cuda.get_device_name(self.torch_device) if self.is_gpu else "the CPU"

    def make_current(self) -> None:
        """For the calling thread. Compiled kernels start on the current GPU, not on their tensors'."""
        if self.is_gpu:
            torch.cuda.set_device(self.torch_device)

    def free_bytes(self) -> int:
        if not self.is_gpu:
            return min(psutil.virtual_memory().available, _container_headroom())
        unclaimed, _ = torch.cuda.mem_get_info(self.torch_device)
        held = torch.cuda.memory_reserved(self.torch_device)
        return unclaimed + held - torch.cuda.memory_allocated(self.torch_device)


CPU = Device(torch.device("cpu"), torch.float32)


def pick_device(name: str = "auto") -> Device:
    """A GPU in bfloat16 where there is one. Without hardware support, bfloat16 is slower than float32."""
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return CPU
    index = int(name.partition(":")[2] or 0)
    if index >= torch.cuda.device_count():
        raise DeviceUnavailable(
            f"ROLLCALL_DEVICE is {name!r}, but PyTorch sees {torch.cuda.device_count()} GPUs. "
            "Check the driver and the PyTorch build, or set it to 'auto'."
        )
    with torch.cuda.device(index):
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    return Device(torch.device("cuda", index), torch.bfloat16 if has_bfloat16 else torch.float32)


def _container_headroom(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """psutil reports the host's memory, which a container may not be allowed to use."""
    try:
        usage = dict(line.split() for line in (cgroup / "memory.stat").read_text().splitlines())
        return int((cgroup / "memory.max").read_text()) - int(usage["anon"])
    except (OSError, ValueError):  # no cgroup, or a limit of "max"
        return 2**63
