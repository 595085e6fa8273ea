from dataclasses import replace

import pytest

from rollcall_worker.rendering.renderer import RenderError
from tests.support.families import CHAT, renderer_for


@pytest.mark.parametrize(
    ("name", "effort", "in_prompt", "budget"),
    [
        ("gptoss", "low", "Reasoning: low", None),
        ("gptoss", "high", "Reasoning: high", None),
        ("qwen3", "none", "assistant\n<think>\n\n</think>\n\n", 0),
        ("qwen3", "low", "", 1000),
        ("qwen3_5_nothink", "high", "assistant\n<think>\n", 3000),
        ("qwen3_8", "low", "low", None),
        ("qwen3_8", "high", "xhigh", None),
        ("gemma4_v10", "medium", "<|think|>", 2000),
        ("mistral_medium_3_5", "none", '"reasoning_effort": "none"', 0),
        ("mistral_medium_3_5", "low", '"reasoning_effort": "high"', 1000),
        ("mistral_medium_3_5", "high", '"reasoning_effort": "high"', None),
        ("mistral_large_4", "medium", '"reasoning_effort": "medium"', None),
        ("mistral_large_4", "none", '"reasoning_effort": "low"', 0),
        ("granite", "medium", "", 2000),
        ("granite", "default", "", None),
    ],
)
def test_an_effort_is_the_models_switch_or_a_budget(name, effort, in_prompt, budget):
    renderer, chat = renderer_for(name), replace(CHAT, reasoning_effort=effort)
    assert in_prompt in renderer.tokenizer.decode(renderer.prompt(chat))
    assert renderer.thinking_budget(chat, 4000) == budget


def test_a_long_turn_does_not_lift_the_budget():
    assert renderer_for("qwen3").thinking_budget(replace(CHAT, reasoning_effort="low"), 100_000) == 1024


def test_a_model_that_always_thinks_refuses_none():
    with pytest.raises(RenderError, match='Use "low"'):
        renderer_for("gptoss").check_reasoning_effort("none")


def test_the_effect_is_described():
    assert renderer_for("qwen3").describe_reasoning("low") == (
        'On this model, reasoning_effort "low" sets the chat template\'s enable_thinking to True and '
        "closes any thinking block after 1024 tokens or 25% of the turn's limit, whichever is less."
    )
