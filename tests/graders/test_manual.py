"""The examples of docs/tools-and-graders.md work as they are written."""

import json
import re
from pathlib import Path

from pydantic import TypeAdapter

from rollcall.types.graders import Grader
from rollcall.types.rows import Row

PAGE = (Path(__file__).parents[2] / "docs/tools-and-graders.md").read_text()


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_row_holds_what_the_judge_reads():
    row, _, grader = map(json.loads, examples("json"))
    assert Row.model_validate(row).tools[0].function.name == "get_tide"
    [variable] = TypeAdapter(Grader).validate_python(grader).item_variables()
    assert variable.look_up({"item": row}) == "06:40"


def test_a_grader_runs_without_a_server():
    names = {}
    exec(examples("python")[-1], names)
    assert names["grade"].reward == 1
