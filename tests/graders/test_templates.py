import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rollcall.templates import MissingVariableError, fill, variables

NAMESPACES = {
    "item": {
        "a": {"b": "é"},
        "n": 10**30,
        "none": None,
        "list": [1, {"k": "é"}],
        "two words": "x",
        "k-1": "y",
    },
    "sample": {"output_text": "text", "output_tools": [{"function": {"name": "f"}}]},
}


@pytest.mark.parametrize(
    ("template", "filled"),
    [
        ("{{item.a.b}} {{ sample.output_text }}", "é text"),
        ("{{sample.output_tools[0].function.name}}", "f"),
        ("{{item.n}} {{item.none}} {{item.list}}", f'{10**30} null [1, {{"k": "é"}}]'),
        ("{{item.list[-1].k}} {{item['two words']}} {{item.k-1}}", "é x y"),
        ('{{"result": 1}} {"a": {"b": {{item.list[0]}}}}', '{{"result": 1}} {"a": {"b": 1}}'),
        ("{{{item.a.b}}}", "{é}"),
    ],
)
def test_fill(template, filled):
    variables(template)
    assert fill(template, NAMESPACES) == filled


@pytest.mark.parametrize(
    "path", ["item.x", "item.a.b.c", "item.a.b[0]", "item.list[2]", "item.list.k", "item.a[0]"]
)
def test_a_missing_path_is_named(path):
    with pytest.raises(MissingVariableError) as raised:
        fill("{{" + path + "}}", NAMESPACES)
    assert path in str(raised.value)


@pytest.mark.parametrize(
    ("template", "advice"),
    [
        ("{{answer}}", "starts with item or sample"),
        ("{{items.answer}}", "starts with item or sample"),
        ("{{item.answer | upper}}", "not a template variable"),
        ("{{sample.output}}", "A sample has output_text"),
        ("{{item.answer} and {{sample.output_text}}", "item.answer is not closed"),
    ],
)
def test_a_template_that_can_never_work_is_refused(template, advice):
    with pytest.raises(ValueError, match=advice):
        variables(template)


PIECES = st.lists(st.sampled_from(["{{", "}}", "{", "}", "item", ".a", "[0]", " ", "\\1", "{{item.a}}"])).map(
    "".join
)


@settings(derandomize=True, deadline=None)
@given(PIECES)
def test_inserted_text_is_never_expanded(answer):
    namespaces = {"item": {"a": "secret"}, "sample": {"output_text": answer}}
    assert fill("<{{sample.output_text}}> {{item.a}}", namespaces) == f"<{answer}> secret"


@settings(derandomize=True, deadline=None)
@given(PIECES)
def test_filling_looks_up_exactly_the_variables_that_were_checked(template):
    try:
        found = variables(template)
    except ValueError:
        return
    namespaces = {"item": {"a": "§"}}
    if all(variable.steps in ((), ("a",)) for variable in found):
        assert fill(template, namespaces).count("§") == len(found)
    else:
        with pytest.raises(MissingVariableError):
            fill(template, namespaces)
