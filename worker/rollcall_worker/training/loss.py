"""The loss, as one term for each choice."""

from torch import Tensor

MAX_IMPORTANCE_WEIGHT = 4.0
_MAX_LOG_RATIO = 10.0


def policy_gradient_terms(logprobs: Tensor, sampler_logprobs: Tensor, advantages: Tensor) -> Tensor:
    """Weighs each token by its ratio to the sampler's probability, truncated from above for either sign."""
    weights = (logprobs.detach() - sampler_logprobs).exp().clamp(max=MAX_IMPORTANCE_WEIGHT)
    return -weights * advantages * logprobs


def kl_terms(logprobs: Tensor, other_logprobs: Tensor) -> Tensor:
    """An unbiased, never negative estimate of KL(first, other) from tokens that the first one sampled."""
    log_ratio = (other_logprobs - logprobs).clamp(max=_MAX_LOG_RATIO)
    return log_ratio.expm1() - log_ratio
