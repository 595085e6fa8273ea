"""gpt-oss: a turn is a series of messages, each with a channel; one with a recipient is a call."""

import re
from collections.abc import Sequence

from rollcall_worker.rendering.calls import arguments_text, checked_call, malformed
from rollcall_worker.rendering.families.base import Family, Reply, Thinking
from rollcall_worker.rendering.lark import ANY_TEXT, Lark, either, literal
from rollcall_worker.rendering.messages import Message, Tool

_START, _END = "<|start|>assistant", "<|end|>"
_RECIPIENT = re.compile(r"\bto=(?:functions\.)?([^\s<]*)")


class Harmony(Family):
    name = "harmony"
    thinking = Thinking("<|channel|>analysis<|message|>", _END, trailer=_START)
    stops = ("<|return|>", "<|call|>", "<|endoftext|>")
    takes_tools = True
    always_thinks = True
    one_call_a_message = True

    def read(self, reply: str, tools: Sequence[Tool], *, partial: bool) -> Message:
        texts: list[str] = []
        thoughts: list[str] = []
        calls = []
        for part in reply.split(_END):
            header, has_body, body = part.partition("<|message|>")
            if partial and not has_body:
                break
            if recipient := _RECIPIENT.search(header):
                name, error = recipient[1], "The call has no arguments."
                calls.append(checked_call(name, body, body) if has_body else malformed(name, "", error))
            elif has_body:
                (thoughts if "<|channel|>analysis" in header else texts).append(body)
            elif "<|" not in header:  # the model wrote no header at all
                texts.append(header)
        content, reasoning = ("\n".join(filter(None, parts)) for parts in (texts, thoughts))
        return Message("assistant", content, reasoning, () if partial else tuple(calls))

    def write(self, message: Message) -> str:
        if not message.tool_calls:
            return f"<|channel|>final<|message|>{message.content}"
        parts = [f"<|channel|>commentary<|message|>{message.content}"] if message.content else []
        parts += [
            f" to=functions.{call.name}<|channel|>commentary json<|message|>{arguments_text(call)}"
            for call in message.tool_calls
        ]
        return (_END + _START).join(parts)

    def reply_grammar(self, lark: Lark, reply: Reply) -> str:
        # `<|call|>` ends the turn, so there is never a second call.
        choices = [self.call_grammar(lark, tool) for tool in reply.tools]
        if reply.answer is not None:
            body = ANY_TEXT if reply.answer == "text" else lark.json(reply.answer)
            choices.append(f"{lark.framing('<|channel|>final<|message|>')} {body}")
        return either(choices)

    def call_grammar(self, lark: Lark, tool: Tool) -> str:
        recipient, channel = f" to=functions.{tool.name}", "<|channel|>commentary"
        header = either(map(lark.framing, [f"{channel}{recipient} ", f"{recipient}{channel} "]))
        content_type = f"{lark.framing('<|constrain|>')}? {literal('json')}"
        return f"{header} {content_type} {lark.framing('<|message|>')} {lark.json(tool.parameters)}"
