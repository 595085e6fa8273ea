import os
import uuid

import pytest

# Tiny models gain nothing from threads, and test processes side by side would fight over the cores.
os.environ["OMP_NUM_THREADS"] = "1"
# A developer's own settings must not reach the servers that the tests start.
for name in [name for name in os.environ if name.startswith(("ROLLCALL_", "OPENAI_"))]:
    del os.environ[name]


@pytest.fixture(scope="session")
def agent_folder(tmp_path_factory):
    from tests.support.coin_agent import save_coin_agent

    return save_coin_agent(tmp_path_factory.mktemp("models") / "coin-agent")


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    from tests.support.services import Postgres

    with Postgres(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    from tests.support.services import Redis

    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """From here on, this process and its children have the server's AWS_* variables."""
    from tests.support.services import S3

    with S3(tmp_path_factory.mktemp("s3")) as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.environment.items():
            patch.setenv(name, value)
        yield server


@pytest.fixture(scope="session", params=["one-machine", pytest.param("cluster", marks=pytest.mark.cluster)])
def new_backend(request):
    """Runs a test on SQLite with a folder, and on PostgreSQL with S3.

    Each call gives the settings of an empty store: `running_api(tmp_path, **new_backend())`.
    """
    if request.param == "one-machine":
        return dict
    postgres, bucket = request.getfixturevalue("postgres"), request.getfixturevalue("s3").new_bucket()
    return lambda: {"database_url": postgres.new_database(), "storage_url": f"{bucket}/{uuid.uuid4()}"}
