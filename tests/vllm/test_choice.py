"""Which sampler a job gets, with pretended GPUs."""

import asyncio
import json
import shlex
from types import SimpleNamespace

import pytest
import torch

from rollcall_server.settings import Settings
from rollcall_worker.hub import ModelInfo
from rollcall_worker.job.failure import JobFailure
from rollcall_worker.job.policy import Placement
from rollcall_worker.job.samplers import choose_sampler
from rollcall_worker.modeling.device import CPU, Device
from rollcall_worker.vllm import choice, launch
from rollcall_worker.vllm.memory import GIB, Memory
from tests.support.fake_vllm import PROGRAM, FakeVllm

GPU = Device(torch.device("cuda", 0), torch.bfloat16)
INSTALLED = {"vllm_command": shlex.join(PROGRAM)}
THREE = {"device": "cuda:0,cuda:1,cuda:2"}


@pytest.fixture
def pick(tmp_path, monkeypatch):
    monkeypatch.setattr(choice, "gpu_memory", lambda index: Memory(80 * GIB, 80 * GIB))
    monkeypatch.setattr(launch, "sys", SimpleNamespace(executable=str(tmp_path / "python")))
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "config.json").write_text(json.dumps({"num_attention_heads": 32}))

    def pick(on=GPU, billions=8, sharded=False, **settings):
        base = ModelInfo("owner/base", "abc", tmp_path, {}, billions * 10**9, 4096)
        placement = Placement(on, len(Settings(**settings).devices), sharded)
        tell = lambda *event: pick.events.append(event)  # noqa: E731
        return asyncio.run(choose_sampler(Settings(**settings), "job", base, placement, tell))

    pick.events = []
    return pick


@pytest.mark.parametrize(
    ("given", "announced"),
    [
        ({"on": CPU, **INSTALLED}, "built-in sampler: there is no GPU"),
        ({}, "built-in sampler: vLLM is not installed"),
        ({"sampler": "local", **INSTALLED}, "built-in sampler: ROLLCALL_SAMPLER is local"),
        ({"on": CPU, "deterministic": True}, "built-in sampler: ROLLCALL_DETERMINISTIC"),
        ({"billions": 24, **INSTALLED}, "built-in sampler: vLLM needs 51.2 GB, and cuda:0 has 33.1 GB"),
        (INSTALLED, "vLLM is installed. It runs on cuda:0, which it shares with the trainer."),
        ({"billions": 24, "vllm_device": "cuda:1,cuda:2", **INSTALLED}, "It runs on cuda:1, cuda:2."),
        ({"billions": 32, "sharded": True, **THREE, **INSTALLED}, "on cuda:0, cuda:1, which it shares"),
        ({"on": CPU, "sampler": "vllm", **INSTALLED}, "ROLLCALL_SAMPLER is vllm. It runs on the CPU."),
    ],
)
def test_the_announcement_says_which_and_why(pick, given, announced):
    assert announced in pick(**given).announcement


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"sampler": "vllm"}, "ROLLCALL_SAMPLER is vllm, but vLLM is not installed"),
        ({"vllm_device": "cuda:1"}, "ROLLCALL_VLLM_DEVICE is set, but vLLM is not installed"),
        ({"vllm_command": "absent"}, "ROLLCALL_VLLM_COMMAND"),
        ({"sampler": "vllm", "deterministic": True}, "ROLLCALL_DETERMINISTIC needs the built-in"),
        ({"sampler": "vllm", "billions": 24, **INSTALLED}, "ROLLCALL_VLLM_DEVICE"),
        ({"billions": 44, "sharded": True, **THREE, **INSTALLED}, "sharded.*cuda:0 has 39.1 GB free beside"),
        ({"sampler": "local", "sharded": True, **THREE}, "sharded.*ROLLCALL_SAMPLER is local"),
    ],
)
def test_contradictions_are_refused(pick, given, named):
    with pytest.raises(JobFailure, match=named):
        pick(**given)


@pytest.mark.parametrize(("billions", "gpus"), [(8, [0]), (60, [0, 1]), (100, [0, 1, 2, 3])])
def test_serving_takes_the_fewest_gpus_that_fit(pick, tmp_path, billions, gpus):
    settings = Settings(device="cuda:0,cuda:1,cuda:2,cuda:3", **INSTALLED)
    base = ModelInfo("owner/base", "abc", tmp_path, {}, billions * 10**9, 4096)
    assert asyncio.run(choice.choose(settings, base, GPU, adapter_ranks=256)).gpus == gpus


def test_only_servers_that_have_the_model_are_used(pick):
    with FakeVllm("owner/base") as right, FakeVllm("owner/other") as other:
        assert pick(vllm_url=[other.url, right.url]).announcement.startswith(
            f"Sampling with vLLM at {right.url}:"
        )
        assert "no server of ROLLCALL_VLLM_URL has this model" in pick(vllm_url=[other.url]).announcement


def test_a_server_that_is_down_is_not_skipped(pick):
    with FakeVllm("owner/base") as down, FakeVllm("owner/other") as other:
        down.is_down = True
        with pytest.raises(JobFailure, match=down.url) as caught:
            pick(vllm_url=[other.url, down.url], outage_grace_seconds=1)
    assert caught.value.code == "vllm_unavailable"
    assert [level for _, level in pick.events] == ["warn"]
