"""One turn, over a sampler that follows a script and one that picks at random what the real masks allow."""

import asyncio
import json
import random
from dataclasses import replace
from functools import cache

import jsonschema
import numpy as np
import pytest

from rollcall_worker.episodes.turn import check_shape, sample_turn
from rollcall_worker.rendering.messages import Message, ReplyShape, Tool
from rollcall_worker.rendering.renderer import RenderError
from rollcall_worker.sampling.grammar import GrammarError, Grammars
from rollcall_worker.sampling.protocol import SampleRequest, Token
from tests.support.families import BY_NAME, CHAT, LOOKUP, MODELS, PING

CONSTRAINED = [model for model in MODELS if model.family != "response-template"]
every_model = pytest.mark.parametrize("model", CONSTRAINED, ids=str)
QWEN = BY_NAME["qwen3"]

ANSWER = {
    "type": "object",
    "properties": {"name": {"type": "string", "maxLength": 4}, "count": {"type": "integer"}},
    "required": ["name", "count"],
    "additionalProperties": False,
}
BOOK = Tool(
    "book",
    "",
    {
        "type": "object",
        "properties": {
            "seat": {"type": "string", "pattern": "^[A-C]/\\d$"},
            "class": {"enum": ["first", "1", 2, None]},
            "note": {"anyOf": [{"type": "string", "minLength": 2, "maxLength": 5}, {"type": "null"}]},
            "ages": {
                "type": "array",
                "items": {"type": "integer", "minimum": 0},
                "minItems": 1,
                "maxItems": 2,
            },
            "leg": {"$ref": "#/$defs/leg"},
        },
        "required": ["seat", "class", "leg"],
        "$defs": {
            "leg": {
                "type": "object",
                "properties": {"night": {"type": "boolean"}, "next": {"$ref": "#/$defs/leg"}},
                "additionalProperties": False,
            }
        },
    },
)
WITH_BOOK = replace(CHAT, tools=(LOOKUP, PING, BOOK))


@cache
def grammars_for(model):
    return Grammars(model.renderer.tokenizer, model.renderer.stop_ids)


class ScriptedSampler:
    """Answers each request with the next script, and fails where a grammar forbids it."""

    def __init__(self, model, *scripts):
        self.model, self.scripts, self.requests = model, list(scripts), []

    async def sample(self, request):
        self.requests.append(request)
        constraint = request.grammar and grammars_for(self.model).constraint(request.grammar)
        for token_id in self.model.ids(self.scripts.pop(0))[: request.max_tokens]:
            if constraint:
                constraint.advance(token_id)
            yield Token(token_id, -1.0)


class RandomSampler:
    """Favours control tokens and punctuation, which both end things and try the parser hardest."""

    def __init__(self, model):
        self.model = model
        tokenizer = model.renderer.tokenizer
        self.favourites = [*(model.ids(c)[-1] for c in '"{}[],:\n<'), *tokenizer.get_added_vocab().values()]
        closers = ["</think>", "\n</parameter>\n", "<tool_call>"]  # where these are ordinary text
        self.phrases = [[model.ids(letter)[-1] for letter in closer] for closer in closers]

    async def sample(self, request):
        rng, phrase = random.Random(request.seed), []
        constraint = grammars_for(self.model).constraint(request.grammar)
        for _ in range(request.max_tokens):
            mask = np.unpackbits(np.frombuffer(constraint.mask(), np.uint8), bitorder="little")
            if not phrase and rng.random() < 0.2:
                phrase = list(rng.choice(self.phrases))
            liked = [id_ for id_ in self.favourites if mask[id_]]
            if phrase and mask[phrase[0]]:
                token_id = phrase.pop(0)
            else:
                phrase = []
                token_id = int(
                    rng.choice(liked if liked and rng.random() < 0.5 else list(mask.nonzero()[0][:600]))
                )
            yield Token(token_id, -1.0)
            if token_id in request.stop_ids:
                return
            constraint.advance(token_id)


def run(sampler, chat=CHAT, shape=None, *, max_tokens=600, seed=0):
    renderer = sampler.model.renderer
    request = SampleRequest(prompt=(1, 2), max_tokens=max_tokens, stop_ids=renderer.stop_ids, seed=seed)

    async def collect():
        return [token async for token in sample_turn(sampler, renderer, chat, request, shape or ReplyShape())]

    tokens = asyncio.run(collect())
    return tokens, renderer.parse(chat, [token.id for token in tokens]).message


