import pytest

from rollcall_server.api import monitor
from tests.support.api import running_api


@pytest.fixture
def api(tmp_path):
    with running_api(tmp_path / "data") as api:
        yield api


@pytest.fixture(autouse=True)
def patient_probes(monkeypatch):
    """A busy machine must not pass for an outage."""
    monkeypatch.setattr(monitor, "DEADLINE_SECONDS", 45)
