"""Runs graders. Needs no server: HTTP and the judge are passed in."""

from rollcall.graders.grade import Grade
from rollcall.graders.grading import Grading
from rollcall.graders.sample import Sample, new_trace_id
from rollcall.graders.score_model import Judge

__all__ = ["Grade", "Grading", "Judge", "Sample", "new_trace_id"]