def random_turns(model, shape, chat=WITH_BOOK):
    """The messages of the random turns that came to an end."""
    check_shape(model.renderer, grammars_for(model), chat, shape)
    sampler = RandomSampler(model)
    turns = [run(sampler, chat, shape, seed=seed) for seed in range(10)]
    messages = [message for tokens, message in turns if tokens[-1].id in model.renderer.stop_ids]
    assert len(messages) >= 4
    assert not [call for message in messages for call in message.tool_calls if call.error]
    return messages


def test_a_plain_turn_is_one_free_request():
    sampler = ScriptedSampler(QWEN, QWEN.turn(QWEN.ping) + QWEN.stop)
    tokens, _ = run(sampler)
    assert [token.id for token in tokens] == QWEN.ids(QWEN.turn(QWEN.ping) + QWEN.stop)
    assert [request.grammar for request in sampler.requests] == [None]


@pytest.mark.parametrize("model", [m for m in MODELS if m.name != "gptoss"], ids=str)
def test_thinking_is_closed_at_its_budget(model):
    sampler = ScriptedSampler(model, model.thought.format("hm " * 200), "Four." + model.stop)
    chat = replace(CHAT, reasoning_effort="low")
    tokens, message = run(sampler, chat, max_tokens=100)
    forced = [index for index, token in enumerate(tokens) if token.forced]
    assert 20 <= forced[0] <= 25
    assert (message.content, message.reasoning[:5]) == ("Four.", "hm hm")
    second = sampler.requests[1]
    assert second.prompt == (1, 2, *(token.id for token in tokens[: forced[-1] + 1]))
    assert second.max_tokens == 100 - forced[-1] - 1


@pytest.mark.parametrize("script", ["<think>\nok\n</think>\n\n" + "word " * 40, "word " * 40])
def test_the_budget_leaves_an_answer_alone(script):
    tokens, message = run(ScriptedSampler(QWEN, script), replace(CHAT, reasoning_effort="low"), max_tokens=80)
    assert not any(token.forced for token in tokens)
    assert message.content.startswith("word word")


@pytest.mark.parametrize("max_tokens", range(1, 14))
def test_no_limit_is_overrun_and_no_stop_token_is_made_up(max_tokens):
    sampler = ScriptedSampler(QWEN, "<think>" + "x" * 50, "y" * 50)
    tokens, _ = run(sampler, replace(CHAT, reasoning_effort="high"), max_tokens=max_tokens)
    assert len(tokens) == max_tokens
    assert not tokens[-1].forced
    assert not QWEN.renderer.stop_ids & {token.id for token in tokens}


def test_none_closes_the_block_that_a_header_always_opens():
    sampler = ScriptedSampler(replace(QWEN, name="qwen3_thinking_2507"), "Four.<|im_end|>")
    tokens, message = run(sampler, replace(CHAT, reasoning_effort="none"))
    assert tokens[0].forced
    assert message == Message("assistant", "Four.")


@every_model
def test_a_grammar_allows_the_models_own_way_of_calling(model):
    lookup = model.lookup.replace("True", "true")
    calls = [lookup] if model.family == "harmony" else [lookup, model.ping]
    thinks = model.family in ("qwen-json", "qwen-xml", "harmony", "gemma4", "mistral")
    text = model.turn(*calls) if thinks else model.calls.format(model.between.join(calls))
    for shape in (ReplyShape("required"), ReplyShape(json_schema=ANSWER)):
        _, message = run(ScriptedSampler(model, text + model.stop), shape=shape)
        assert [call.name for call in message.tool_calls] == ["lookup", "ping"][: len(calls)]


@every_model
@pytest.mark.parametrize("indent", [None, 2])
def test_a_grammar_allows_a_json_answer_beside_the_tools(model, indent):
    answer = json.dumps({"name": "Ann", "count": 2}, indent=indent)
    thought = model.thought.format("Hm.") if model.family in ("qwen-xml", "harmony") else ""
    sampler = ScriptedSampler(model, thought + model.answer.format(answer) + model.stop)
    assert run(sampler, shape=ReplyShape(json_schema=ANSWER))[1].content == answer


