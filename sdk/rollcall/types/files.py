"""Uploaded files and result files."""

from typing import Literal

from rollcall.types.common import Resource

UploadPurpose = Literal["fine-tune", "evals", "user_data", "batch", "assistants", "vision"]


class FileObject(Resource):
    object: Literal["file"] = "file"
    bytes: int
    created_at: int
    expires_at: int | None
    filename: str
    purpose: UploadPurpose | Literal["fine-tune-results"]
    status: Literal["processed"] = "processed"
    status_details: str | None = None
