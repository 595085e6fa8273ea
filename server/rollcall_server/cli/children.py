"""The worker's processes. They are started by name, because the server never imports them."""

import logging
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from importlib.util import find_spec

from rollcall.processes import tethered
from rollcall_server.settings import Settings

logger = logging.getLogger(__name__)

RUNNER = "rollcall_worker.runner"
SERVING = "rollcall_worker.serving"

_GRACE_SECONDS = 5
_LONGEST_DELAY_SECONDS = 30


def module_command(module: str) -> list[str]:
    return [sys.executable, "-P", "-m", module]  # -P: files in the working folder shadow no import


def missing_worker_packages() -> list[str]:
    return [name for name in ("rollcall_worker", "torch", "transformers", "peft") if find_spec(name) is None]


def require_worker_packages() -> None:
    if missing := missing_worker_packages():
        raise SystemExit(
            f"A worker needs {', '.join(missing)}. Install Rollcall with its dependencies, "
            "or run only the API with `rollcall serve --no-worker`."
        )


def require_devices(settings: Settings) -> None:
    """Exits if the settings name a GPU that is not there, or do not suit one that is."""
    if "cuda" in settings.device or settings.deterministic:
        command, environment = module_command(f"{RUNNER}.devices"), settings.child_environment()
        if status := subprocess.run(command, env=environment, stdout=subprocess.DEVNULL).returncode:
            raise SystemExit(status)


def supervisors(modules: list[str], settings: Settings, stop: threading.Event) -> list[threading.Thread]:
    """One for each module, not started yet."""
    environment = settings.child_environment()
    return [threading.Thread(target=_supervise, args=(module, environment, stop)) for module in modules]


def _supervise(module: str, environment: Mapping[str, str], stop: threading.Event) -> None:
    """Keeps the module running until `stop` is set. One that keeps dying is started ever less often."""
    delay = 1
    while not stop.is_set():
        started = time.monotonic()
        with tethered(module_command(module), environment, grace_seconds=_GRACE_SECONDS) as child:
            while child.poll() is None:
                if stop.wait(0.25):
                    return
        if time.monotonic() - started > _LONGEST_DELAY_SECONDS:
            delay = 1
        logger.warning("%s ended with status %d, and starts again in %d s", module, child.returncode, delay)
        stop.wait(delay)
        delay = min(2 * delay, _LONGEST_DELAY_SECONDS)
