"""Qwen 2.5 and 3: `<tool_call>\\n{"name": "f", "arguments": {"a": 1}}\\n</tool_call>`."""

from collections.abc import Sequence

from rollcall_worker.rendering.calls import dump_json, json_calls, object_text
from rollcall_worker.rendering.families.base import Family, split_tagged
from rollcall_worker.rendering.lark import Lark, literal
from rollcall_worker.rendering.messages import Message, Tool, ToolCall

_CLOSER = "</tool_call>"


class QwenJson(Family):
    name = "qwen-json"
    call_opener = "<tool_call>"
    stops: tuple[str, ...] = ("<|endoftext|>",)
    takes_tools = True

    def read_calls(self, text: str, tools: Sequence[Tool]) -> tuple[list[ToolCall], str]:
        bodies, content = split_tagged(text, self.call_opener, _CLOSER)
        return [call for body in bodies for call in json_calls(body)], content

    def write(self, message: Message) -> str:
        calls = [f"{self.call_opener}\n{object_text(call)}\n{_CLOSER}" for call in message.tool_calls]
        return "\n".join(filter(None, [message.content, *calls]))

    def call_grammar(self, lark: Lark, tool: Tool) -> str:
        head = literal(f'\n{{"name": {dump_json(tool.name)}, "arguments":')
        tail = lark.framing(f"}}\n{_CLOSER}")
        return f'{head} " " {lark.json(tool.parameters)} {tail}'
