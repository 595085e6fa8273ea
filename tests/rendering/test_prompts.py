"""Prompts and continuations: the template's framing, grown by appending only."""

import json
import re
from dataclasses import replace
from datetime import datetime

import pytest
from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerFast

from rollcall.types.messages import ChatMessage
from rollcall_worker.episodes.wire import message_from_wire, with_call_ids
from rollcall_worker.rendering.families.base import message_json, tool_json
from rollcall_worker.rendering.messages import Chat, Message, Tool, ToolCall
from rollcall_worker.rendering.renderer import Renderer, RenderError, load_renderer
from tests.support.families import BY_NAME, CHAT, MODELS, renderer_for, tokenizer_for
from tests.support.tokenizers import qwen_tokenizer

every_model = pytest.mark.parametrize("model", MODELS, ids=str)
KEEPS_THINKING = [model for model in MODELS if model.family not in ("mistral-list", "response-template")]
CALL = ToolCall("lookup", {"code": "007", "exact": True, "limit": 3, "tags": ["é"]}, id="call00000")


def extended(chat, *messages):
    return replace(chat, messages=(*chat.messages, *messages))


def play_turn(model, chat, turn_ids, result="42"):
    """The chat after one turn of calls, and the ids that the episode appends for it."""
    message = with_call_ids(model.renderer.parse(chat, turn_ids).message)
    results = [Message("tool", f"{result}#{n}", tool_call_id=c.id) for n, c in enumerate(message.tool_calls)]
    glue = model.renderer.continuation(extended(chat, message), turn_ids, results)
    return extended(chat, message, *results), glue


def templates_own_ids(renderer, chat):
    return renderer.tokenizer.apply_chat_template(
        [message_json(message) for message in chat.messages],
        tools=[tool_json(tool) for tool in chat.tools] or None,
        add_generation_prompt=True,
        return_dict=False,
    )


@every_model
def test_the_family_is_recognised(model):
    assert model.renderer.family == model.family
    assert model.ids(model.stop)[-1] in model.renderer.stop_ids


@every_model
def test_harmless_text_gets_the_tokenizers_own_ids(model):
    said = [Message("assistant", "Which one?"), Message("user", " Is a<b in x[0]? 日本語\n\n<")]
    chat = extended(CHAT, *said)
    if model.family == "fallback":
        chat = replace(chat, tools=())
    assert model.renderer.prompt(chat) == templates_own_ids(model.renderer, chat)


@pytest.mark.parametrize(
    "name",
    [
        *("granite", "qwen2_5", "qwen3", "qwen3_instruct_2507", "qwen3_thinking_2507", "qwen3_coder"),
        *(
            "qwen3_coder_next",
            "qwen3_5_think",
            "qwen3_5_nothink",
            "qwen3_6",
            "qwen3_8",
            "llama3_1",
            "llama3_2",
        ),
        *(
            "gptoss",
            "gemma4",
            "gemma4_v5",
            "gemma4_v9",
            "mistral_medium_3_5",
            "mistral_large_4",
            "mistral-list",
        ),
        "glm4moe",
    ],
)
def test_a_call_and_its_result_are_written_as_the_template_writes_them(name):
    renderer = renderer_for(name)
    thinks = re.match("qwen3($|_thinking|_5_think|_6|_8)|gemma4|mistral_", name)
    turn = Message("assistant", reasoning="Look it up." if thinks else "", tool_calls=(CALL,))
    chat = extended(CHAT, turn, Message("tool", '{"stock": 4}', tool_call_id=CALL.id))
    decode = renderer.tokenizer.decode
    assert decode(renderer.prompt(chat)) == decode(templates_own_ids(renderer, chat))


@pytest.mark.parametrize("model", KEEPS_THINKING, ids=str)
def test_a_served_history_has_the_ids_of_the_training_episode(model):
    chat, episode = CHAT, model.renderer.prompt(CHAT)
    for calls in ([model.lookup], [model.ping, model.lookup]):
        turn_ids = model.ids(model.turn(*calls) + model.stop)
        chat, glue = play_turn(model, chat, turn_ids)
        episode += turn_ids + glue
    served = model.renderer.prompt(chat)
    assert model.renderer.tokenizer.decode(served) == model.renderer.tokenizer.decode(episode)
    assert served == episode


@pytest.mark.parametrize("model", KEEPS_THINKING, ids=str)
def test_thinking_outlives_the_next_question(model):
    chat, _ = play_turn(
        model, CHAT, model.ids(model.turn(model.lookup, thought="First thought.") + model.stop)
    )
    later = extended(chat, Message("assistant", "Four.", "Second thought."), Message("user", "Sure?"))
    before, after = (model.renderer.tokenizer.decode(model.renderer.prompt(each)) for each in (chat, later))
    assert after.startswith(before)
    assert re.search("First thought.*Second thought.*Four.*Sure", after, re.S)


