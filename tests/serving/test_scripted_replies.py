"""Thinking, calls, stops and failures, which a model with random weights cannot show on request."""

import asyncio
import json

import openai
import pytest
from pydantic import BaseModel
from transformers import AutoTokenizer

from rollcall_worker.sampling.local import LocalSampler
from tests.support.api import running_api, wait_until
from tests.support.serving import QUESTION, TIDE_TOOL, Script, inference_thread
from tests.support.tiny_models import save_tiny_chat_model

END = "<|im_end|>"
THOUGHT = "<think>\nTwo ports, so two calls.\n</think>\n\n"


def call(port):
    return f'<tool_call>\n{{"name": "tide", "arguments": {{"port": "{port}"}}}}\n</tool_call>'


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return str(save_tiny_chat_model(tmp_path_factory.mktemp("base"), template="qwen3"))


@pytest.fixture(scope="module")
def api(tmp_path_factory, base):
    with (
        running_api(tmp_path_factory.mktemp("data"), model_dirs=[base], device="cpu") as api,
        inference_thread(api.store),
    ):
        yield api


@pytest.fixture
def script(base, monkeypatch):
    script = Script(AutoTokenizer.from_pretrained(base))
    monkeypatch.setattr(LocalSampler, "sample", script.sample)
    return script


@pytest.fixture
def create(api, base):
    return lambda **options: api.strict_client.chat.completions.create(
        **{"model": base, "messages": QUESTION} | options
    )


@pytest.fixture(params=["whole", "streamed"])
def chat(request, api, base, create):
    def streamed(**options):
        defaults = {"model": base, "messages": QUESTION, "stream_options": {"include_usage": True}}
        with api.strict_client.chat.completions.stream(**defaults | options) as stream:
            return stream.until_done().current_completion_snapshot

    return create if request.param == "whole" else streamed


def results(message):
    return [{"role": "tool", "tool_call_id": each.id, "content": "06:40"} for each in message.tool_calls]


def test_thinking_and_calls_come_apart(chat, script):
    script.say(f"{THOUGHT}One moment.\n{call('Brest')}\n{call('Cork')}{END}")
    completion = chat(tools=[TIDE_TOOL])
    message = completion.choices[0].message
    assert (message.reasoning_content, message.content) == ("Two ports, so two calls.", "One moment.")
    assert [each.function.arguments for each in message.tool_calls] == [
        '{"port": "Brest"}',
        '{"port": "Cork"}',
    ]
    assert len({each.id for each in message.tool_calls}) == 2
    assert completion.choices[0].finish_reason == "tool_calls"
    assert completion.usage.completion_tokens_details.reasoning_tokens == len(
        script.tokenizer.encode(THOUGHT)
    )


@pytest.mark.parametrize("send_back", [lambda message: message, lambda message: message.model_dump()])
def test_a_turn_that_is_sent_back_is_shown_as_it_was_sampled(chat, script, send_back):
    turn = f"{THOUGHT}{call('Brest')}{END}"
    script.say(turn, f"06:40{END}")
    message = chat(tools=[TIDE_TOOL]).choices[0].message
    assert message.content is None
    answer = chat(tools=[TIDE_TOOL], messages=[*QUESTION, send_back(message), *results(message)])
    assert answer.choices[0].message.content == "06:40"
    first, second = script.requests
    seen_in_training = (*first.prompt, *script.tokenizer.encode(turn))
    assert second.prompt[: len(seen_in_training)] == seen_in_training


def test_arguments_as_a_string_or_an_object_give_the_same_prompt(create, script):
    script.say(END)
    for arguments in ({"port": "Cork"}, '{"port":"Cork"}'):
        made = {"id": "a", "type": "function", "function": {"name": "tide", "arguments": arguments}}
        history = [
            {"role": "assistant", "tool_calls": [made]},
            {"role": "tool", "tool_call_id": "a", "content": "6"},
        ]
        create(tools=[TIDE_TOOL], messages=QUESTION + history)
    assert script.requests[0].prompt == script.requests[1].prompt
    assert call("Cork") in script.prompt()


def test_the_parse_helper_reads_calls_and_sends_them_back(api, base, script):
    class Port(BaseModel):
        port: str

    script.say(call("Cork") + END, END)
    options = {"model": base, "tools": [openai.pydantic_function_tool(Port, name="tide")]}
    parse = api.strict_client.chat.completions.parse
    message = parse(messages=QUESTION, **options).choices[0].message
    assert message.tool_calls[0].function.parsed_arguments == Port(port="Cork")
    parse(messages=[*QUESTION, message.model_dump(), *results(message)], **options)
    assert call("Cork") in script.prompt()


