"""Checks the JSON schemas of tools and of response formats."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any


def schema_fault(schema: Mapping[str, Any]) -> str | None:
    """What is wrong with it, in words that go on from "not a JSON schema"."""
    try:
        return _fault(json.dumps(schema))
    except RecursionError:
        return "that can be checked: it is nested too deeply"


@lru_cache(maxsize=256)  # rows and chats repeat their schemas, and a check takes milliseconds
def _fault(text: str) -> str | None:
    # Imported late, to keep the API's start short.
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for

    schema = json.loads(text)
    names_a_draft = isinstance(schema.get("$schema"), str)
    draft: Any = validator_for(schema if names_a_draft else {}, default=Draft202012Validator)
    try:
        # The format checker would hold each `pattern` to Python's dialect, which lacks \p{L} and (?<name>).
        draft.check_schema(schema, format_checker=None)
    except SchemaError as error:
        return f"at {error.json_path}: {error.context[0].message if error.context else error.message}"
    return None
