"""The command that runs a stage of a job. Never imports torch."""

import sys

from rollcall_server.settings import Settings

# What torchrun's process and its ranks share.
FOLDER_VARIABLE = "TORCHRUN_RANKS_FOLDER"
CRASH_FILE = "crash.txt"


def job_command(settings: Settings, stage: str) -> list[str]:
    """The stage, the job's id and the attempt's number go after it."""
    module = "rollcall_worker.job.torchrun" if has_ranks(settings, stage) else "rollcall_worker.job"
    return [sys.executable, "-P", "-m", module]


def has_ranks(settings: Settings, stage: str) -> bool:
    return stage == "train" and len(settings.devices) > 1
