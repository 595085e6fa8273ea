"""Granite 4 writes Qwen's JSON calls, most often with `arguments` as a string, which is read as well."""

from rollcall_worker.rendering.families.qwen_json import QwenJson


class Granite(QwenJson):
    name = "granite"
    stops = ("<|end_of_text|>",)
