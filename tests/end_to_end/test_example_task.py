"""The demo's task cannot be solved without its tool, and its grader pays for no shortcut."""

import json
import runpy
from types import SimpleNamespace

import pytest

from rollcall_server.bundled import bundled

warehouse = SimpleNamespace(**runpy.run_path(str(bundled("examples/demo/warehouse.py"))))
(TASK,) = warehouse.make_tasks("valid", 1)
STOCK = TASK["stock"]


def score(answer):
    return warehouse.grade({"sample": {"output_text": answer}, "item": TASK})["score"]


def look_up(name):
    return warehouse.get_stock({"arguments": json.dumps({"item": name}), "item": TASK})["output"]


@pytest.mark.parametrize(
    "form", ["{count}", "There are {count} {part} under {code}.", "**{count}** in stock"]
)
def test_any_wording_of_the_count_is_right(form):
    assert score(form.format(**STOCK)) == 1


def test_shortcuts_score_nothing():
    every_count = " ".join(map(str, range(100, 1000)))
    assert [score(answer) for answer in ("", json.dumps(TASK["messages"]), every_count)] == [0, 0, 0]


def test_the_count_takes_two_calls():
    assert str(STOCK["count"]) not in json.dumps([TASK["messages"], TASK["tools"], look_up(STOCK["part"])])
    assert STOCK["code"] in look_up(STOCK["part"])
    assert json.loads(look_up(STOCK["code"])) == {"count": STOCK["count"]}


def test_the_splits_share_no_part():
    parts = " ".join(warehouse.PARTS.values()).split()
    assert len(parts) == len(set(parts))