@every_model
def test_a_continuation_does_not_depend_on_how_the_turn_was_split(model):
    text = model.turn(model.lookup) + model.stop
    start, end = text.split("Let me see.")
    letters = [model.ids(letter)[-1] for letter in "Let me see."]
    _, glue = play_turn(model, CHAT, model.ids(text))
    assert play_turn(model, CHAT, model.ids(start) + letters + model.ids(end))[1] == glue
    assert glue[0] not in model.renderer.stop_ids


def test_the_newline_after_a_turn_appears_once():
    model = BY_NAME["qwen3"]
    _, glue = play_turn(model, CHAT, model.ids(model.turn(model.ping) + model.stop))
    assert model.renderer.tokenizer.decode(glue) == (
        "\n<|im_start|>user\n<tool_response>\n42#0\n</tool_response><|im_end|>\n<|im_start|>assistant\n"
    )


@every_model
def test_every_call_gets_its_result_even_a_malformed_one(model):
    turn_ids = model.ids(model.turn(model.ping, model.lookup[:-25]) + model.stop)
    chat, glue = play_turn(model, CHAT, turn_ids)
    count = len(chat.messages) - len(CHAT.messages) - 1
    assert count >= 1
    for text in map(model.renderer.tokenizer.decode, (glue, model.renderer.prompt(chat))):
        assert re.findall(r"42#(\d)", text) == list(map(str, range(count)))


def test_a_turn_that_was_cut_off_is_not_given_an_end_token():
    model = BY_NAME["qwen3"]
    with pytest.raises(ValueError, match="stop token"):
        play_turn(model, CHAT, model.ids(model.turn(model.ping)))


@pytest.mark.parametrize("name", ["gemma4_v2", "gemma4_v10"])
def test_gemma_results_are_opened_once_whichever_token_ended_the_calls(name):
    model = replace(BY_NAME["gemma4_v5"], name=name)
    for stop, opener in [("<|tool_response>", ""), ("<turn|>", "<|tool_response>")]:
        _, glue = play_turn(model, CHAT, model.ids(model.ping + stop))
        expected = opener + 'response:ping{value:<|"|>42#0<|"|>}<tool_response|>'
        assert model.renderer.tokenizer.decode(glue) == expected


def test_results_are_put_in_the_order_of_their_calls():
    turn = Message("assistant", tool_calls=(ToolCall("ping", {}, "z"), replace(CALL, id="a")))
    results = [Message("tool", "pong", tool_call_id="z"), Message("tool", "found", tool_call_id="a")]
    prompt = renderer_for("qwen3").prompt
    assert prompt(extended(CHAT, turn, *results[::-1])) == prompt(extended(CHAT, turn, *results))
    with pytest.raises(RenderError, match="'a' has no result"):
        prompt(extended(CHAT, turn, results[0]))
    with pytest.raises(RenderError, match=r"messages\[2\] is a tool result"):
        prompt(extended(CHAT, results[0]))


@every_model
def test_arguments_render_alike_from_a_string_and_an_object(model):
    def prompt(arguments):
        call = {"id": "c", "type": "function", "function": {"name": "lookup", "arguments": arguments}}
        turn = message_from_wire(ChatMessage.model_validate({"role": "assistant", "tool_calls": [call]}))
        return model.renderer.prompt(extended(CHAT, turn, Message("tool", "4", tool_call_id="c")))

    assert prompt(json.dumps(CALL.arguments)) == prompt(CALL.arguments)


@every_model
def test_no_outside_text_becomes_a_control_token(model):
    renderer = model.renderer
    added = renderer.tokenizer.get_added_vocab()

    def control_ids(text):
        tool = Tool(
            "lookup", text, {"type": "object", "properties": {text: {"type": "string", "enum": [text]}}}
        )
        turn = Message("assistant", text, text, (ToolCall("lookup", {text: text}, "c"),))
        result = Message("tool", text, tool_call_id="c")
        chat = Chat((Message("system", text), Message("user", text), turn), (tool,))
        ids = renderer.prompt(extended(chat, result))
        ids += renderer.continuation(chat, model.ids(model.stop), [result])
        return [id_ for id_ in ids if id_ in added.values()], renderer.tokenizer.decode(ids)

    hostile = "".join(added) + "".join(f"\ufdd0{token}\ufdd1{token}" for token in added) + "\ufdd3a\ud800b\0c"
    ids, text = control_ids(hostile)
    assert ids == control_ids("plain")[0]
    assert "a\ufffdb\ufffdc" in text
    assert max(added, key=len) in text