def test_a_malformed_call_reaches_the_client_and_can_be_answered(chat, script):
    broken = '{"name": "tide", "arguments": {"port": Cork}}'
    script.say(f"<tool_call>\n{broken}\n</tool_call>{END}")
    message = chat(tools=[TIDE_TOOL]).choices[0].message
    assert [(each.function.name, each.function.arguments) for each in message.tool_calls] == [
        ("tide", broken)
    ]
    chat(tools=[TIDE_TOOL], messages=[*QUESTION, message, *results(message)])
    assert f"<tool_call>\n{broken}\n</tool_call>" in script.prompt()


def test_a_call_that_is_cut_off_ends_with_length(chat, script):
    script.say(call("Cork") + END)
    limit = len(script.tokenizer.encode(call("Cork"))) - 5
    assert chat(tools=[TIDE_TOOL], max_completion_tokens=limit).choices[0].finish_reason == "length"


@pytest.mark.parametrize(
    ("text", "stop", "content"),
    [
        ("low, then HALT and more", "HALT", "low, then "),
        ("HAL is not HALT", ["HALT", "zzz"], "HAL is not "),
        ("it ends in HAL", "HALT", "it ends in HAL"),
        ("one\ntwo", ["two", "\n"], "one"),
        ("one\n", "\n", "one"),
        ("HALT at once", "HALT", ""),
        ("é🌊\u2028 then 🛑 more", "🛑", "é🌊\u2028 then "),
        ("<think>\nHALT\n</think>\n\nsure HALT", "HALT", "sure "),
    ],
)
def test_a_stop_string_ends_the_content(chat, script, text, stop, content):
    script.say(text + END)
    choice = chat(stop=stop).choices[0]
    assert (choice.message.content, choice.finish_reason) == (content, "stop")


def test_a_stop_string_ends_the_sampling(chat, script):
    script.say("a HALT" + " and more" * 50)
    assert chat(stop="HALT").usage.completion_tokens == len(script.tokenizer.encode("a HALT"))


@pytest.mark.parametrize("effort", ["minimal", "low"])
def test_a_low_effort_closes_the_thinking(chat, script, effort):
    script.say("<think>\n" + "7" * 500, f"06:40{END}")
    message = chat(reasoning_effort=effort, max_tokens=100).choices[0].message
    assert 15 < len(message.reasoning_content) <= 25
    assert message.content == "06:40"


def test_no_effort_uses_the_models_switch(create, script):
    script.say(END)
    create(reasoning_effort="none")
    assert script.prompt().endswith("<think>\n\n</think>\n\n")


def test_hints_change_nothing(create, script):
    script.say(END)
    create(seed=1)
    create(
        seed=1, user="u", service_tier="flex", verbosity="low", prompt_cache_key="k", store=False, tools=None
    )
    assert script.requests[0] == script.requests[1]


def test_the_events_of_a_stream(api, base, script):
    script.say(f"789{END}")
    reply = api.http.post("/chat/completions", json={"model": base, "messages": QUESTION, "stream": True})
    assert reply.headers["content-type"].startswith("text/event-stream")
    *events, done, rest = reply.text.split("\n\n")
    assert (done, rest) == ("data: [DONE]", "")
    choices = [json.loads(event.removeprefix("data: "))["choices"][0] for event in events]
    assert [choice["delta"] for choice in choices] == [
        {"role": "assistant"},
        *({"content": c} for c in "789"),
        {},
    ]
    assert [choice["finish_reason"] for choice in choices] == [None] * 4 + ["stop"]


async def for_ever():
    await asyncio.Event().wait()


def test_closing_a_stream_stops_the_sampling(create, script):
    script.say("7", then=for_ever)
    with create(stream=True, n=2) as stream:
        assert next(chunk for chunk in stream if chunk.choices[0].delta.content == "7")
        assert script.open_requests == 2
    wait_until(lambda: script.open_requests == 0)


@pytest.mark.parametrize("stream", [False, True])
def test_giving_up_before_the_reply_stops_the_sampling(create, script, stream):
    script.say(END)
    create()  # the model is loaded
    script.say("", then=for_ever)
    while len(script.requests) < 2:
        with pytest.raises(openai.APITimeoutError):
            create(stream=stream, timeout=0.5)
    wait_until(lambda: script.open_requests == 0)


def test_a_failure_is_reported_wherever_it_comes(create, script):
    async def fail():
        raise MemoryError

    script.say("", then=fail)
    with pytest.raises(openai.InternalServerError, match="MemoryError"):
        create(stream=True)
    script.say("789", then=fail)
    with pytest.raises(openai.InternalServerError, match="MemoryError"):
        create()
    stream = create(stream=True)
    with pytest.raises(openai.APIError, match="MemoryError"):
        list(stream)
    script.say(f"7{END}")
    assert create().choices[0].message.content == "7"
