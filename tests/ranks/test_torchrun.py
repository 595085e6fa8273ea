"""What the runner sees of several ranks: one process, which ends with them and says why."""

import os
import signal
import subprocess

import psutil
import pytest

from tests.support.processes import wait_until_gone
from tests.support.ranks import start_torchrun

pytestmark = pytest.mark.cluster

SLEEPER = "import os, time; os.write(1, f'{os.environ[\"OMP_NUM_THREADS\"]}\\n'.encode()); time.sleep(600)"
NO_LOOKUPS = """
import sys
def refuse(event, arguments):
    if event in ("socket.gethostbyaddr", "socket.gethostbyname", "socket.getaddrinfo"):
        raise SystemExit(f"{event}{arguments}")
sys.addaudithook(refuse)
"""
TROUBLED_FOLLOWER = """
import datetime, os, time
from rollcall_server.settings import Settings
from rollcall_worker.job.rank import run_rank
from torch.distributed.distributed_c10d import _set_pg_timeout

def be_impatient(replica):
    _set_pg_timeout(datetime.timedelta(seconds=5))

def trouble(replica):
    if replica.ranks.index == 1:
        TROUBLE

def lead(replica):
    assert not {"RANK", "TORCHELASTIC_USE_AGENT_STORE"} & set(os.environ), "a child would inherit them"
    replica.everywhere(be_impatient)
    time.sleep(6)  # a wait for orders has no limit
    print("sampled", flush=True)
    replica.everywhere(trouble)

run_rank(Settings(device="cpu,cpu"), lead)
"""


@pytest.fixture
def sleepers(tmp_path):
    """torchrun and its two ranks, once both run. Looking a name up would end them."""
    (tmp_path / "sitecustomize.py").write_text(NO_LOOKUPS)
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    environment |= {"PYTHONPATH": str(tmp_path), "TMPDIR": str(tmp_path)}
    with start_torchrun("-c", SLEEPER, stdout=subprocess.PIPE, env=environment) as torchrun:
        try:
            threads = [int(torchrun.stdout.readline()) for _ in range(2)]
            assert threads == [max(1, len(psutil.Process().cpu_affinity()) // 2)] * 2
            yield torchrun
        finally:
            torchrun.kill()


def test_torchrun_opens_no_port_and_its_ranks_die_with_it(sleepers):
    torchrun = psutil.Process(sleepers.pid)
    family = torchrun.children(recursive=True)
    assert torchrun.net_connections() == []
    torchrun.kill()
    wait_until_gone(family)


def test_a_killed_rank_ends_all_with_its_signal(sleepers):
    torchrun = psutil.Process(sleepers.pid)
    family = torchrun.children(recursive=True)
    next(rank for rank in torchrun.children() if rank.environ()["RANK"] == "1").kill()
    assert sleepers.wait(120) == -signal.SIGKILL
    wait_until_gone(family)
    assert sleepers.stderr.read().strip().endswith("Rank 1 was killed by signal 9.")


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [("raise KeyError('the cause')", "KeyError: 'the cause'"), ("time.sleep(600)", "no longer answers")],
)
def test_a_follower_that_crashes_or_hangs_ends_the_attempt_with_the_cause(trouble, cause):
    with start_torchrun(
        "-c", TROUBLED_FOLLOWER.replace("TROUBLE", trouble), stdout=subprocess.PIPE
    ) as torchrun:
        try:
            stdout, stderr = torchrun.communicate(timeout=300)
        finally:
            torchrun.kill()
    assert (torchrun.returncode, stdout) == (1, "sampled\n")
    assert cause in stderr.strip().splitlines()[-1]
    assert "ChildFailedError" not in stderr
