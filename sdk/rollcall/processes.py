"""Child processes that cannot outlive their parent, even one that is killed outright."""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

LOOPBACK_INTERFACE = "lo0" if sys.platform == "darwin" else "lo"

# Leads the child's process group, and waits on a pipe that closes only when the parent is gone.
_WATCHDOG = 'trap "" HUP TERM; read -r _; kill -s TERM 0; sleep "$0"; kill -s KILL 0'


@contextmanager
def tethered(
    command: Sequence[str],
    environment: Mapping[str, str],
    *,
    grace_seconds: int = 0,
    stderr: int | None = None,
) -> Iterator[subprocess.Popen[bytes]]:
    """Runs the command in a process group of its own.

    When the block or this process ends, the child gets SIGTERM, and after the grace its group gets SIGKILL.
    """
    watch = ["/bin/sh", "-c", _WATCHDOG, str(grace_seconds)]
    with subprocess.Popen(watch, stdin=subprocess.PIPE, process_group=0) as watchdog:
        child = None
        try:
            child = subprocess.Popen(
                command, env=environment, stdin=subprocess.DEVNULL, stderr=stderr, process_group=watchdog.pid
            )
            yield child
        finally:
            if child:
                child.terminate()
                with suppress(subprocess.TimeoutExpired):
                    child.wait(grace_seconds)
            os.killpg(watchdog.pid, signal.SIGKILL)
            if child:
                child.wait()


def free_port() -> int:
    """A loopback port for a child to listen on."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
