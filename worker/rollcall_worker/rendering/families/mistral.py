"""Mistral: `[TOOL_CALLS]f[ARGS]{"a": 1}`, or in older models `[TOOL_CALLS]` and a JSON list of calls."""

from collections.abc import Sequence

from rollcall_worker.rendering.calls import arguments_text, checked_call, dump_json, json_calls, malformed
from rollcall_worker.rendering.families.base import Family, Reply, Thinking
from rollcall_worker.rendering.lark import Lark, either, literal
from rollcall_worker.rendering.messages import Message, Tool, ToolCall


class Mistral(Family):
    name = "mistral"
    thinking = Thinking("[THINK]", "[/THINK]")
    call_opener = "[TOOL_CALLS]"
    takes_tools = True

    def __init__(self, template: str) -> None:
        self._writes_ids = "[CALL_ID]" in template

    def read_calls(self, text: str, tools: Sequence[Tool]) -> tuple[list[ToolCall], str]:
        calls = []
        for part in text.split(self.call_opener):
            head, has_arguments, arguments = part.partition("[ARGS]")
            name = head.partition("[CALL_ID]")[0].strip()
            error = "Write the tool's name, then [ARGS] and a JSON object."
            calls.append(
                checked_call(name, arguments, arguments) if has_arguments else malformed("", part, error)
            )
        return calls, ""

    def write(self, message: Message) -> str:
        text = message.content
        for call in message.tool_calls:
            call_id = f"[CALL_ID]{call.id}" if self._writes_ids else ""
            text += f"{self.call_opener}{call.name}{call_id}[ARGS]{arguments_text(call)}"
        return text

    def call_grammar(self, lark: Lark, tool: Tool) -> str:
        call_id = f"({lark.framing('[CALL_ID]')} /[a-zA-Z0-9]{{9}}/)?" if self._writes_ids else ""
        return f"{literal(tool.name)} {call_id} {lark.framing('[ARGS]')} {lark.json(tool.parameters)}"


class MistralList(Family):
    name = "mistral-list"
    call_opener = "[TOOL_CALLS]"
    takes_tools = True
    writes_history = False  # these models do not think, and expect the tools before the latest question

    def read_calls(self, text: str, tools: Sequence[Tool]) -> tuple[list[ToolCall], str]:
        return [call for part in text.split(self.call_opener) for call in json_calls(part)], ""

    def calls_grammar(self, lark: Lark, reply: Reply) -> str:
        call = lark.rule(either(self.call_grammar(lark, tool) for tool in reply.tools))
        more = f'(", " {call})*' if reply.many_calls else ""
        return f'" "? "[" {call} {more} "]"'

    def call_grammar(self, lark: Lark, tool: Tool) -> str:
        head = literal(f'{{"name": {dump_json(tool.name)}, "arguments": ')
        return f'{head} {lark.json(tool.parameters)} "}}"'
