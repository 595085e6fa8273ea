"""`rollcall worker`: a runner and an inference process, each started again if it dies."""

import signal
import threading

from rollcall_server.cli import children
from rollcall_server.logs import configure_logging
from rollcall_server.settings import Settings
from rollcall_server.store import Store, wakeups


def run_worker(settings: Settings, *, with_inference: bool) -> None:
    configure_logging(settings)
    # What no restart would cure ends the command here.
    children.require_worker_packages()
    children.require_devices(settings)
    wakeups.require_packages(settings)
    Store(settings).close()
    print(f"Waiting for jobs in {'the cluster' if settings.is_cluster else settings.data_dir}", flush=True)

    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    modules = [children.RUNNER, children.SERVING] if with_inference else [children.RUNNER]
    supervisors = children.supervisors(modules, settings, stop)
    for supervisor in supervisors:
        supervisor.start()
    for supervisor in supervisors:
        supervisor.join()
