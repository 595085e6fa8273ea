"""Compares two filled templates."""

import operator
from collections.abc import Callable
from dataclasses import dataclass

from rollcall.graders.grade import Grade
from rollcall.graders.sample import Sample
from rollcall.templates import fill
from rollcall.types.base import JsonObject
from rollcall.types.graders import StringCheckGrader

_OPERATIONS: dict[str, Callable[[str, str], bool]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "like": lambda text, reference: reference in text,
    "ilike": lambda text, reference: reference.casefold() in text.casefold(),
}


@dataclass(frozen=True, slots=True)
class StringCheck:
    grader: StringCheckGrader

    async def score(self, sample: Sample, item: JsonObject) -> Grade:
        namespaces = {"sample": sample.to_json(), "item": item}
        text, reference = fill(self.grader.input, namespaces), fill(self.grader.reference, namespaces)
        return Grade(float(_OPERATIONS[self.grader.operation](text, reference)))
