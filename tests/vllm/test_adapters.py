import os
import subprocess
import sys
from pathlib import Path

import pytest

from rollcall_server.settings import Settings
from rollcall_worker.vllm.adapters import Shelf, reap
from rollcall_worker.vllm.client import Away
from tests.support.fake_vllm import FakeVllm

KILLED_OWNER = """
import os, pathlib, sys
from rollcall_worker.vllm.adapters import Shelf
shelf = Shelf(pathlib.Path(sys.argv[1]), "job")
print(shelf.add(pathlib.Path.mkdir).path, flush=True)
os.kill(os.getpid(), 9)
"""


def write(folder):
    folder.mkdir()
    (folder / "weights").touch()


def test_names_are_never_used_twice_and_other_users_can_read_the_files(tmp_path):
    umask = os.umask(0o077)
    try:
        shelves = [Shelf(tmp_path / "adapters", "job") for _ in range(2)]
        adapters = [shelf.add(write) for shelf in shelves for _ in range(2)]
    finally:
        os.umask(umask)
    assert len({each.name for each in adapters}) == len({each.path for each in adapters}) == 4
    weights = adapters[0].path / "weights"
    assert [path.stat().st_mode & 0o007 for path in (weights, *weights.parents[:3])] == [4, 5, 5, 5]


def test_a_failed_write_leaves_nothing(tmp_path):
    def fail(folder):
        write(folder)
        raise OSError("No space left on device")

    with pytest.raises(OSError, match="No space"):
        Shelf(tmp_path, "job").add(fail)
    assert not list(tmp_path.rglob("weights"))


def test_only_what_dead_processes_left_is_reaped(tmp_path):
    dead = Path(
        subprocess.run([sys.executable, "-c", KILLED_OWNER, tmp_path], capture_output=True)
        .stdout.decode()
        .strip()
    )
    shelf = Shelf(tmp_path, "job")
    alive = shelf.add(write).path
    (foreign := tmp_path / "mine").mkdir()
    with FakeVllm("base") as fake:
        fake.adapters = {path.name: path for path in (dead, alive, foreign)}
        settings = Settings(adapter_dir=tmp_path, vllm_url=[fake.url])
        fake.is_down = True
        with pytest.raises(Away):
            reap(settings)
        assert dead.exists()
        fake.is_down = False
        reap(settings)
    assert fake.calls[-1][1] == {"lora_name": dead.name, "had_files": True}
    assert set(fake.adapters.values()) == {alive, foreign}
    assert set(tmp_path.iterdir()) == {alive.parent, foreign}
