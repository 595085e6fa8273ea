"""The short form of `benchmarks/faults.py`. How long a recovery takes on a busy machine is not judged."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.services import require_program

DRILL = Path(__file__).parents[2] / "benchmarks" / "faults.py"


@pytest.mark.slow
def test_jobs_come_through_one_fault_of_each_kind(agent_folder, tmp_path):
    require_program("initdb", *Path("/usr/lib/postgresql").glob("*/bin"))
    require_program("redis-server")
    require_program("weed")
    path = tmp_path / "report.json"
    # No vLLM: its two starts would take as long as all the rest.
    command = [sys.executable, DRILL, "--short", "--vllm=", f"--model={agent_folder}", f"--json={path}"]
    subprocess.run(command, timeout=1800, check=False)

    report = json.loads(path.read_text())
    del report["breaches"]["a job runs again within 60 s"]
    assert {promise: found for promise, found in report["breaches"].items() if found} == {}
    assert "weights and metrics equal an unbroken job's" in report["breaches"]
    assert len({fault["kind"] for fault in report["faults"]}) == 11
