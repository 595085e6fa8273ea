"""The real model learns through the public API, from a package installed outside the checkout."""

import re
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.support.server import environment_for_real_models

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def build_wheel(source, folder):
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, source], check=True)
    return next(folder.glob("*.whl"))


def install(wheel, folder):
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "-q", "-c", ROOT / "requirements.txt", wheel], check=True)
    return folder / "bin" / "rollcall"


def contents(wheel):
    with ZipFile(wheel) as archive:
        return {member.filename: member.CRC for member in archive.infolist()}


def run_demo(rollcall, folder):
    options = {"cwd": folder, "env": environment_for_real_models(), "timeout": 1800}
    output = subprocess.run([rollcall, "demo"], text=True, stdout=subprocess.PIPE, **options)
    print(output.stdout)
    assert output.returncode == 0
    assert str(ROOT) not in output.stdout
    return output.stdout


def test_from_a_wheel_the_reward_rises_and_the_served_model_behaves_as_trained(tmp_path):
    output = run_demo(install(build_wheel(ROOT, tmp_path), tmp_path / "installed"), tmp_path)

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


def test_pip_makes_the_same_wheel_from_git(tmp_path):
    subprocess.run(["git", "clone", "-q", ROOT, tmp_path / "clone"], check=True)
    pip = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--wheel-dir", tmp_path]
    subprocess.run([*pip, f"git+{ROOT.as_uri()}"], check=True)
    from_git = contents(next(tmp_path.glob("*.whl")))
    assert from_git == contents(build_wheel(tmp_path / "clone", tmp_path / "built"))
