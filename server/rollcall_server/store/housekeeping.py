"""Frees the space of whatever nothing needs any more."""

from rollcall_server.store import files
from rollcall_server.store.database import Store


def sweep(store: Store) -> None:
    files.sweep(store)
