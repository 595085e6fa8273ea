"""A model's own chat template, and what can be learnt by running it."""

import re
from typing import Any

from rollcall_worker.rendering.errors import RenderError
from rollcall_worker.rendering.vocabulary import PLACEHOLDER

Json = dict[str, Any]

_QUESTION = {"role": "user", "content": "?"}
_SYSTEM = {"role": "system", "content": PLACEHOLDER}
_ANSWER = {"role": "assistant", "content": "!"}


class Template:
    def __init__(self, tokenizer: Any) -> None:
        if not tokenizer.chat_template:
            raise RenderError(
                "This model has no chat template, so it is probably a base model. Choose its "
                "instruction-tuned version, or put a chat_template.jinja in a local copy."
            )
        self._tokenizer = tokenizer
        self.source: str = tokenizer.get_chat_template(tools=[])
        if PLACEHOLDER not in self.probe([{"role": "user", "content": PLACEHOLDER}]):
            raise RenderError(
                "This model's chat template does not take plain text messages. Choose a text model."
            )
        self.takes_system = PLACEHOLDER in self.probe([_SYSTEM, _QUESTION])
        self.takes_later_system = PLACEHOLDER in self.probe([_QUESTION, _ANSWER, _SYSTEM, _QUESTION])
        parameters = {"type": "object", "properties": {}}
        function = {"name": "probed_tool", "description": "?", "parameters": parameters}
        self.takes_tools = "probed_tool" in self.probe(tools=[{"type": "function", "function": function}])

    def render(
        self, messages: list[Json], tools: list[Json] | None = None, *, header: bool = True, **variables: Any
    ) -> str:
        """`header` adds the opening of the next assistant turn."""
        try:
            text: str = self._tokenizer.apply_chat_template(
                messages, tools=tools, add_generation_prompt=header, tokenize=False, **variables
            )
        except Exception as error:  # a template is a program, and may raise anything
            raise RenderError(f"The model's chat template rejects this conversation: {error}") from error
        return text

    def probe(self, messages: list[Json] | None = None, **options: Any) -> str:
        """What the template writes for a made-up chat, or nothing if it refuses."""
        try:
            return self.render(messages or [_QUESTION], **options)
        except RenderError:
            return ""

    def end_of_answer(self, control_pattern: re.Pattern[str]) -> str | None:
        """The control token that the template puts after an assistant's answer."""
        text = self.probe([_QUESTION, {"role": "assistant", "content": PLACEHOLDER}], header=False)
        match = control_pattern.match(text.partition(PLACEHOLDER)[2].lstrip())
        return match[0] if match else None
