"""Projects, and the API keys that open them."""

import hashlib

from sqlalchemy import select

from rollcall_server.store.database import Store
from rollcall_server.store.tables import ApiKeyRow, ProjectRow, new_id


def set_first_key(store: Store, key: str, project: str = "default") -> str:
    """Makes the project if it is new, and returns its id. The key replaces its earlier first key."""
    new = store.database.insert(ProjectRow).values(id=new_id("proj_"), name=project)
    with store.write() as session:
        session.execute(new.on_conflict_do_nothing())
        # Starts take turns here. This kind of lock lets others go on adding rows to the project.
        row = session.scalars(
            select(ProjectRow).filter_by(name=project).with_for_update(key_share=True)
        ).one()
        first = session.scalar(select(ApiKeyRow).filter_by(project_id=row.id).order_by(ApiKeyRow.seq))
        if first is None:
            session.add(ApiKeyRow(id=new_id("key_"), project_id=row.id, sha256=_sha256(key)))
        else:
            first.sha256 = _sha256(key)
        return row.id


def authenticate(store: Store, key: str) -> str | None:
    """The id of the project that the key opens."""
    with store.read() as session:
        return session.scalar(select(ApiKeyRow.project_id).filter_by(sha256=_sha256(key)))


def _sha256(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
