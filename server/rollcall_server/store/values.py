"""Text and JSON in a form that both databases hold."""

import json
from typing import Any


def valid_text(value: str) -> str:
    """Replaces lone surrogates, which no database and no JSON reply can hold, and NUL."""
    return value.encode(errors="replace").decode().replace("\0", "?")


def to_json(value: Any) -> str:
    """NUL stays, as an escape. NaN and infinity, which are not JSON, become null."""
    try:
        return valid_text(json.dumps(value, ensure_ascii=False, allow_nan=False))
    except ValueError:
        return to_json(json.loads(json.dumps(value), parse_constant=lambda _: None))
