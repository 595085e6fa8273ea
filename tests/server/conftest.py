import pytest

from tests.support.api import running_api


@pytest.fixture
def api(tmp_path, new_backend):
    with running_api(tmp_path / "data", model_dirs=[tmp_path / "models"], **new_backend()) as api:
        yield api


@pytest.fixture(scope="module")
def shared_api(tmp_path_factory, new_backend):
    """For tests that do not mind what the others have left."""
    with running_api(tmp_path_factory.mktemp("data"), **new_backend()) as api:
        yield api
