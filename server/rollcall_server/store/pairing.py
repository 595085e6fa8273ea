"""Ties a database to its storage, by an id that both hold. A copy of the two still belongs together.

Without it a process with another storage would write files that no other finds, and one with another
database would free files that it takes for leftovers.
"""

from typing import TYPE_CHECKING

from sqlalchemy import Connection, select, update

from rollcall_server.store.blobs import ID_BLOB, Blobs
from rollcall_server.store.errors import WrongStorageError
from rollcall_server.store.tables import FileRow, ModelRow, StorageRow

if TYPE_CHECKING:
    from rollcall_server.store.database import Store


def confirm(store: "Store") -> None:
    """Raises unless the storage is the database's, or both are still without a partner."""
    blobs, query = store.blobs, select(StorageRow.id, StorageRow.location)
    with store.read() as session:
        storage_id, location = session.execute(query).one()
    found = blobs.read_id()
    if location is None and found in (None, storage_id):
        with store.database.exclusive() as connection:  # of two first starts that differ, one must lose
            location = connection.execute(query).one().location
            if location is None:
                _require_stored_blobs(connection, blobs)
                blobs.write_id(storage_id)
                connection.execute(update(StorageRow).values(location=blobs.name))
        found = blobs.read_id()
    if found == storage_id:
        return
    if location is None:
        raise SystemExit(
            f"The storage {blobs.name} belongs to another database. Set ROLLCALL_DATABASE_URL to that one, "
            "or ROLLCALL_STORAGE_URL to an empty folder or prefix."
        )
    raise WrongStorageError(
        f"The storage {blobs.name} is not this database's, which began at {location}. "
        "On every machine, set ROLLCALL_STORAGE_URL to the bucket or shared folder that holds its files. "
        f"If you move them, take the file {ID_BLOB} along."
    )


def _require_stored_blobs(connection: Connection, blobs: Blobs) -> None:
    """For a database from before there were ids."""
    adapters = select(ModelRow.adapter).filter_by(deleted_at=None).limit(1)
    uploads = select(FileRow.blob).filter_by(deleted_at=None, expires_at=None).limit(1)
    blob = connection.scalar(adapters) or connection.scalar(uploads)
    if blob and not blobs.exists(blob):
        raise SystemExit(
            f"The storage {blobs.name} lacks this database's files, such as {blob}. "
            "Copy the folder blobs from the data folder there, or unset ROLLCALL_STORAGE_URL."
        )
