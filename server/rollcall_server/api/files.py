"""/v1/files"""

from typing import Annotated, Literal

from fastapi import APIRouter, File, Query, UploadFile
from fastapi.responses import StreamingResponse
from pydantic import Field

from rollcall.types.base import Request
from rollcall.types.common import Deleted, Page
from rollcall.types.files import FileObject, UploadPurpose
from rollcall_server.api.auth import AppStore, ProjectId
from rollcall_server.api.errors import ApiError
from rollcall_server.api.paging import PageQuery
from rollcall_server.store import files

router = APIRouter(prefix="/files", tags=["Files"])

_BYTES = "application/octet-stream"


class FileForm(Request):
    file: UploadFile
    purpose: UploadPurpose
    anchor: Literal["created_at"] | None = Field(None, alias="expires_after[anchor]")
    seconds: int | None = Field(None, alias="expires_after[seconds]", ge=3600, le=2_592_000)


class FileQuery(PageQuery):
    limit: int = Field(10_000, ge=1, le=10_000)
    order: Literal["asc", "desc"] = "desc"
    purpose: str | None = None


@router.post("")
def create_file(store: AppStore, project_id: ProjectId, form: Annotated[FileForm, File()]) -> FileObject:
    if form.anchor and form.seconds is None:
        message = "Give expires_after[seconds] as well as its anchor."
        raise ApiError(400, message, param="expires_after[seconds]", code="missing_required_parameter")
    return files.create(
        store, project_id, form.file.file, form.file.filename or "upload", form.purpose, form.seconds
    )


@router.get("")
def list_files(
    store: AppStore, project_id: ProjectId, query: Annotated[FileQuery, Query()]
) -> Page[FileObject]:
    return files.page(store, project_id, query.cursor, query.purpose, oldest_first=query.order == "asc")


@router.get("/{file_id}")
def retrieve_file(store: AppStore, project_id: ProjectId, file_id: str) -> FileObject:
    return files.get(store, project_id, file_id)


@router.get(
    "/{file_id}/content", response_class=StreamingResponse, responses={200: {"content": {_BYTES: {}}}}
)
def download_file(store: AppStore, project_id: ProjectId, file_id: str) -> StreamingResponse:
    size, chunks = files.content(store, project_id, file_id)
    return StreamingResponse(chunks, media_type=_BYTES, headers={"content-length": str(size)})


@router.delete("/{file_id}")
def delete_file(store: AppStore, project_id: ProjectId, file_id: str) -> Deleted:
    """An unfinished job that uses the file is not affected."""
    files.delete(store, project_id, file_id)
    return Deleted(id=file_id, object="file")
