"""The command that runs a stage of a job. Never imports torch."""

import sys

from rollcall_server.settings import Settings


def job_command(settings: Settings, stage: str) -> list[str]:
    """The stage, the job's id and the attempt's number go after it."""
    has_ranks = stage == "train" and len(settings.devices) > 1
    return [
        sys.executable,
        "-P",
        "-m",
        "rollcall_worker.job.torchrun" if has_ranks else "rollcall_worker.job",
    ]