@every_model
def test_required_gives_calls_that_fit_their_schemas(model):
    schemas = {tool.name: tool.parameters for tool in WITH_BOOK.tools}
    for message in random_turns(model, ReplyShape("required")):
        assert message.tool_calls
        for call in message.tool_calls:
            jsonschema.validate(call.arguments, schemas[call.name])


@every_model
def test_a_strict_tool_is_held_to_its_schema_when_the_model_chooses_to_call_it(model):
    chat = replace(CHAT, tools=(replace(BOOK, name=PING.name, strict=True),))
    with pytest.raises(GrammarError):  # this call has none of the required arguments
        run(ScriptedSampler(model, model.turn(model.ping) + model.stop), chat)
    for message in random_turns(model, ReplyShape(), chat):
        for call in message.tool_calls:
            jsonschema.validate(call.arguments, BOOK.parameters)


@every_model
def test_a_named_tool_is_called_once(model):
    for message in random_turns(model, ReplyShape(BOOK)):
        assert [call.name for call in message.tool_calls] == ["book"]
        jsonschema.validate(message.tool_calls[0].arguments, BOOK.parameters)


@every_model
def test_none_gives_no_call(model):
    assert not any(message.tool_calls for message in random_turns(model, ReplyShape("none")))
    with pytest.raises(GrammarError):
        run(ScriptedSampler(model, model.turn(model.ping)), shape=ReplyShape("none"))


@every_model
def test_without_parallel_calls_there_is_at_most_one(model):
    shape = ReplyShape(parallel_tool_calls=False)
    assert all(len(message.tool_calls) <= 1 for message in random_turns(model, shape))
    thought = model.thought.format("Hm.") if model.family in ("qwen-xml", "harmony") else ""
    one, two = (thought + model.calls.format(model.between.join([model.ping] * n)) for n in (1, 2))
    assert len(run(ScriptedSampler(model, one + model.stop), shape=shape)[1].tool_calls) == 1
    with pytest.raises(GrammarError):
        run(ScriptedSampler(model, two), shape=shape)


@every_model
def test_an_answer_fits_its_schema_even_after_a_forced_end_of_thinking(model):
    chat = replace(WITH_BOOK, reasoning_effort="low")
    for message in random_turns(model, ReplyShape(json_schema=ANSWER), chat):
        if not message.tool_calls:
            jsonschema.validate(json.loads(message.content), ANSWER)


def test_the_grammar_goes_on_after_the_budget():
    chat, shape = replace(CHAT, reasoning_effort="low"), ReplyShape(PING)
    thinking = "<think>" + "hm " * 200
    assert run(ScriptedSampler(QWEN, thinking, QWEN.ping + QWEN.stop), chat, shape)[1].tool_calls
    with pytest.raises(GrammarError):
        run(ScriptedSampler(QWEN, thinking, "Four."), chat, shape)


def test_json_cannot_be_padded_for_ever():
    with pytest.raises(GrammarError):
        run(ScriptedSampler(QWEN, "{" + " " * 30), shape=ReplyShape(json_schema=ANSWER))


UNIQUE = {"type": "array", "uniqueItems": True}
UNIQUE_TOOL = Tool("f", "", {"type": "object", "properties": {"a": UNIQUE}})


@pytest.mark.parametrize(
    ("name", "chat", "shape", "error"),
    [
        ("qwen3", CHAT, ReplyShape(json_schema=UNIQUE), "uniqueItems"),
        ("qwen3", CHAT, ReplyShape(UNIQUE_TOOL), "uniqueItems"),
        ("qwen3_5_think", CHAT, ReplyShape(UNIQUE_TOOL), "uniqueItems"),
        ("gemma4_v5", CHAT, ReplyShape(UNIQUE_TOOL), "uniqueItems"),
        ("gemma4_v5", CHAT, ReplyShape(Tool("f", "", {"properties": {"a": {"$ref": "#/no"}}})), "#/no"),
        ("gemma4_v5", CHAT, ReplyShape(Tool("f", "", {"properties": {"a": {"type": 5}}})), "JSON schema"),
        ("qwen3", replace(CHAT, tools=()), ReplyShape("required"), "there are no tools"),
        ("glm4moe", CHAT, ReplyShape("none"), "read but not constrained"),
    ],
)
def test_a_shape_that_cannot_be_enforced_is_refused(name, chat, shape, error):
    model = BY_NAME[name]
    with pytest.raises(RenderError, match=error):
        check_shape(model.renderer, grammars_for(model), chat, shape)
