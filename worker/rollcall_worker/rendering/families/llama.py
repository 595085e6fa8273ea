"""Llama 3.1 to 3.3: a turn that is only `{"name": "f", "parameters": {"a": 1}}` is a call."""

import re
from collections.abc import Sequence

from rollcall_worker.rendering.calls import json_calls, object_text
from rollcall_worker.rendering.families.base import Family, Reply
from rollcall_worker.rendering.lark import ANY_TEXT, Lark, either
from rollcall_worker.rendering.messages import Message, Tool, ToolCall
from rollcall_worker.rendering.schemas import moved

_CALL_START = re.compile(
    r'\s*\{\s*(?:"type"\s*:\s*"function"\s*,\s*)?(?:"name"\s*:\s*"(?P<name>[^"]*)"\s*,?\s*)?'
    r'(?P<arguments>"parameters"|"arguments")?'
)


class Llama(Family):
    name = "llama3"
    call_opener = "<|python_tag|>"  # which the model often leaves out
    stops = ("<|eot_id|>", "<|eom_id|>", "<|end_of_text|>")
    takes_tools = True
    one_call_a_message = True

    def read(self, reply: str, tools: Sequence[Tool], *, partial: bool) -> Message:
        start = _CALL_START.match(reply) if tools else None
        if start and partial:
            return Message("assistant")  # a call and a JSON answer begin alike
        if start and (start["arguments"] or any(tool.name == start["name"] for tool in tools)):
            reply = self.call_opener + reply
        return super().read(reply, tools, partial=partial)

    def read_calls(self, text: str, tools: Sequence[Tool]) -> tuple[list[ToolCall], str]:
        return [call for part in text.split(self.call_opener) for call in json_calls(part)], ""

    def write(self, message: Message) -> str:
        calls = "; ".join(object_text(call, "parameters") for call in message.tool_calls)
        return message.content + (self.call_opener if message.content and calls else "") + calls

    def reply_grammar(self, lark: Lark, reply: Reply) -> str:
        choices = []
        if reply.answer == "text":
            prose = rf"({ANY_TEXT} & ~/[\s\x1c-\x1f]*\{{(?s:.*)/)"
            choices.append(lark.text(without=[self.thinking.opener, self.call_opener], matching=prose))
        elif reply.answer is not None:
            choices.append(lark.json(reply.answer))
        if reply.tools:
            call = lark.rule(either(self.call_grammar(lark, tool) for tool in reply.tools))
            more = f'("; " {call})*' if reply.many_calls else ""
            choices.append(f"{lark.framing(self.call_opener)}? {call} {more}")
        return either(choices)

    def call_grammar(self, lark: Lark, tool: Tool) -> str:
        # As a schema, not as literals, which would shut out a JSON answer that begins the same way.
        properties = {
            "name": {"const": tool.name},
            "parameters": moved(tool.parameters, "#/properties/parameters"),
        }
        return lark.json(
            {
                "type": "object",
                "properties": properties,
                "required": list(properties),
                "additionalProperties": False,
            }
        )
