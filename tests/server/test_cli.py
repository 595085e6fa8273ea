import os
import re
import signal
import socket
import stat
import subprocess
import sys
from contextlib import contextmanager, suppress
from importlib.metadata import version

import openai
import psutil
import pytest

from rollcall_server.cli.children import RUNNER, SERVING
from tests.support.api import running_api, wait_until
from tests.support.processes import wait_until_gone

ROLLCALL = [sys.executable, "-m", "rollcall_server.cli"]


@pytest.fixture
def api(tmp_path):
    """On one machine only: a data folder is all that these commands are given."""
    with running_api(tmp_path / "data") as api:
        yield api


@contextmanager
def started(*arguments):
    with subprocess.Popen([*ROLLCALL, *arguments], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def serving(data_dir, *flags):
    with started("serve", "--port=0", f"--data-dir={data_dir}", *flags) as process:
        banner = "".join(process.stdout.readline() for _ in range(3))
        yield process, re.search(r"http\S+", banner)[0], banner


def children(process, module):
    found = []
    for child in psutil.Process(process.pid).children():
        with suppress(psutil.NoSuchProcess):
            found += [child] if module in child.cmdline() else []
    return found


def test_version():
    assert subprocess.check_output([*ROLLCALL, "--version"], text=True) == f"rollcall {version('rollcall')}\n"


def test_the_first_key_is_made_once_and_children_are_restarted_and_stopped(tmp_path):
    with serving(tmp_path) as (process, url, banner):
        key = (tmp_path / "api-key").read_text().strip()
        assert key in banner
        assert stat.S_IMODE((tmp_path / "api-key").stat().st_mode) == 0o600
        file = openai.OpenAI(base_url=url, api_key=key).files.create(file=b"{}", purpose="fine-tune")

        [runner] = wait_until(lambda: children(process, RUNNER))
        runner.kill()
        family = wait_until(lambda: [child for child in children(process, RUNNER) if child != runner])
        family += wait_until(lambda: children(process, SERVING))
        process.terminate()
        assert process.wait(60) == 0
        assert not any(child.is_running() for child in family)

    with serving(tmp_path, "--no-worker") as (process, url, banner):
        assert key not in banner
        assert openai.OpenAI(base_url=url, api_key=key).files.list().data == [file]
        wait_until(lambda: children(process, SERVING))
        assert children(process, RUNNER) == []


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_no_child_outlives_the_server(tmp_path, monkeypatch, number):
    monkeypatch.setenv("ROLLCALL_API_KEY", "sk-chosen")
    with serving(tmp_path) as (process, url, banner):
        assert openai.OpenAI(base_url=url, api_key="sk-chosen").files.list().data == []
        assert "sk-chosen" not in banner
        family = [
            wait_until(lambda module=module: children(process, module))[0] for module in (RUNNER, SERVING)
        ]
        process.send_signal(number)
        process.wait(60)
        wait_until_gone(family)


def test_a_port_in_use_is_a_plain_message(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        command = [*ROLLCALL, "serve", f"--port={port}", f"--data-dir={tmp_path}"]
        result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert result.stderr == f"Port {port} is in use. Stop what listens there, or choose another --port.\n"


def test_a_worker_runs_the_jobs_of_its_data_folder_at_a_low_priority(api, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    job = api.create_job()
    with started("worker", f"--data-dir={api.settings.data_dir}") as process:
        [runner] = wait_until(lambda: children(process, RUNNER))
        [child] = wait_until(lambda: children(runner, "rollcall_worker.job"))
        assert child.cmdline()[-3:] == ["validate", job.id, "1"]
        wait_until(lambda: child.nice() == min(19, os.nice(0) + 10))


def test_the_server_and_the_runner_stay_light(api):
    script = (
        "import sys, rollcall_server.cli.server, rollcall_worker.runner.lanes as lanes;"
        "lanes.Store(lanes.load_settings());"
        "print(*{'torch', 'transformers', 'openai', 'alembic'} & sys.modules.keys(), end='')"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=api.settings.child_environment()) == b""
    )
