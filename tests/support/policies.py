"""Tiny models with an adapter that matters, and transformers' own log-probabilities to compare with."""

import asyncio

import torch

from rollcall_worker.modeling.model import LanguageModel
from rollcall_worker.sampling.protocol import Adapter, SampleRequest
from rollcall_worker.training.trajectory import Choice, Trajectory
from tests.support.tiny_models import tiny_model

LIVE = Adapter("live")


def tiny_policy(architecture="llama", *, share_prefixes=True, adapter_seed=1, **overrides):
    """A new LoRA is the identity and gives half of its weights no gradient, so this one is shaken."""
    model = LanguageModel(tiny_model(architecture, **overrides), share_prefixes=share_prefixes)
    model.adapters.create_trained(rank=4, seed=adapter_seed)
    with torch.no_grad():
        for parameter in model.adapters.trained_parameters():
            parameter.normal_(std=0.05)
    return model


@torch.no_grad()
def own_logprobs(network, token_ids, temperature=1.0):
    """[position, vocabulary], from the model's own forward pass; row i predicts token i + 1."""
    logits = network(input_ids=torch.tensor([token_ids]), use_cache=False).logits[0]
    return (logits / temperature).log_softmax(-1)


def request(prompt, **options):
    defaults = {"max_tokens": 8, "stop_ids": frozenset(), "seed": 0, "adapter": LIVE}
    return SampleRequest(prompt=tuple(prompt), **defaults | options)


async def collect(sampler, request):
    return [token async for token in sampler.sample(request)]


def sample_all(sampler, requests):
    async def together():
        return await asyncio.gather(*(collect(sampler, each) for each in requests))

    return asyncio.run(together())


def trajectory_of(prompt, tokens, advantage=1.0):
    choices = [Choice(len(prompt) + i, token.logprob, token.mask) for i, token in enumerate(tokens)]
    return Trajectory((*prompt, *(token.id for token in tokens)), tuple(choices), advantage)
