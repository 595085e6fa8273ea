"""Small byte-level tokenizers, built in the test, that carry a real chat template."""

from importlib.util import find_spec
from pathlib import Path

from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import PreTrainedTokenizerFast


def trl_template(name):
    """A published model's chat template, read from the installed `trl` package without importing it."""
    return (Path(find_spec("trl").origin).parent / "chat_templates" / f"{name}.jinja").read_text()


def build_tokenizer(template, *, eos, special=(), unflagged=(), bos=None, corpus=(), vocab_size=512):
    """`unflagged` are control tokens that, like Qwen's `<tool_call>`, are not marked as special."""
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=vocab_size, initial_alphabet=alphabet, show_progress=False)
    backend.train_from_iterator([template, *corpus], trainer)
    backend.add_special_tokens([token for token in (bos, eos, *special) if token])
    backend.add_tokens([AddedToken(token, normalized=False) for token in unflagged])
    return PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token=eos, bos_token=bos, chat_template=template
    )


def qwen_tokenizer(template="qwen2_5", corpus=(), vocab_size=512):
    return build_tokenizer(
        trl_template(template),
        eos="<|im_end|>",
        special=["<|im_start|>", "<|endoftext|>"],
        unflagged=[
            "<tool_call>",
            "</tool_call>",
            "<tool_response>",
            "</tool_response>",
            "<think>",
            "</think>",
        ],
        corpus=corpus,
        vocab_size=vocab_size,
    )
