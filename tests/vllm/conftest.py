import pytest

from rollcall_worker.vllm import adapters, replica, supervisor


@pytest.fixture(autouse=True)
def _short_waits(request, monkeypatch):
    if not request.node.get_closest_marker("vllm"):
        monkeypatch.setattr(replica, "POLL_SECONDS", 0.02)
        monkeypatch.setattr(supervisor, "_POLL_SECONDS", 0.02)
        monkeypatch.setattr(adapters, "SETTLING_SECONDS", 0.05)
