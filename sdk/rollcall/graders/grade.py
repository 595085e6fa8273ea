"""The outcome of grading one sample."""

from dataclasses import dataclass, field
from typing import Literal, Protocol

from rollcall.graders.sample import Sample
from rollcall.types.base import JsonObject
from rollcall.types.graders import GraderErrors, JudgeUsage

ErrorKind = Literal["sample_parse", "invalid_variable", "model_grader_server", "other"]


@dataclass(frozen=True, slots=True)
class Grade:
    reward: float | None  # None: the grader failed, which is not a reward of 0
    parts: dict[str, float] = field(default_factory=dict)  # by grader name
    errors: GraderErrors = field(default_factory=GraderErrors)
    failure: str | None = None  # why there is no reward, naming the grader
    permanent: bool = False  # every other sample will fail in the same way
    usage: dict[str, JudgeUsage] = field(default_factory=dict)  # by judge model
    seconds: float = 0.0

    @property
    def error_kind(self) -> ErrorKind | None:
        """The series that counts this grade in a job's metrics."""
        if self.errors.sample_parse_error:
            return "sample_parse"
        if self.errors.invalid_variable_error:
            return "invalid_variable"
        if self.errors.model_grader_server_error:
            return "model_grader_server"
        return "other" if self.reward is None else None


class Scorer(Protocol):
    """One grader type. It lets MissingVariableError pass, and reports other failures in the grade."""

    async def score(self, sample: Sample, item: JsonObject) -> Grade: ...
