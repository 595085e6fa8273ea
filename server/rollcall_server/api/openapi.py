"""Prints the OpenAPI document: `python -m rollcall_server.api.openapi > openapi.yaml`. Needs PyYAML."""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from rollcall_server.api.app import create_app
from rollcall_server.settings import Settings
from rollcall_server.store import Store


def document() -> str:
    with TemporaryDirectory() as folder:
        settings = Settings.model_construct(data_dir=Path(folder))  # the environment may name a real database
        with closing(Store(settings)) as store:
            schema = create_app(store).openapi()
    return yaml.safe_dump(schema, sort_keys=False, width=110)


if __name__ == "__main__":
    print(document(), end="")
