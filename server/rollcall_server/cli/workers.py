"""`rollcall workers`: the workers that are alive."""

import json
import socket
from dataclasses import asdict

from rich.console import Console
from rich.markup import escape
from rich.table import Column, Table

from rollcall_server.probes import one_line
from rollcall_server.settings import Settings
from rollcall_server.store import inspection
from rollcall_server.store.workers import Worker


def list_workers(settings: Settings, *, as_json: bool, check: bool) -> None:
    try:
        found = inspection.look(settings)  # a store would migrate the database, and tie it to a storage
    except Exception as error:
        raise SystemExit(f"Cannot read the database: {one_line(error, settings)}") from None
    if not found.is_current:
        raise SystemExit(
            f"This Rollcall has not run on {found.name}. Check --data-dir or ROLLCALL_DATABASE_URL."
        )
    alive = found.workers
    if as_json:
        print(json.dumps([asdict(worker) for worker in alive], indent=2))
    elif alive:
        console = Console()
        # Piped, an id must stay on one line.
        Console(width=None if console.is_terminal else 1000).print(_table(alive))
    else:
        print("No worker is running. `rollcall worker` starts one.")
    if check and all(worker.host != socket.gethostname() for worker in alive):
        raise SystemExit("No worker of this host is alive.")


def _table(alive: list[Worker]) -> Table:
    headers = ("Worker", "Host", "Version", "Devices", "Largest model", "Jobs")
    table = Table(*(Column(header, overflow="fold") for header in headers), box=None, pad_edge=False)
    for worker in alive:
        devices = "\n".join(f"{each.name}, {each.memory_bytes / 1e9:.0f} GB" for each in worker.devices)
        largest, jobs = f"{worker.max_parameters / 1e9:.1f}B", "\n".join(worker.job_ids) or "idle"
        table.add_row(*map(escape, (worker.id, worker.host, worker.version, devices, largest, jobs)))
    return table
