"""Files. A deleted or expired one vanishes at once, but its bytes stay until no unfinished job needs them."""

from pathlib import Path
from typing import BinaryIO

from sqlalchemy import ColumnElement, exists, or_, select, update
from sqlalchemy.orm import Session

from rollcall.types.common import Page
from rollcall.types.files import FileObject
from rollcall_server.store.database import Store
from rollcall_server.store.errors import NotFoundError
from rollcall_server.store.paging import Cursor, read_page
from rollcall_server.store.tables import UNFINISHED, FileRow, JobRow, new_id, now


def create(
    store: Store, project_id: str, content: BinaryIO, filename: str, purpose: str, lifetime: int | None = None
) -> FileObject:
    row = write_blob(store, project_id, content, filename, purpose)
    row.expires_at = None if lifetime is None else row.created_at + lifetime
    with store.write() as session:
        session.add(row)
    return _to_wire(row)


def write_blob(store: Store, project_id: str, content: BinaryIO, filename: str, purpose: str) -> FileRow:
    """Stores the bytes, and returns the row for the caller's transaction to add."""
    file_id = new_id("file-")
    blob = f"files/{file_id}"
    size = store.blobs.put_file(blob, content)
    return FileRow(
        id=file_id,
        project_id=project_id,
        created_at=now(),
        filename=filename,
        purpose=purpose,
        bytes=size,
        blob=blob,
    )


def get(store: Store, project_id: str, file_id: str) -> FileObject:
    with store.read() as session:
        return _to_wire(require(session, project_id, file_id))


def content_path(store: Store, project_id: str, file_id: str) -> Path:
    with store.read() as session:
        return path_of(store, require(session, project_id, file_id))


def page(
    store: Store, project_id: str, cursor: Cursor, purpose: str | None, oldest_first: bool
) -> Page[FileObject]:
    filters = [_visible()] if purpose is None else [_visible(), FileRow.purpose == purpose]
    with store.read() as session:
        owner = FileRow.project_id == project_id
        return read_page(
            session, FileRow, cursor, _to_wire, owner=owner, filters=filters, oldest_first=oldest_first
        )


def delete(store: Store, project_id: str, file_id: str) -> None:
    with store.write() as session:
        require(session, project_id, file_id).deleted_at = now()
    sweep(store)


def sweep(store: Store) -> None:
    """Frees the bytes of deleted and expired files."""
    needed = exists().where(
        JobRow.status.in_(UNFINISHED),
        or_(JobRow.training_file == FileRow.id, JobRow.validation_file == FileRow.id),
    )
    # As a writer, so that a job that is being created with one of the files is seen.
    with store.write() as session:
        unused = session.scalars(select(FileRow).where(FileRow.blob.is_not(None), ~_visible(), ~needed)).all()
    for row in unused:
        assert row.blob is not None
        store.blobs.delete(row.blob)
        with store.write() as session:
            session.execute(update(FileRow).filter_by(id=row.id).values(blob=None))


def require(session: Session, project_id: str, file_id: str, param: str = "file_id") -> FileRow:
    row = session.scalar(select(FileRow).filter_by(project_id=project_id, id=file_id).where(_visible()))
    if row is None:
        raise NotFoundError(
            f"There is no file '{file_id}'. It may have been deleted, or have expired.",
            param=param,
            code="file_not_found",
        )
    return row


def path_of(store: Store, row: FileRow) -> Path:
    assert row.blob is not None, "the bytes of a visible or needed file are kept"
    return store.blobs.local_path(row.blob)


def _visible() -> ColumnElement[bool]:
    return FileRow.deleted_at.is_(None) & (FileRow.expires_at.is_(None) | (FileRow.expires_at > now()))


def _to_wire(row: FileRow) -> FileObject:
    return FileObject.model_validate(row, from_attributes=True)