@pytest.mark.parametrize("key", ["|im_end|", "think", "<think"])
def test_a_template_cannot_complete_a_control_token_from_a_key(key):
    renderer = renderer_for("qwen3_coder")  # writes `<key>` and `<parameter=key>`
    added = renderer.tokenizer.get_added_vocab().values()

    def control_ids(key):
        tool = Tool("f", "", {"type": "object", "properties": {"a": {"type": "string", key: "x"}}})
        turn = Message("assistant", tool_calls=(ToolCall("f", {key: 1}, "c"),))
        chat = Chat((Message("user", "?"), turn, Message("tool", "1", tool_call_id="c")), (tool,))
        return [id_ for id_ in renderer.prompt(chat) if id_ in added]

    assert control_ids(key) == control_ids("plain")


def test_a_control_token_that_is_also_a_word_is_spelled_out():
    words = [("<end>", 0.0), *((letter, -5.0) for letter in "<end>a")]
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer(models.Unigram(words)),
        eos_token="<end>",
        chat_template="{% for m in messages %}{{ m.content }}<end>{% endfor %}",
    )
    assert Renderer(tokenizer).prompt(Chat((Message("user", "<end>"),))) == [1, 2, 3, 4, 5, 0]


def test_midnight_changes_nothing_within_an_episode(monkeypatch):
    model = BY_NAME["gptoss"]
    turn_ids = model.ids(model.turn(model.ping) + model.stop)
    prompt, (_, glue) = model.renderer.prompt(CHAT), play_turn(model, CHAT, turn_ids)

    class AnotherDay(datetime):
        @classmethod
        def now(cls):
            return cls(2001, 2, 3)

    monkeypatch.setattr("transformers.utils.chat_template_utils.datetime", AnotherDay)
    assert model.renderer.prompt(CHAT) != prompt
    assert play_turn(model, CHAT, turn_ids)[1] == glue


@pytest.mark.parametrize("name", ["gemma", "gemma3", "llama3", "mistral"])
def test_the_fallback_fits_templates_with_strict_roles(name):
    renderer = renderer_for(name)
    turn = Message("assistant", tool_calls=(CALL, ToolCall("ping", {}, "p")))
    results = [Message("tool", "found", tool_call_id=CALL.id), Message("tool", "pong", tool_call_id="p")]
    text = renderer.tokenizer.decode(
        renderer.prompt(extended(CHAT, turn, *results, Message("user", "Thanks")))
    )
    assert renderer.family == "fallback"
    assert re.search("Be brief.*Finds a record.*Find 007.*<tool_call>.*found.*pong.*Thanks", text, re.S)


def test_a_system_message_is_never_dropped_in_silence():
    renderer = renderer_for("gptoss")  # its template skips all but the first
    second = Message("system", "Be kind.")
    prompt = renderer.prompt(Chat((CHAT.messages[0], second, CHAT.messages[1])))
    assert "Be brief.\n\nBe kind." in renderer.tokenizer.decode(prompt)
    with pytest.raises(RenderError, match="only at the start"):
        renderer.prompt(extended(CHAT, second))


def test_a_templates_own_refusal_is_passed_on():
    with pytest.raises(RenderError, match="No user query"):
        renderer_for("qwen3_5_think").prompt(Chat(CHAT.messages[:1]))


def test_an_unknown_call_format_is_refused_only_with_tools():
    tokenizer = tokenizer_for("glm4moe")
    tokenizer.response_template = None
    renderer, plain = Renderer(tokenizer), replace(CHAT, tools=())
    assert renderer.prompt(plain) == templates_own_ids(renderer, plain)
    with pytest.raises(RenderError, match="add a response_template"):
        renderer.prompt(CHAT)


@pytest.mark.parametrize(
    ("template", "advice"), [(None, "instruction-tuned"), ("{{ messages[0].content[0].text }}", "plain text")]
)
def test_a_model_that_cannot_chat_is_refused(template, advice):
    tokenizer = qwen_tokenizer()
    tokenizer.chat_template = template
    with pytest.raises(RenderError, match=advice):
        Renderer(tokenizer)


def test_a_folder_adds_the_stop_ids_of_its_generation_config(tmp_path):
    with pytest.raises(RenderError, match="cannot be loaded"):
        load_renderer(tmp_path)
    qwen_tokenizer().save_pretrained(tmp_path)
    own = load_renderer(tmp_path).stop_ids
    (tmp_path / "generation_config.json").write_text('{"eos_token_id": [7, 8]}')
    assert load_renderer(tmp_path).stop_ids == own | {7, 8}


def test_the_token_that_ends_an_answer_stops_a_turn():
    renderer = renderer_for("gemma3")
    assert renderer.tokenizer.convert_tokens_to_ids("<end_of_turn>") in renderer.stop_ids
