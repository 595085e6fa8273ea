"""Our grammars as vLLM needs them, and the masks that it applied but does not report."""

import re
from collections.abc import Collection
from dataclasses import replace

from rollcall_worker.sampling.grammar import GrammarError
from rollcall_worker.sampling.protocol import Constraint, Token
from rollcall_worker.vllm.client import misconfigured

# Unless told otherwise, vLLM offers a grammar to xgrammar first, whose masks are not llguidance's. With
# "::=" in it, xgrammar takes it for EBNF and gives it up.
_ONLY_FOR_LLGUIDANCE = 'not_ebnf: "::="'
# vLLM's older llguidance lets whitespace in JSON repeat past its bound. Without one, all versions agree.
_WHITESPACE_BOUND = re.compile(r'("x-guidance": \{"whitespace_pattern": "[^"{]*)\{1,\d+\}')


def for_vllm(grammar: str, stop_ids: Collection[int]) -> str:
    """Names the stop ids: vLLM ends a grammar only with the tokenizer's EOS, and not all turns end so."""
    grammar = _WHITESPACE_BOUND.sub(r"\1+", grammar)
    stops = " | ".join(f"<[{token_id}]>" for token_id in sorted(stop_ids))
    # They are optional, because vLLM takes that EOS only where the grammar may end without it.
    opened = re.sub(r"(?m)^start:", f"start: whole_turn ({stops})?\nwhole_turn:", grammar, count=1)
    return f"{opened}\n{_ONLY_FOR_LLGUIDANCE}\n"


def with_mask(token: Token, constraint: Constraint) -> Token:
    """Takes each token of a reply in turn."""
    mask = constraint.mask()
    try:
        constraint.advance(token.id)
    except GrammarError as error:
        raise misconfigured(
            "vLLM sampled a token that the grammar rules out. Start it with the model's own tokenizer and "
            "--structured-outputs-config.backend guidance, and without --reasoning-parser."
        ) from error
    allowed = int.from_bytes(mask, "little")
    # Another version of llguidance may split forced text in another way. There is nothing to learn from it.
    is_choice = allowed.bit_count() > 1 and allowed >> token.id & 1
    return replace(token, mask=mask, forced=not is_choice)
