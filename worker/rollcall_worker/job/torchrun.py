"""`python -m rollcall_worker.job.torchrun train JOB_ID ATTEMPT`: torchrun, with one rank for each device.

Left to its defaults, torchrun listens on every interface, looks up this host's name, lets its ranks outlive
it, and ends a crash's output with a summary that does not hold the cause.
"""

import logging
import os
import signal
import socket
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from torch.distributed import HashStore  # type: ignore[attr-defined]
from torch.distributed import run as torchrun
from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
from torch.distributed.elastic.rendezvous import (
    RendezvousInfo,
    RendezvousStoreInfo,
    rendezvous_handler_registry,
)
from torch.distributed.elastic.rendezvous.static_tcp_rendezvous import StaticTCPRendezvous

from rollcall.processes import LOOPBACK_INTERFACE
from rollcall_server.settings import load_settings
from rollcall_worker.job.launch import CRASH_FILE, FOLDER_VARIABLE

# Each rank leads a session of its own, out of reach of a signal to our process group. This runs beside it,
# and kills it when its standard input closes, which is a pipe that only this process holds open.
_TETHER = (
    'exec 3<&0 </dev/null; (trap "" HUP TERM; read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 & exec "$@"'
)


class _NoRendezvous(StaticTCPRendezvous):
    """One machine has nobody to meet, so it needs no listening socket. Its ranks meet in a file."""

    def __init__(self) -> None:
        super().__init__("127.0.0.1", 0, rank=0, world_size=1, run_id="rollcall", timeout=0)

    def get_backend(self) -> str:
        return "none"

    def next_rendezvous(self) -> RendezvousInfo:
        return RendezvousInfo(HashStore(), 0, 1, RendezvousStoreInfo(self.master_addr, self.master_port))


def run_ranks(count: int, command: Sequence[str]) -> int:
    """Takes this process over. Returns the exit code of the rank that failed first, or 0."""
    os.dup2(os.pipe()[0], 0)
    socket.getfqdn = lambda name="": "localhost"  # wanted only as a label, and a look-up can hang
    logging.disable(logging.ERROR)
    rendezvous_handler_registry.register("none", lambda _: _NoRendezvous())
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, cores // count)))
    os.environ.update(GLOO_SOCKET_IFNAME=LOOPBACK_INTERFACE, NCCL_SOCKET_IFNAME=LOOPBACK_INTERFACE)

    with TemporaryDirectory(prefix="rollcall-ranks-") as folder:
        os.environ[FOLDER_VARIABLE] = folder
        options = [f"--nproc-per-node={count}", "--rdzv-backend=none", f"--log-dir={folder}", "--no-python"]
        try:
            torchrun.run(torchrun.parse_args([*options, "/bin/sh", "-c", _TETHER, "rank", *command]))
        except ChildFailedError as error:
            exit_codes = {rank: failure.exitcode for rank, failure in error.failures.items()}
            return _explain(exit_codes, Path(folder, CRASH_FILE))
    return 0


def _explain(exit_codes: dict[int, int], crash_file: Path) -> int:
    """Once one rank is gone, the others fail for want of it, or torchrun ends them with SIGTERM."""
    rank = min(exit_codes, key=lambda each: (exit_codes[each] == -signal.SIGTERM, exit_codes[each]))
    exit_code = exit_codes[rank]
    if crash_file.exists() and (exit_code > 0 or exit_code == -signal.SIGTERM):
        print(crash_file.read_text(), file=sys.stderr)
        return 1
    how = f"was killed by signal {-exit_code}" if exit_code < 0 else f"exited with status {exit_code}"
    print(f"Rank {rank} {how}.", file=sys.stderr)
    return exit_code


def end_as(exit_code: int) -> None:
    """The runner tells the kernel's kill for want of memory from other crashes by the signal."""
    if exit_code == -signal.SIGKILL:
        os.kill(os.getpid(), signal.SIGKILL)
    sys.exit(0 if exit_code == 0 else 1)


if __name__ == "__main__":
    job = [sys.executable, "-P", "-m", "rollcall_worker.job", *sys.argv[1:]]
    end_as(run_ranks(len(load_settings().devices), job))
