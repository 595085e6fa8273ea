"""Where the inference processes are."""

import socket
from dataclasses import dataclass, field

from sqlalchemy import delete, make_url, select
from sqlalchemy.orm import Session

from rollcall_server.settings import Settings
from rollcall_server.store.database import DatabaseTime, Store
from rollcall_server.store.tables import ServerRow


@dataclass(frozen=True)
class Server:
    url: str
    token: str = field(repr=False)


def listening_host(settings: Settings) -> str:
    """In a cluster, this machine's address on the network where it meets the database, as all others do."""
    if settings.inference_host or not settings.is_cluster:
        return settings.inference_host or "127.0.0.1"
    database_host = make_url(settings.database_url or "").host or "127.0.0.1"  # none: a local socket
    family, kind, _, _, address = socket.getaddrinfo(database_host, 1, type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, kind) as probe:
        probe.connect(address)  # this only picks a route, and sends nothing
        return str(probe.getsockname()[0])


def is_registered(store: Store, url: str) -> bool:
    with store.read() as session:
        return any(row.url == url for row in alive(session))


def register(store: Store, url: str, token: str, base_models: list[str]) -> None:
    """The heartbeat: it holds for `lease_seconds`, so repeat it about three times as often."""
    expires_at = DatabaseTime() + store.settings.lease_seconds
    values = {"token": token, "base_models": base_models, "expires_at": expires_at}
    own = store.database.insert(ServerRow).values(url=url, **values)
    dead = (
        select(ServerRow.url).where(ServerRow.expires_at < DatabaseTime()).with_for_update(skip_locked=True)
    )
    with store.write() as session:
        # Its own row first: it then waits for no lock while it holds another's.
        session.execute(own.on_conflict_do_update(index_elements=[ServerRow.url], set_=values))
        session.execute(delete(ServerRow).where(ServerRow.url.in_(dead)))


def unregister(store: Store, url: str) -> None:
    """For a process that stops, or that a caller finds dead. A live one returns with its next heartbeat."""
    with store.write() as session:
        session.execute(delete(ServerRow).filter_by(url=url))


def find(store: Store, base_model: str) -> Server | None:
    """A process that has the model loaded, or else any. Of equals, the one last heard from."""
    with store.read() as session:
        row = max(
            alive(session), key=lambda row: (base_model in row.base_models, row.expires_at), default=None
        )
        return None if row is None else Server(row.url, row.token)


def alive(session: Session) -> list[ServerRow]:
    return list(session.scalars(select(ServerRow).where(ServerRow.expires_at >= DatabaseTime())))
