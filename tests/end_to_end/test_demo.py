"""The real model learns through the public API, from a package installed outside the checkout."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.server import environment_for_real_models

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    """One environment serves both tests, because its dependencies take minutes to install."""
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)

    def install(source):
        pip = folder / "bin" / "pip"
        subprocess.run([pip, "uninstall", "-qy", "rollcall"], check=True)
        subprocess.run([pip, "install", "-q", "-c", ROOT / "requirements.txt", source], check=True)
        return folder / "bin" / "rollcall"

    return install


def run_demo(rollcall, folder, *flags):
    options = {"cwd": folder, "env": environment_for_real_models(), "timeout": 1800}
    output = subprocess.run([rollcall, "demo", *flags], text=True, stdout=subprocess.PIPE, **options)
    print(output.stdout)
    assert output.returncode == 0
    assert str(ROOT) not in output.stdout
    return output.stdout


def test_from_a_wheel_the_reward_rises_and_the_served_model_behaves_as_trained(install, tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, ROOT], check=True)
    output = run_demo(install(next(tmp_path.glob("*.whl"))), tmp_path)

    assert "run on the prefix tree" in output
    before, after = map(int, re.search(r"Accuracy\D+(\d+)%\D+(\d+)%", output).groups())
    assert after - before >= 30

    chats = re.findall(r"right count is (\d+)\.\)\nBefore\n(.*?)After\n(.*?)\n\n", output, re.DOTALL)
    assert len(chats) == 2
    assert any(count not in base.splitlines()[-1] for count, base, _ in chats)
    for count, _, tuned in chats:
        *calls, answer = tuned.splitlines()
        assert [call.split()[0] for call in calls] == ["get_stock", "get_stock"]
        assert count in answer


def test_from_git_the_demo_trains(install, tmp_path):
    output = run_demo(install(f"git+{ROOT.as_uri()}"), tmp_path, "--steps=1")
    assert "The job succeeded." in output
