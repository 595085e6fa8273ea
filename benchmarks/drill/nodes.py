"""A `rollcall` command with a folder of its own, standing in for a machine."""

import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from drill.watching import wait_for
from rollcall.processes import tethered
from tests.support.processes import is_gone


class Node:
    def __init__(self, folder: Path, arguments: list[str], environment: Mapping[str, str]) -> None:
        self.name = folder.name
        self.temporary = folder / "tmp"
        self.temporary.mkdir(parents=True)
        self.seen: set[psutil.Process] = set()  # every process that it was ever found to have
        program = [sys.executable, "-P", "-m", "rollcall_server.cli", *arguments, f"--data-dir={folder}/data"]
        self._command = ["/bin/sh", "-c", 'exec "$@" >>"$0" 2>&1', f"{folder}.log", *program]
        self._environment = {**os.environ, **environment, "TMPDIR": str(self.temporary)}
        self._running = ExitStack()
        self.start()

    def start(self) -> None:
        self._running.close()
        child = self._running.enter_context(tethered(self._command, self._environment))
        self._root = psutil.Process(child.pid)

    def processes(self) -> list[psutil.Process]:
        try:
            tree = [self._root, *self._root.children(recursive=True)]
        except psutil.NoSuchProcess:
            return []
        self.seen.update(tree)
        return tree

    def freeze(self) -> list[psutil.Process]:
        frozen: list[psutil.Process] = []
        while running := [each for each in self.processes() if each not in frozen]:
            for_each(running, "suspend")
            frozen += running
        return frozen

    def kill(self) -> None:
        """As a power cut would: none of its processes gets to notice."""
        for_each(self.freeze(), "kill")

    def terminate(self) -> None:
        self.processes()
        for_each([self._root], "terminate")

    def wait_until_ended(self) -> None:
        wait_for(f"{self.name} to exit", lambda: is_gone(self._root))

    def close(self) -> None:
        for_each(self.freeze() + list(self.seen), "kill")
        self._running.close()


@dataclass(frozen=True)
class JobProcess:
    process: psutil.Process
    attempt: int
    worker: Node

    def is_connected_to(self, port: int) -> bool:
        try:
            return any(
                each.raddr and each.raddr.port == port for each in self.process.net_connections("tcp4")
            )
        except psutil.Error:
            return False


def job_processes(workers: Iterable[Node], job_id: str) -> list[JobProcess]:
    """Those that train the job, the latest attempt last."""
    found = []
    for worker in workers:
        for process in worker.processes():
            with suppress(psutil.Error):
                if (words := process.cmdline())[-3:-1] == ["train", job_id]:
                    found.append(JobProcess(process, int(words[-1]), worker))
    return sorted(found, key=lambda each: each.attempt)


def for_each(processes: Iterable[psutil.Process], action: str) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            getattr(process, action)()
