"""The operator's page states figures and names that come from the code."""

import re
from math import ceil

from rollcall_server.bundled import bundled
from rollcall_server.settings import Settings
from rollcall_worker.job.capacity import bytes_per_parameter
from rollcall_worker.vllm.memory import EPISODE_TOKENS, Footprint

MANUAL = bundled("docs/operations.md").read_text()
SIZES = (
    "num_hidden_layers",
    "hidden_size",
    "intermediate_size",
    "num_attention_heads",
    "num_key_value_heads",
)
SHAPES = {
    "1.5": (28, 1536, 8960, 12, 2),
    "4": (36, 2560, 9728, 32, 8),
    "8": (36, 4096, 12288, 32, 8),
    "14": (40, 5120, 17408, 40, 8),
    "32": (64, 5120, 25600, 64, 8),
    "70": (80, 8192, 28672, 64, 8),
}


def test_the_sizing_table_follows_the_rules():
    def needs(billions, gpus):
        parameters = int(float(billions) * 1e9)
        settings = Settings(device=",".join(f"cuda:{index}" for index in range(gpus)))
        trainer = parameters * bytes_per_parameter(settings, 2, sharded=gpus > 1)
        vllm = Footprint(dict(zip(SIZES, SHAPES[billions], strict=True), head_dim=128), parameters, 2)
        return trainer, vllm.least_bytes(
            vllm.parallel_sizes(gpus)[-1], tokens=EPISODE_TOKENS, adapter_ranks=32
        )

    rows = re.findall(r"(?m)^\| ([\d.]+)B \|(.*)\|$", MANUAL)
    assert rows
    for billions, cells in rows:
        both = (sum(needs(billions, gpus)) for gpus in (1, 4, 8))
        sizes = [*needs(billions, 1), *both, 2e9 * float(billions)]
        assert [int(cell) for cell in cells.split("|")] == [ceil(size / 1e9) for size in sizes], billions


def test_the_documented_metrics_are_the_real_ones(api):
    text = api.http.get(f"{api.url}/metrics").text
    real = {name for name in re.findall(r"# TYPE (rollcall_\w+)", text) if not name.endswith("_created")}
    assert set(re.findall(r"\brollcall_(?!server)\w+", MANUAL)) == real
