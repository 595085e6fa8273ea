"""A job whose model comes from the hub."""

import pytest

from rollcall_worker.modeling.device import Device
from tests.support.hub import NAME, mock_hub


@pytest.fixture
def hub(agent_folder, tmp_path, monkeypatch):
    files = {path.name: path.read_bytes() for path in agent_folder.iterdir()}
    with mock_hub(files, tmp_path / "cache", monkeypatch) as server:
        yield server


def test_a_download_shows_its_progress_in_the_events(bench, hub):
    run = bench.run(model=NAME)
    assert run.job.status == "succeeded"
    last, *earlier = (line for line in run.messages().splitlines() if line.startswith(f"Downloading {NAME}"))
    assert "100%" in last
    assert earlier


@pytest.mark.parametrize(
    ("model", "refusal", "code", "advice"),
    [
        ("acme/misspelt", None, "model_not_found", "Check the id"),
        (NAME, (403, {"X-Error-Code": "GatedRepo"}), "model_gated", "HF_TOKEN"),
    ],
)
def test_a_model_that_cannot_be_had_fails_the_job_before_it_queues(bench, hub, model, refusal, code, advice):
    hub.refusal = refusal
    run = bench.run(model=model)
    assert (run.job.error.code, run.job.error.param) == (code, "model")
    assert advice in run.job.error.message
    assert "waits for a worker" not in run.messages()


def test_a_model_that_does_not_fit_is_refused_before_its_weights_are_fetched(bench, hub, monkeypatch):
    monkeypatch.setattr(Device, "free_bytes", lambda self: 1000)
    error = bench.run(model=NAME).job.error
    assert (error.code, error.param) == ("model_too_large", "model")
    assert "model.safetensors" not in hub.downloaded
