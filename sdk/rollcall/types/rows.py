"""One line of a training or validation file."""

import json
from functools import lru_cache

from jsonschema import Draft202012Validator, SchemaError
from pydantic import ConfigDict, Field, StrictBool, field_validator

from rollcall.types.base import Request
from rollcall.types.messages import ChatMessage, ChatMessages, ChatTool, ChatTools


class Row(Request):
    """What the model sees of a row. Any other key is for tools and graders, which get the row as written."""

    model_config = ConfigDict(extra="ignore")

    messages: ChatMessages
    tools: ChatTools = Field(default_factory=list)
    parallel_tool_calls: StrictBool = True

    @field_validator("messages")
    @classmethod
    def _awaits_an_answer(cls, messages: list[ChatMessage]) -> list[ChatMessage]:
        if messages[-1].role == "assistant":
            raise ValueError(
                "the last message is the assistant's, which the model is to write. "
                "Move it to a key of its own, such as reference_answer"
            )
        return messages

    @field_validator("tools")
    @classmethod
    def _have_json_schemas(cls, tools: list[ChatTool]) -> list[ChatTool]:
        for tool in tools:
            if fault := _schema_fault(json.dumps(tool.function.parameters)):
                raise ValueError(f"the parameters of '{tool.function.name}' are not a JSON schema {fault}")
        return tools


@lru_cache(maxsize=256)  # rows repeat their tools, and checking a schema takes milliseconds
def _schema_fault(schema: str) -> str | None:
    try:
        Draft202012Validator.check_schema(json.loads(schema))
    except SchemaError as error:
        return f"at {error.json_path}: {error.context[0].message if error.context else error.message}"
    except RecursionError:
        return "that can be checked: they are nested too deeply"
    return None
