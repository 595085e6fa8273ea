"""What a server must be, checked before its first request and after each restart.

None of these faults would raise an error. A job would end, and have learnt less or nothing.
"""

from collections.abc import Sequence
from pathlib import Path

from rollcall_worker.hub import ModelInfo
from rollcall_worker.sampling.protocol import SampleRequest, Token
from rollcall_worker.vllm.client import Card, Server, misconfigured


def find_base(cards: Sequence[Card], base: ModelInfo) -> Card | None:
    def is_base(card: Card) -> bool:
        names = filter(None, [card.name, card.source])
        return any(
            name == base.name or (name.startswith("/") and Path(name) == base.folder) for name in names
        )

    return next((card for card in cards if card.context_length and is_base(card)), None)


async def check_server(server: Server, base: ModelInfo, context_length: int) -> Card:
    """Returns the base model's card."""
    card = find_base(await server.cards(), base)
    if card is None:
        raise misconfigured(f"{server} does not serve '{base.name}'. Start it with that model.")
    if (card.context_length or 0) < context_length:
        raise misconfigured(
            f"{server} takes {card.context_length:,} tokens. Start it with --max-model-len {context_length}."
        )
    # A bias this large makes a token certain, but only in log-probabilities that are taken after it.
    biased = await first_token(server, card.name, (1, 2, 3), logit_bias={0: 100})
    if abs(biased.logprob) > 1e-3:
        raise misconfigured(
            f"The log-probabilities of {server} are not those that it samples with. "
            "Start it with --logprobs-mode processed_logprobs."
        )
    return card


async def first_token(
    server: Server,
    model: str,
    prompt: Sequence[int],
    top_logprobs: int = 0,
    logit_bias: dict[int, float] | None = None,
) -> Token:
    request = SampleRequest(
        prompt=tuple(prompt),
        max_tokens=1,
        stop_ids=frozenset(),
        seed=0,
        top_logprobs=top_logprobs,
        logit_bias=logit_bias or {},
    )
    tokens = [token async for token in server.complete(model, request)]
    if not tokens:
        raise misconfigured(f"{server} returns no token ids. Upgrade it to 0.35 or later.")
    return tokens[0]
