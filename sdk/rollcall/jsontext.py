"""JSON and text that come from outside: from a file, a model or a user's server."""

import json
import re
import sys
from typing import Any

from pydantic_core import from_json

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def parse(text: str) -> Any:
    """Raises ValueError for what could not be sent on: NaN, infinity, lone surrogates, very deep nesting."""
    value = from_json(text)
    try:
        encode(value)
    except ValueError:
        raise ValueError("NaN and Infinity are not JSON numbers") from None
    return value


def encode(value: Any) -> bytes:
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace")  # which writes a lone surrogate as JSON does


def loose_object(text: str) -> dict[str, Any]:
    """The object in a reply, however sloppy its strings and numbers are. Empty if there is none."""
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def number_at(text: str, key: str) -> float | None:
    """The value of `key`, if the whole text is one JSON object and the value is a finite number."""
    value: Any = loose_object(text).get(key)
    return float(value) if type(value) in (int, float) and abs(value) <= sys.float_info.max else None


def clean(text: str) -> str:
    """Replaces NUL and lone surrogates, which databases and tokenizers refuse."""
    return _UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", text)
