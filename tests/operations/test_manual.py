"""The operator's page states figures and names that come from the code."""

import re
from math import ceil

from rollcall_server.bundled import bundled
from rollcall_server.settings import Settings
from rollcall_worker.job.capacity import bytes_per_parameter
from rollcall_worker.vllm.launch import least_bytes

MANUAL = bundled("docs/operations.md").read_text()


def test_the_sizing_table_follows_the_rules():
    def needs(parameters, gpus):
        settings = Settings(device=",".join(f"cuda:{index}" for index in range(gpus)))
        trainer = parameters * bytes_per_parameter(settings, 2, sharded=gpus > 1)
        return trainer, least_bytes(2 * parameters, gpus)

    rows = re.findall(r"(?m)^\| ([\d.]+)B \|(.*)\|$", MANUAL)
    assert rows
    for billions, cells in rows:
        parameters = int(float(billions) * 1e9)
        sizes = [*needs(parameters, 1), *(sum(needs(parameters, gpus)) for gpus in (1, 4, 8)), 2 * parameters]
        assert [int(cell) for cell in cells.split("|")] == [ceil(size / 1e9) for size in sizes], billions


def test_the_documented_metrics_are_the_real_ones(api):
    text = api.http.get(f"{api.url}/metrics").text
    real = {name for name in re.findall(r"# TYPE (rollcall_\w+)", text) if not name.endswith("_created")}
    assert set(re.findall(r"\brollcall_(?!server)\w+", MANUAL)) == real
