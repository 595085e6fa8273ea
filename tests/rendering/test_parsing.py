"""Reading a turn: nothing raises, nothing is dropped unseen, and a stream never takes anything back."""

import json
import random
import re
from dataclasses import replace

import pytest

from rollcall_worker.rendering.messages import Message, Tool, ToolCall
from tests.support.families import BY_NAME, CHAT, MODELS

every_model = pytest.mark.parametrize("model", MODELS, ids=str)
LOOKED_UP = ToolCall("lookup", {"code": "007", "limit": 3, "tags": ["é", "b"], "exact": True})


def read(model, text, chat=CHAT):
    return model.renderer.parse(chat, model.ids(text)).message


def read_calls(name, text, chat=CHAT):
    model = BY_NAME[name]
    return read(model, model.thought.format("") + text, chat).tool_calls


@every_model
@pytest.mark.parametrize("stopped", [True, False])
def test_thinking_and_two_calls(model, stopped):
    message = read(model, model.turn(model.lookup, model.ping) + model.stop * stopped)
    assert message == Message("assistant", "", "Let me see.", (LOOKED_UP, ToolCall("ping", {})))


@every_model
def test_thinking_and_an_answer(model):
    thought = model.thought.format("Hm, 日本.")
    ids = model.ids(thought + model.answer.format("It is 4 €.") + model.stop)
    parsed = model.renderer.parse(CHAT, ids)
    assert parsed.message == Message("assistant", "It is 4 €.", "Hm, 日本.")
    # What follows the block may split otherwise.
    assert abs(len(model.ids(thought)) - parsed.reasoning_tokens) <= 3


@every_model
def test_an_unknown_name_is_left_to_the_caller(model):
    assert read(model, model.turn(model.ping.replace("ping", "pong"))).tool_calls == (ToolCall("pong", {}),)


@every_model
def test_a_turn_cut_off_in_its_thinking_has_no_answer(model):
    text = model.thought.format("so far|").partition("so far|")[0] + "so far"
    parsed = model.renderer.parse(CHAT, model.ids(text))
    assert parsed.message == Message("assistant", "", "so far")
    assert parsed.reasoning_tokens == len(model.ids(text))


@pytest.mark.parametrize("model", [model for model in MODELS if model.family != "response-template"], ids=str)
def test_a_cut_off_call_is_an_error_and_spares_the_one_before(model):
    text = model.turn(model.ping, model.lookup)
    *earlier, last = read(model, text[: text.index("007") + 2]).tool_calls
    assert earlier == ([] if model.family == "mistral-list" else [ToolCall("ping", {})])  # a list fails whole
    assert last.error
    assert last.raw.endswith("00")


@pytest.mark.parametrize(
    ("name", "text", "error"),
    [
        ("qwen3", '<tool_call>{"arguments": {}}</tool_call>', "names no tool"),
        ("qwen3", '<tool_call>{"name": "ping", "arguments": [1]}</tool_call>', "must be a JSON object"),
        ("qwen3", '<tool_call>{"name": "lookup", "code": "7"}</tool_call>', 'under "arguments"'),
        ("qwen3", '<tool_call>{"name": "ping", "arguments": {"a": NaN}}</tool_call>', "finite"),
        ("qwen3", "<tool_call></tool_call>", "not valid JSON"),
        pytest.param("qwen3", "<tool_call>" + "[" * 5000, "nested too deeply", id="deep"),
        pytest.param("qwen3", "<tool_call>" + "[" * 200 + "]" * 200, "100 levels", id="deep and whole"),
        ("granite", '<tool_call>{"name": "ping", "arguments": "{oops"}</tool_call>', "not valid JSON"),
        ("qwen3_5_think", "<tool_call>\n<parameter=a>\n1\n</parameter>\n</tool_call>", "<function=NAME>"),
        ("qwen3_5_think", "<tool_call>\n<function=ping>\n[1]\n</function>\n</tool_call>", "<parameter=NAME>"),
        ("llama3_2", '{"parameters": {}}', "names no tool"),
        ("llama3_2", '{"name": "ping", "parameters": [1]}', "must be a JSON object"),
        ("llama3_2", "<|python_tag|>print(1)", "not valid JSON"),
        ("gptoss", " to=functions.<|channel|>commentary json<|message|>{}", "names no tool"),
        ("gptoss", " to=functions.ping<|channel|>commentary json<|message|>[1]", "must be a JSON object"),
        ("gemma4_v5", "<|tool_call>call:{}<tool_call|>", "names no tool"),
        ("gemma4_v5", "<|tool_call>call:ping[1]<tool_call|>", "call:NAME"),
        ("mistral_medium_3_5", "[TOOL_CALLS][ARGS]{}", "names no tool"),
        ("mistral_medium_3_5", "[TOOL_CALLS]ping[ARGS][1]", "must be a JSON object"),
        ("mistral-list", '[TOOL_CALLS] [{"name": "ping", "arguments": [1]}]', "must be a JSON object"),
        ("mistral-list", "[TOOL_CALLS] []", "must be a JSON object"),
    ],
)
def test_a_malformed_call_says_what_is_wrong(name, text, error):
    (call,) = read_calls(name, text)
    assert error in call.error


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("granite", "<tool_call>\n" + json.dumps({"name": "lookup", "arguments": '{"code": "7"}'})),
        ("llama3_2", '<|python_tag|>{"type": "function", "name": "lookup", "parameters": {"code": "7"}}'),
        ("gptoss", '<|channel|>commentary to=functions.lookup <|constrain|>json<|message|>{"code": "7"}'),
        ("gemma4_v5", '<|tool_call>call:lookup{"code": "7"}<tool_call|>'),
        ("mistral_medium_3_5", '[TOOL_CALLS]lookup[CALL_ID]a1b2c3d4e[ARGS]{"code": "7"}'),
        ("qwen3_5_think", "<tool_call><function=lookup><parameter=code>7</parameter></function></tool_call>"),
    ],
)
def test_other_spellings_of_a_call(name, text):
    assert read_calls(name, text) == (ToolCall("lookup", {"code": "7"}),)


