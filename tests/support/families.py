"""A renderer for each model family, on a published chat template and a small stand-in tokenizer."""

from dataclasses import dataclass
from functools import cache

from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from rollcall_worker.rendering.messages import Chat, Message, Tool
from rollcall_worker.rendering.renderer import Renderer
from tests.support.tokenizers import build_tokenizer, qwen_tokenizer, trl_template

LOOKUP = Tool(
    "lookup",
    "Finds a record.",
    {
        "type": "object",
        "properties": {
            "code": {"type": "string"},
            "limit": {"type": ["integer", "null"]},
            "tags": {"type": "array", "items": {"type": "string"}},
            "exact": {"type": "boolean"},
        },
        "required": ["code"],
    },
)
PING = Tool("ping", "Checks the line.", {"type": "object", "properties": {}})
CHAT = Chat((Message("system", "Be brief."), Message("user", "Find 007.")), (LOOKUP, PING))

# Like Mistral 7B v0.3's: the tools precede the latest question, and a call's id has nine characters.
_MISTRAL_LIST = """{{- bos_token }}
{%- set asked = messages | selectattr('role', 'eq', 'user') | list %}
{%- for m in messages %}
  {%- if m is sameas asked[-1] and tools %}{{ '[AVAILABLE_TOOLS] ' ~ tools | tojson ~ '[/AVAILABLE_TOOLS]' }}
  {%- endif %}
  {%- if m.role == 'user' or (m.role == 'system' and loop.first) %}{{ '[INST] ' ~ m.content ~ '[/INST]' }}
  {%- elif m.tool_calls %}
    {{- '[TOOL_CALLS] [' }}
    {%- for call in m.tool_calls %}
      {%- if call.id | length != 9 %}{{ raise_exception('An id has nine characters.') }}{% endif %}
      {{- dict(call.function, id=call.id) | tojson ~ (']' ~ eos_token if loop.last else ', ') }}
    {%- endfor %}
  {%- elif m.role == 'assistant' %}{{ ' ' ~ m.content ~ eos_token }}
  {%- elif m.role == 'tool' %}
    {{- '[TOOL_RESULTS] {"content": ' ~ m.content ~ ', "call_id": "' ~ m.tool_call_id ~ '"}[/TOOL_RESULTS]' }}
  {%- endif %}
{%- endfor %}"""
_MISTRAL_PAIRS = ["INST", "AVAILABLE_TOOLS", "TOOL_RESULTS", "SYSTEM_PROMPT", "MODEL_SETTINGS", "THINK"]
_MISTRAL_TOKENS = [
    "[TOOL_CALLS]",
    "[ARGS]",
    *(f"[{end}{tag}]" for tag in _MISTRAL_PAIRS for end in ("", "/")),
]
_GEMMA_PAIRS = ["turn", "channel", "tool", "tool_call", "tool_response"]

# GLM's calls, described as a tokenizer would describe them.
_GLM_RESPONSES = {
    "start_anchor": "<|assistant|>",
    "fields": {
        "content": {"content": "text"},
        "tool_calls": {
            "open_pattern": r"<tool_call>(?P<name>[\w-]+)",
            "close": "</tool_call>",
            "repeats": True,
            "content": "xml-inline",
            "content_args": {
                "tag_pattern": r"<arg_key>(?P<key>.+?)</arg_key>\s*<arg_value>(?P<value>.*?)</arg_value>",
                "value_parser": {"name": "json", "args": {"allow_non_json": True}},
            },
            "transform": {"function": {"name": "{name}", "arguments": "{content}"}},
        },
    },
}


def _sentencepiece_tokenizer():
    """Spaces as `▁`, one added in front of a text, and bytes for the characters that it lacks."""
    pieces = ["▁", *map(chr, range(33, 127)), *(f"<0x{byte:02X}>" for byte in range(256))]
    backend = Tokenizer(models.BPE({piece: id_ for id_, piece in enumerate(pieces)}, [], byte_fallback=True))
    backend.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    backend.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    )
    backend.add_special_tokens(["<s>", "</s>", *_MISTRAL_TOKENS])
    return PreTrainedTokenizerFast(
        tokenizer_object=backend, bos_token="<s>", eos_token="</s>", chat_template=_MISTRAL_LIST
    )


