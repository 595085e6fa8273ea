"""Sampling through vLLM, which is a process of its own, reached over HTTP."""
