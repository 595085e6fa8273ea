"""Where the inference processes are."""

from dataclasses import dataclass, field

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from rollcall_server.store.database import DatabaseTime, Store
from rollcall_server.store.tables import ServerRow


@dataclass(frozen=True)
class Server:
    url: str
    token: str = field(repr=False)


def register(store: Store, url: str, token: str, base_models: list[str]) -> None:
    """The heartbeat: it holds for `lease_seconds`, so repeat it about three times as often."""
    with store.write() as session:
        session.execute(delete(ServerRow).where(ServerRow.expires_at < DatabaseTime()))
        expires_at = DatabaseTime() + store.settings.lease_seconds
        session.merge(ServerRow(url=url, token=token, base_models=base_models, expires_at=expires_at))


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
