"""What each `reasoning_effort` does on one model: its own switch where it has one, or else a budget."""

import re
from dataclasses import dataclass
from typing import Any

from rollcall_worker.rendering.messages import ReasoningEffort
from rollcall_worker.rendering.template import Template

# A thinking budget is the smaller of a number of tokens and a share of the turn.
_BUDGETS = {"none": (0, 0.0), "low": (1024, 0.25), "medium": (4096, 0.5), "high": (16384, 0.75)}
# The template's own levels that can stand for an effort, best first.
_LEVELS = {
    "none": ("none", "low"),
    "low": ("low", "high"),
    "medium": ("medium", "high"),
    "high": ("high", "xhigh"),
}


@dataclass(frozen=True, slots=True)
class Effort:
    variables: dict[str, Any]  # for the chat template
    limit: tuple[int, float] | None = None

    def budget(self, max_tokens: int) -> int | None:
        """How many of a turn's tokens may go to thinking; None if all may."""
        return None if self.limit is None else min(self.limit[0], int(self.limit[1] * max_tokens))

    def describe(self) -> str:
        effects = [f"sets the chat template's {name} to {value}" for name, value in self.variables.items()]
        if self.limit == _BUDGETS["none"]:
            effects.append("closes any thinking block as soon as the model opens it")
        elif self.limit:
            tokens, share = self.limit
            effects.append(
                f"closes any thinking block after {tokens} tokens or {share:.0%} of the turn's limit, "
                "whichever is less"
            )
        return " and ".join(effects) or "leaves thinking as the model's chat template sets it"


def resolve_effort(template: Template, effort: ReasoningEffort) -> Effort:
    if effort == "default":
        return Effort({})
    variables: dict[str, Any] = {}
    if "enable_thinking" in template.source:
        variables["enable_thinking"] = effort != "none"
        if effort == "none":
            return Effort(variables, _BUDGETS[effort])

    def prompt_at(level: str) -> str:
        return template.probe(reasoning_effort=level, **variables)

    prompts = {level: prompt_at(level) for level in ("none", "low", "medium", "high", "xhigh")}
    if len(set(prompts.values())) == 1:
        return Effort(variables, _BUDGETS[effort])
    if not re.search("[\"']none[\"']", template.source):  # it would print the word without knowing it
        prompts["none"] = ""
    level = next((level for level in _LEVELS[effort] if prompts[level]), None)
    if level is None:
        return Effort(variables, _BUDGETS[effort])
    is_enough = effort == "high" or (effort != "none" and prompts[level] != prompts["high"])
    return Effort({**variables, "reasoning_effort": level}, None if is_enough else _BUDGETS[effort])