@pytest.mark.parametrize(
    ("schema", "text", "value"),
    [
        ({"type": "string"}, "007", "007"),
        ({"type": "string"}, "true", "true"),
        ({"type": "string"}, ' "a"\n', ' "a"\n'),
        ({"type": "string"}, "a </parameter> b", "a </parameter> b"),
        ({"type": ["string", "integer"]}, "007", "007"),
        ({"anyOf": [{"type": "string"}, {"type": "integer"}]}, "7", 7),
        ({"anyOf": [{"type": "string"}, {"type": "null"}]}, "None", None),
        ({"enum": ["1", 2]}, "1", "1"),
        ({"$ref": "#/$defs/point"}, '{"x": 1}', {"x": 1}),
        ({"type": "integer"}, "many", "many"),
        ({"type": 5}, "7", "7"),
    ],
)
def test_an_xml_value_takes_its_type_from_the_schema(schema, text, value):
    parameters = {"type": "object", "properties": {"a": schema}, "$defs": {"point": {"type": "object"}}}
    chat = replace(CHAT, tools=(Tool("f", "", parameters),))
    call = f"<tool_call>\n<function=f>\n<parameter=a>\n{text}\n</parameter>\n</function>\n</tool_call>"
    assert read_calls("qwen3_5_think", call, chat) == (ToolCall("f", {"a": value}),)


def test_a_json_string_may_hold_the_tags_and_bad_escapes():
    call = '<tool_call>{"name": "lookup", "arguments": {"code": "</tool_call>\\ud800\\u0000"}}</tool_call>'
    assert read_calls("smollm2", call) == (ToolCall("lookup", {"code": "</tool_call>\ufffd\ufffd"}),)


def test_text_around_calls_is_kept():
    model = BY_NAME["granite"]
    assert read(model, f"One moment.\n{model.ping}\nDone.").content == "One moment.\n\nDone."


def test_a_control_token_that_is_only_spelled_out_is_text():
    model = BY_NAME["qwen3"]
    parsed = model.renderer.parse(CHAT, [model.ids(letter)[0] for letter in model.ping])
    assert (parsed.message.content, parsed.message.tool_calls, parsed.reasoning_tokens) == (model.ping, (), 0)


def test_a_json_answer_from_llama_is_not_a_call():
    assert read(BY_NAME["llama3_2"], '{"name": "Ann"}') == Message("assistant", '{"name": "Ann"}')


def test_a_header_that_closes_thinking_leaves_the_turn_to_the_answer():
    chat = replace(CHAT, reasoning_effort="none")
    assert read(BY_NAME["qwen3_5_think"], "Four.", chat) == Message("assistant", "Four.")


@every_model
def test_token_bytes_add_up_to_the_text(model):
    data = b"".join(map(model.renderer.token_bytes, model.ids("é 日本🙂" + model.stop)))
    assert data.decode().lstrip() == "é 日本🙂" + model.stop
    assert model.renderer.token_bytes(10**6) == b""


@every_model
def test_a_partial_parse_only_ever_grows(model):
    renderer, rng = model.renderer, random.Random(0)
    whole = [
        model.thought.format("a < b, 日本 \n c") + model.answer.format("So 🙂 <tool \n x "),
        model.answer.format("Wait. ") + model.calls.format(model.lookup) + " Done.",
        model.turn(model.lookup, model.ping),
    ]
    scraps = [*re.findall(r"<[^<>]+>|\[[A-Z_/]+\]|\w+|.", "".join(whole), re.S), *["\n", " ", "{"] * 5]
    turns = [model.ids(text) for text in whole]
    for _ in range(40):  # good turns with random damage
        ids = model.ids(rng.choice(whole))[: rng.randrange(40)]
        for _ in range(4):
            at = rng.randint(0, len(ids))
            ids[at : at + rng.randrange(3)] = rng.choice(
                [model.ids(rng.choice(scraps)), [rng.randrange(256)]]
            )
        turns.append([id_ for id_ in ids if id_ not in renderer.stop_ids])
    for ids in turns:
        shown = Message("assistant")
        steps = [renderer.parse(CHAT, ids[:end], partial=True) for end in range(len(ids) + 1)]
        for step in [*steps, renderer.parse(CHAT, ids)]:
            assert step.message.content.startswith(shown.content), renderer.tokenizer.decode(ids)
            assert step.message.reasoning.startswith(shown.reasoning), renderer.tokenizer.decode(ids)
            shown = step.message
    assert renderer.parse(CHAT, turns[0], partial=True).message.content == "So 🙂 <tool \n x"
