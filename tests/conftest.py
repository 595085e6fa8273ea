import os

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
