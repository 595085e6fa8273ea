"""A causal language model as the sampler and the trainer both see it."""
