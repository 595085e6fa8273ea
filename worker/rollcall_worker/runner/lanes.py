"""One lane validates and one trains, so that a bad file is reported at once even while another job trains."""

import logging
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from typing import get_args

from rollcall.processes import tethered
from rollcall_server.settings import load_settings
from rollcall_server.store import Store, queue
from rollcall_server.store.errors import LeaseLostError
from rollcall_server.store.leases import Lease
from rollcall_worker.runner.crashes import StderrTail, describe_crash

logger = logging.getLogger(__name__)

# At a lower priority, so that the API and inference stay quick on a busy machine.
JOB_COMMAND = ("nice", "-n", "10", sys.executable, "-P", "-m", "rollcall_worker.job")

# glibc's caches of small blocks pin the slivers that aligned tensors leave, so freed tensors never merge.
# Without them, an update on a CPU takes a third less memory.
_LESS_FRAGMENTATION = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0"}


def main(command: Sequence[str] = JOB_COMMAND) -> None:
    """Works until SIGTERM or SIGINT, and then hands its jobs back."""
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    Runner(Store(load_settings()), stop, command).run()


class Runner:
    """Runs `command + [stage, job id, attempt]` for each job. That process gives the verdict to the store."""

    def __init__(self, store: Store, stop: threading.Event, command: Sequence[str]) -> None:
        self._store = store
        self._stop = stop
        self._command = command

    def run(self) -> None:
        lanes = [
            threading.Thread(target=self._work, args=(stage,), name=stage) for stage in get_args(queue.Stage)
        ]
        for lane in lanes:
            lane.start()
        for lane in lanes:
            lane.join()

    def _work(self, stage: queue.Stage) -> None:
        while not self._stop.wait(self._store.settings.poll_seconds):
            try:
                if lease := queue.claim(self._store, stage):
                    queue.release(self._store, lease, crash=self._run_child(stage, lease))
            except LeaseLostError as error:
                logger.warning("%s", error)
            except Exception:
                # The child is gone and its lease will run out, so the job is claimed again.
                logger.exception("The %s lane failed, and carries on", stage)

    def _run_child(self, stage: queue.Stage, lease: Lease) -> str | None:
        """Returns how the child ended, or None if it was stopped from here."""
        command = [*self._command, stage, lease.work_id, str(lease.attempt)]
        environment = _LESS_FRAGMENTATION | self._store.settings.child_environment()
        with tethered(command, environment, stderr=subprocess.PIPE) as child:
            assert child.stderr is not None
            tail = StderrTail(child.stderr)
            exit_code = self._watch(child, lease)
        return None if exit_code is None else describe_crash(exit_code, tail.read())

    def _watch(self, child: subprocess.Popen[bytes], lease: Lease) -> int | None:
        """Every finished step is committed, so a child that is no longer wanted needs no warning."""
        settings = self._store.settings
        renewed = time.monotonic()
        while not self._stop.wait(min(settings.poll_seconds, settings.lease_seconds / 3)):
            if not queue.is_held(self._store, lease):
                break
            if (exit_code := child.poll()) is not None:
                return exit_code
            if time.monotonic() - renewed >= settings.lease_seconds / 3:
                renewed = time.monotonic()
                queue.renew(self._store, lease)
        return None
