"""Any other format, read by the `response_template` that the model's tokenizer carries."""

from collections.abc import Sequence
from typing import Any

from transformers.utils.chat_parsing import ResponseParser
from transformers.utils.chat_parsing.response_templates import load_response_template

from rollcall_worker.rendering.calls import dump_json, malformed, object_call
from rollcall_worker.rendering.errors import RenderError
from rollcall_worker.rendering.families.base import Family, Reply, tool_json
from rollcall_worker.rendering.lark import Lark
from rollcall_worker.rendering.messages import Message, Tool, ToolCall
from rollcall_worker.rendering.template import Json
from rollcall_worker.rendering.vocabulary import map_strings, unquote

_REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking")
_AS_TEXT = {"content": "text", "transform": "{content}"}
_DELIMITERS = ("open", "open_pattern", "close", "close_pattern", "repeats")


class ResponseTemplate(Family):
    name = "response-template"
    takes_tools = True
    writes_history = False

    def __init__(self, spec: Json) -> None:
        # The same fields read as bare text, which cannot fail: a bad call must not take the rest with it.
        fields = {
            name: _AS_TEXT | {key: field[key] for key in _DELIMITERS if key in field}
            for name, field in spec["fields"].items()
        }
        try:
            self._spec = load_response_template(spec)
            self._outline = load_response_template(spec | {"fields": fields, "defaults": {}})
        except ValueError as error:
            raise RenderError(f"This model's response_template is not valid: {error}") from error

    def lead(self, header: str) -> str:
        return super().lead(header) or str(self._spec.truncate_past_last_anchor(header))

    def read(self, reply: str, tools: Sequence[Tool], *, partial: bool) -> Message:
        parser = ResponseParser(self._outline, prefix="")
        events = parser.feed(reply) + ([] if partial else parser.finalize()[1])

        def text_of(*fields: str) -> str:
            chunks = [
                event["text"]
                for event in events
                if event["type"] == "region_chunk" and event["field"] in fields
            ]
            return "".join(chunks).strip()

        has_calls = any(event["field"] == "tool_calls" for event in events)
        calls = self._calls(reply, text_of("tool_calls"), tools) if has_calls and not partial else []
        return Message("assistant", text_of("content"), text_of(*_REASONING_FIELDS), tuple(calls))

    def _calls(self, reply: str, raw: str, tools: Sequence[Tool]) -> list[ToolCall]:
        try:
            parser = ResponseParser(self._spec, prefix="", tools=list(map(tool_json, tools)))
            parser.feed(reply)
            found: list[Any] = map_strings(parser.finalize()[0]["tool_calls"], unquote)
            return [object_call(call.get("function", call), dump_json(call)) for call in found]
        except Exception as error:  # each of the template's parsers fails in its own way
            return [malformed("", raw, unquote(f"The call cannot be read: {error}")[:200])]

    def reply_grammar(self, lark: Lark, reply: Reply) -> str:
        if reply.tools or reply.answer == "text":
            raise RenderError(
                "This model's tool calls can be read but not constrained. With tools, leave out tool_choice, "
                "parallel_tool_calls and response_format."
            )
        return super().reply_grammar(lark, reply)