def tokenizer_for(name):
    """`name` is a chat template of the trl package, or `granite`, `smollm2` or `mistral-list`."""
    if name == "granite":
        return AutoTokenizer.from_pretrained("ibm-granite/granite-4.0-350m")
    if name == "smollm2":
        return AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    if name == "mistral-list":
        return _sentencepiece_tokenizer()
    if name.startswith("qwen"):
        return qwen_tokenizer(name)
    template = trl_template(name)
    if name.startswith("llama"):
        special = ["<|start_header_id|>", "<|end_header_id|>", "<|eom_id|>", "<|python_tag|>"]
        return build_tokenizer(template, bos="<|begin_of_text|>", eos="<|eot_id|>", special=special)
    if name == "gptoss":
        special = [f"<|{word}|>" for word in ("start", "end", "message", "channel", "constrain", "call")]
        return build_tokenizer(template, eos="<|return|>", special=special)
    if name.startswith("gemma4"):
        special = [
            '<|"|>',
            "<|think|>",
            *(f"<|{t}>" for t in _GEMMA_PAIRS),
            *(f"<{t}|>" for t in _GEMMA_PAIRS),
        ]
        return build_tokenizer(template, bos="<bos>", eos="<eos>", special=special)
    if name.startswith("gemma"):
        return build_tokenizer(
            template, bos="<bos>", eos="<eos>", special=["<start_of_turn>", "<end_of_turn>"]
        )
    if name.startswith("mistral"):
        return build_tokenizer(template, bos="<s>", eos="</s>", special=_MISTRAL_TOKENS)
    tokenizer = build_tokenizer(
        template,
        eos="<|observation|>",
        special=["<|system|>", "<|user|>", "<|assistant|>"],
        unflagged=["<think>", "</think>", "<tool_call>", "</tool_call>"],
    )
    tokenizer.response_template = _GLM_RESPONSES
    return tokenizer


@cache
def renderer_for(name):
    return Renderer(tokenizer_for(name))


@dataclass(frozen=True)
class Model:
    """How one model writes a turn. `{}` marks the place for the thought or the calls."""

    name: str
    family: str
    stop: str  # after calls
    lookup: str  # lookup(code="007", limit=3, tags=["é", "b"], exact=True)
    ping: str
    calls: str = "{}"
    between: str = "\n"
    thought: str = "<think>\n{}\n</think>\n\n"
    answer: str = "{}"

    def __str__(self):
        return self.name

    @property
    def renderer(self):
        return renderer_for(self.name)

    def ids(self, text):
        return self.renderer.tokenizer.encode(text, add_special_tokens=False)

    def turn(self, *calls, thought="Let me see."):
        return self.thought.format(thought) + self.calls.format(self.between.join(calls))


_ARGUMENTS = '{"code": "007", "limit": 3, "tags": ["é", "b"], "exact": true}'
_JSON = {
    "lookup": f'<tool_call>\n{{"name": "lookup", "arguments": {_ARGUMENTS}}}\n</tool_call>',
    "ping": '<tool_call>\n{"name": "ping", "arguments": {}}\n</tool_call>',
}
_XML_VALUES = {"code": "007", "limit": "3", "tags": '["é", "b"]', "exact": "True"}
_XML_PARAMETERS = "".join(f"<parameter={key}>\n{value}\n</parameter>\n" for key, value in _XML_VALUES.items())

MODELS = [
    Model("granite", "granite", "<|end_of_text|>", **_JSON),
    Model("smollm2", "fallback", "<|im_end|>", **_JSON),
    Model("qwen3", "qwen-json", "<|im_end|>", **_JSON),
    Model(
        "qwen3_5_think",
        "qwen-xml",
        "<|im_end|>",
        f"<tool_call>\n<function=lookup>\n{_XML_PARAMETERS}</function>\n</tool_call>",
        "<tool_call>\n<function=ping>\n</function>\n</tool_call>",
        thought="{}\n</think>\n\n",  # the header opens the block
    ),
    Model(
        "llama3_2",
        "llama3",
        "<|eot_id|>",
        f'{{"name": "lookup", "parameters": {_ARGUMENTS}}}',
        '{"name": "ping", "parameters": {}}',
        between="; ",
    ),
    Model(
        "gptoss",
        "harmony",
        "<|call|>",
        f" to=functions.lookup<|channel|>commentary json<|message|>{_ARGUMENTS}",
        " to=functions.ping<|channel|>commentary json<|message|>{}",
        between="<|end|><|start|>assistant",
        thought="<|channel|>analysis<|message|>{}<|end|><|start|>assistant",
        answer="<|channel|>final<|message|>{}",
    ),
    Model(
        "gemma4_v5",
        "gemma4",
        "<|tool_response>",
        '<|tool_call>call:lookup{code:<|"|>007<|"|>,exact:true,limit:3,tags:[<|"|>é<|"|>,<|"|>b<|"|>]}<tool_call|>',
        "<|tool_call>call:ping{}<tool_call|>",
        between="",
        thought="<|channel>thought\n{}\n<channel|>",
    ),
    Model(
        "mistral_medium_3_5",
        "mistral",
        "</s>",
        f"[TOOL_CALLS]lookup[ARGS]{_ARGUMENTS}",
        "[TOOL_CALLS]ping[ARGS]{}",
        between="",
        thought="[THINK]{}[/THINK]",
    ),
    Model(
        "mistral-list",
        "mistral-list",
        "</s>",
        f'{{"name": "lookup", "arguments": {_ARGUMENTS}}}',
        '{"name": "ping", "arguments": {}}',
        calls="[TOOL_CALLS] [{}]",
        between=", ",
    ),
    Model(
        "glm4moe",
        "response-template",
        "<|observation|>",
        "<tool_call>lookup\n"
        + "".join(
            f"<arg_key>{key}</arg_key>\n<arg_value>{value}</arg_value>\n"
            for key, value in (_XML_VALUES | {"exact": "true"}).items()
        )
        + "</tool_call>",
        "<tool_call>ping\n</tool_call>",
    ),
]
BY_NAME = {model.name: model for model in MODELS}
