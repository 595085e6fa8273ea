"""The life of a process that `job.torchrun` started."""

import os
import re
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import torch.distributed as dist

from rollcall_server.settings import Settings
from rollcall_worker.job.launch import CRASH_FILE, FOLDER_VARIABLE
from rollcall_worker.job.replica import Replica
from rollcall_worker.modeling.ranks import Ranks

_TORCHRUNS_VARIABLES = r"((LOCAL|GROUP|ROLE)_)?(RANK|WORLD_SIZE)|MASTER_(ADDR|PORT)|TORCHELASTIC_.*"


def run_rank(settings: Settings, lead: Callable[[Replica], None]) -> None:
    """Rank 0 runs `lead`, and the others follow it until that returns."""
    folder, index, devices = Path(os.environ[FOLDER_VARIABLE]), int(os.environ["RANK"]), settings.devices
    # A vLLM that rank 0 starts would take these for its own, and wait for a store that is not there.
    for name in [name for name in os.environ if re.fullmatch(_TORCHRUNS_VARIABLES, name)]:
        del os.environ[name]
    try:
        ranks = Ranks.join(folder / "meeting", index, len(devices), devices[0].partition(":")[0])
        replica = Replica(settings, ranks)
        if index == 0:
            lead(replica)
            replica.dismiss_followers()
        else:
            replica.follow()
        dist.destroy_process_group()
    except BaseException:
        # The first to write is the cause: the others fail only once this process is gone.
        with suppress(OSError), (folder / CRASH_FILE).open("x") as file:
            file.write(f"Rank {index} failed. {traceback.format_exc().rstrip()}")
        os._exit(1)  # a normal exit would wait for threads that wait for other ranks
