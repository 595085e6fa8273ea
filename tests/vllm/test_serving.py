"""Checkpoints come and go on a fake vLLM."""

import json
import shlex
import socket

import openai
import psutil
import pytest

from rollcall_server.settings import Settings
from rollcall_server.store import Store
from rollcall_worker.serving import local, vllm
from rollcall_worker.serving.server import InferenceServer
from tests.support.api import running_api, wait_until
from tests.support.fake_vllm import PROGRAM, FakeVllm
from tests.support.serving import QUESTION, inference_thread, tuned_model
from tests.support.tiny_models import save_tiny_chat_model


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return str(save_tiny_chat_model(tmp_path_factory.mktemp("base")))


@pytest.fixture(autouse=True)
def _no_weights_in_this_process(monkeypatch):
    monkeypatch.delattr(local, "load_model")


def checkpoint(api, base, folder, rank=16):
    (folder / "adapter").mkdir(parents=True)
    (folder / "adapter" / "adapter_config.json").write_text(json.dumps({"r": rank}))
    return tuned_model(api, base, folder).fine_tuned_model


def ask(api, model, **options):
    return api.client.chat.completions.create(model=model, messages=QUESTION, max_tokens=2, **options)


def own_servers():
    return [child for child in psutil.Process().children() if PROGRAM[-1] in child.cmdline()]


def test_adapters_are_loaded_on_use_and_evicted_when_too_many(base, tmp_path, monkeypatch):
    monkeypatch.setattr(vllm, "MAX_ADAPTERS", 2)
    with (
        FakeVllm(base) as fake,
        running_api(tmp_path / "data", model_dirs=[base], device="cpu", vllm_url=[fake.url]) as api,
    ):
        with inference_thread(api.store):
            models = [checkpoint(api, base, tmp_path / name) for name in "abc"]
            for index in (0, 1, 0, 2):
                assert ask(api, models[index]).usage.completion_tokens == 2
            first, second, again, third = [body["model"] for body in fake.completions]
            assert first == again != second
            wait_until(lambda: set(fake.adapters) == {first, third})

            fake.adapters.clear()  # a restart
            ask(api, models[0])
            assert set(fake.adapters) == {first}

            with pytest.raises(openai.BadRequestError, match="context"):
                api.client.chat.completions.create(model=base, messages=QUESTION * 200)
        assert (fake.adapters, list((tmp_path / "data" / "adapters").iterdir())) == ({}, [])


def test_an_idle_adapter_goes_while_its_base_model_is_in_use(base, tmp_path):
    settings = {"model_dirs": [base], "device": "cpu", "model_idle_seconds": 1, "lease_seconds": 1.5}
    with (
        FakeVllm(base) as fake,
        running_api(tmp_path / "data", vllm_url=[fake.url], **settings) as api,
        inference_thread(api.store),
    ):
        ask(api, checkpoint(api, base, tmp_path))
        assert fake.completions[0]["model"] != base
        wait_until(lambda: ask(api, base) and not fake.adapters)


def test_an_outage_is_a_503(base, tmp_path):
    settings = {"model_dirs": [base], "device": "cpu", "outage_grace_seconds": 0.1}
    with (
        FakeVllm(base) as fake,
        running_api(tmp_path, vllm_url=[fake.url], **settings) as api,
        inference_thread(api.store),
    ):
        ask(api, base)
        fake.is_down = True
        with pytest.raises(openai.InternalServerError) as caught:
            ask(api, base)
    assert (caught.value.status_code, caught.value.code) == (503, "vllm_unavailable")


def test_our_own_vllm_grows_for_a_large_adapter_and_stops_when_idle(base, tmp_path):
    settings = {"model_dirs": [base], "device": "cpu", "sampler": "vllm", "vllm_command": shlex.join(PROGRAM)}
    with running_api(tmp_path / "data", lease_seconds=1.5, **settings) as api, inference_thread(api.store):
        for rank, flag in ((16, "--max-lora-rank=64"), (100, "--max-lora-rank=128")):
            ask(api, checkpoint(api, base, tmp_path / str(rank), rank))
            (server,) = own_servers()
            assert flag in server.cmdline()
        api.store.settings.model_idle_seconds = 0.1
        wait_until(lambda: not server.is_running())


def test_a_port_that_is_taken_is_explained(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        store = Store(Settings(data_dir=tmp_path, inference_port=taken.getsockname()[1]))
        with pytest.raises(SystemExit, match="ROLLCALL_INFERENCE_PORT"):
            InferenceServer(store)
