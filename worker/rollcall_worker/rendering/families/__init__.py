"""One file for each way of writing tool calls and thinking."""

import re

from rollcall_worker.rendering.families.base import Family
from rollcall_worker.rendering.families.fallback import Fallback
from rollcall_worker.rendering.families.gemma import Gemma
from rollcall_worker.rendering.families.granite import Granite
from rollcall_worker.rendering.families.harmony import Harmony
from rollcall_worker.rendering.families.llama import Llama
from rollcall_worker.rendering.families.mistral import Mistral, MistralList
from rollcall_worker.rendering.families.qwen_json import QwenJson
from rollcall_worker.rendering.families.qwen_xml import QwenXml
from rollcall_worker.rendering.families.response_template import ResponseTemplate
from rollcall_worker.rendering.template import Json, Template


def recognise(template: Template, response_template: Json | None) -> Family:
    """The chat template decides, not the model's name, so a fine-tune is recognised too."""
    source = template.source
    if not template.takes_tools:
        return Fallback(takes_system=template.takes_system)
    if "<|channel|>" in source and "<|call|>" in source:
        return Harmony()
    if "<|tool_call>" in source:
        return Gemma()
    if "[TOOL_CALLS]" in source:
        return Mistral(source) if "[ARGS]" in source else MistralList()
    if "<tool_call>" in source and "<function=" in source:
        return QwenXml(source)
    if "<tool_call>" in source and re.search(r'"arguments\\?":', source):
        return Granite() if "<|start_of_role|>" in source else QwenJson()
    if "<|start_header_id|>ipython" in source:
        return Llama()
    return ResponseTemplate(response_template) if response_template else Family()
