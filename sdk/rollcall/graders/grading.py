"""Runs a grader of any type."""

import asyncio
import time
from collections.abc import Iterable
from dataclasses import replace

from rollcall.calls import Http
from rollcall.graders.endpoint import Endpoint
from rollcall.graders.grade import Grade, Scorer
from rollcall.graders.sample import Sample
from rollcall.graders.score_model import Judge, ScoreModel
from rollcall.graders.string_check import StringCheck
from rollcall.templates import MissingVariableError
from rollcall.types.base import JsonObject
from rollcall.types.graders import EndpointGrader, Grader, GraderErrors, ScoreModelGrader, StringCheckGrader


class Grading:
    """Make one for a whole job: an endpoint's rate limit holds across the calls of one `Grading`."""

    def __init__(
        self,
        grader: Grader,
        *,
        http: Http | None = None,
        judge: Judge | None = None,
        backoff_seconds: float = 1.0,
    ) -> None:
        self.grader = grader
        self._scorer = _scorer(grader, http, judge, backoff_seconds)
        self._item_variables = grader.item_variables()

    async def grade(self, sample: Sample, item: JsonObject) -> Grade:
        """Failures come back in the grade, not as exceptions."""
        started = time.monotonic()
        try:
            for variable in self._item_variables:  # first, so that a faulty row is never blamed on the answer
                variable.look_up({"item": item})
            grade = await self._scorer.score(sample, item)
        except MissingVariableError as error:
            grade = _grade_without(error, sample)
        name = self.grader.name
        return replace(
            grade,
            parts=grade.parts if grade.reward is None else {name: grade.reward, **grade.parts},
            failure=grade.failure and f"The grader '{name}' failed: {grade.failure}",
            seconds=time.monotonic() - started,
        )

    async def grade_group(self, samples: Iterable[Sample], item: JsonObject) -> list[Grade]:
        """Grades the attempts at one task, and keeps their order."""
        return await asyncio.gather(*(self.grade(sample, item) for sample in samples))


def _scorer(grader: Grader, http: Http | None, judge: Judge | None, backoff_seconds: float) -> Scorer:
    match grader:
        case StringCheckGrader():
            return StringCheck(grader)
        case ScoreModelGrader():
            if judge is None:
                raise ValueError("a score_model grader needs `judge`")
            return ScoreModel(grader, judge, backoff_seconds)
        case EndpointGrader():
            if http is None:
                raise ValueError("an endpoint grader needs `http`")
            return Endpoint(grader, http, backoff_seconds)


def _grade_without(error: MissingVariableError, sample: Sample) -> Grade:
    """What the answer lacks scores 0, so that malformed answers lose. What the row lacks gives no reward."""
    errors = GraderErrors(invalid_variable_error=True, invalid_variable_error_details=str(error))
    if error.variable.namespace == "item":
        return Grade(None, errors=errors, failure=f"{error} in the row")
    if error.variable.steps[0] == "output_json" and sample.to_json()["output_json"] is None:
        errors.sample_parse_error = True
        errors.sample_parse_error_details = "the answer is not JSON"
    return Grade(0.0, errors=errors)
