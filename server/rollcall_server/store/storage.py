"""Which storage the settings name."""

import re
from pathlib import Path
from urllib.parse import unquote

from rollcall_server.settings import Settings
from rollcall_server.store.blobs import Blobs
from rollcall_server.store.folder import FolderBlobs

_FORMS = "Use s3://bucket/prefix, or a folder: /mnt/rollcall or file:///mnt/rollcall."


def open_blobs(settings: Settings) -> Blobs:
    url = settings.storage_url
    if url is None:
        return FolderBlobs(settings.data_dir / "blobs", "ROLLCALL_DATA_DIR")
    scheme, has_scheme, rest = url.partition("://")
    if not has_scheme or (scheme == "file" and rest.startswith("/")):
        folder = Path(unquote(rest) if has_scheme else url)
        return FolderBlobs(folder.expanduser().resolve(), "ROLLCALL_STORAGE_URL")
    if scheme not in ("s3", "file"):
        raise SystemExit(f"ROLLCALL_STORAGE_URL: the scheme {scheme}:// is not supported. {_FORMS}")
    if scheme == "file" or not re.fullmatch(r"[\w.-]+(/[^/?#]+)*/?", rest):
        raise SystemExit(
            f"ROLLCALL_STORAGE_URL is malformed. {_FORMS} Keys and the endpoint go in the AWS_* variables."
        )
    try:
        from rollcall_server.store.bucket import BucketBlobs
    except ImportError:
        raise SystemExit("S3 needs s3fs. Install Rollcall with its `cluster` extra.") from None
    return BucketBlobs(rest.rstrip("/"), settings.data_dir / "cache")
