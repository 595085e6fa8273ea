"""The fault drill: jobs run on a cluster on loopback while its parts die. docs/faults.md has the method."""

import argparse
import os
import shutil
import signal
import sys
import tempfile
import traceback
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

# Before torch is imported. A dozen processes share the cores, and none may get the caller's own settings.
os.environ["OMP_NUM_THREADS"] = "1"
for name in [name for name in os.environ if name.startswith(("ROLLCALL_", "OPENAI_", "AWS_"))]:
    del os.environ[name]
sys.path.append(str(Path(__file__).resolve().parents[1]))

from drill.checks import check_phase  # noqa: E402
from drill.cluster import Services, running_cluster  # noqa: E402
from drill.injections import KILL_VLLM  # noqa: E402
from drill.phase import Phase, Script  # noqa: E402
from drill.report import Report  # noqa: E402
from drill.storage import StorageRelay  # noqa: E402
from drill.watching import say  # noqa: E402

from tests.support.coin_agent import save_coin_agent  # noqa: E402
from tests.support.services import S3, Postgres, Redis  # noqa: E402
from tests.support.vllm import Vllm  # noqa: E402

# In the deterministic phase and in the usual one.
FULL = {
    "kill job": (7, 7),
    "kill job mid-save": (6, 4),
    "kill worker": (3, 2),
    "SIGTERM worker": (2, 3),
    "freeze worker": (3, 2),
    "tool away": (1, 2),
    "lose wake-up": (2, 2),
    "kill API": (5, 5),
    "restart PostgreSQL": (7, 7),
    "crash PostgreSQL": (7, 7),
    "empty Redis": (10, 10),
    KILL_VLLM: (0, 3),
}
SHORT = dict.fromkeys(FULL, (1, 0)) | {KILL_VLLM: (0, 1)}
SHORT_LEASE_SECONDS = 10


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="each kind once, a shorter lease and outage")
    parser.add_argument("--seed", type=int, default=0, help="for the faults' order and moments, and the jobs")
    parser.add_argument(
        "--vllm", default=os.environ.get("TEST_VLLM"), help="its program (default: $TEST_VLLM)"
    )
    parser.add_argument("--lease", type=float, help="ROLLCALL_LEASE_SECONDS, for a machine that is busy")
    parser.add_argument("--model", type=Path, help="a coin agent that is already trained")
    parser.add_argument("--json", type=Path, help="write the report here too")
    return parser.parse_args()


def write_scripts(options: argparse.Namespace) -> list[Script]:
    counts = {kind: times for kind, times in (SHORT if options.short else FULL).items() if kind != KILL_VLLM}
    if options.vllm:
        counts = SHORT if options.short else FULL
    scripts = [
        Script(
            name=name,
            faults={kind: times[index] for kind, times in counts.items() if times[index]},
            steps=10 if options.short else 30,
            outage_seconds=15 if options.short else 60,
            is_deterministic=name == "deterministic",
            seed=options.seed,
        )
        for index, name in enumerate(["deterministic", "usual"])
    ]
    return [script for script in scripts if script.faults]


def run(options: argparse.Namespace, scripts: list[Script], folder: Path, report: Report) -> None:
    lease = options.lease or (SHORT_LEASE_SECONDS if options.short else None)
    with ExitStack() as stack:
        model = options.model.resolve() if options.model else save_coin_agent(folder / "coin-agent")
        vllm = None
        if options.vllm:
            os.environ["TEST_VLLM"] = options.vllm
            vllm = stack.push(Vllm(model, folder, "--disable-uvicorn-access-log"))
            vllm.start()  # it is not needed before the second phase
        postgres, redis, s3 = (
            stack.enter_context(kind(folder / "services")) for kind in (Postgres, Redis, S3)
        )
        services = Services(model, postgres, redis, s3, stack.enter_context(StorageRelay(s3.port)))
        for script in scripts:
            settings = {"deterministic": script.is_deterministic} | (
                {"lease_seconds": lease} if lease else {}
            )
            sampler = None if script.is_deterministic else vllm
            say(f"The {script.name} phase starts, with {'vLLM' if sampler else 'the built-in sampler'}")
            if sampler:
                sampler.wait_ready()
            with (
                running_cluster(folder / script.name, services, sampler, settings) as cluster,
                closing(Phase(cluster, script, report.record)) as phase,
            ):
                phase.run()
                report.jobs += len(phase.jobs) - script.is_deterministic
                say("Its jobs have ended. Checking")
                for promise, breaches in check_phase(phase).items():
                    report.judge(promise, breaches)


def main() -> int:
    options = parse_arguments()
    scripts = write_scripts(options)
    report = Report(options.seed, sum((Counter(script.faults) for script in scripts), Counter()))
    folder = Path(tempfile.mkdtemp(prefix="rollcall-drill-"))
    say(f"Logs are in {folder}" + ("" if options.vllm else ". No vLLM was named, so none is killed"))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        run(options, scripts, folder, report)
    except (Exception, KeyboardInterrupt) as error:
        traceback.print_exc()
        report.judge("the drill ran to its end", [repr(error)])
    report.conclude()
    print(f"\n{report}")
    if options.json:
        options.json.write_text(report.to_json() + "\n")
    if report.has_passed:
        shutil.rmtree(folder)
        return 0
    print(f"\nThe logs are kept in {folder}")
    return 1


if __name__ == "__main__":
    sys.exit(main())
