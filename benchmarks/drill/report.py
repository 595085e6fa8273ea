"""What the drill did, and whether the promises held."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from statistics import median

from drill.phase import Fault
from drill.watching import elapsed, say

RECOVERY_LIMIT_SECONDS = 60
IN_TIME = f"a job runs again within {RECOVERY_LIMIT_SECONDS} s"
_MID_SAVE = "kill job mid-save"


@dataclass
class Report:
    seed: int
    planned: Counter[str]
    jobs: int = 0
    faults: list[Fault] = field(default_factory=list)
    breaches: dict[str, list[str]] = field(default_factory=dict)  # by promise; empty where it held

    def record(self, fault: Fault) -> None:
        self.faults.append(fault)
        hit = fault.hit
        times = [f", down for {hit.down_seconds:.0f} s"] if hit.down_seconds else []
        times += [f", running after {hit.recovery_seconds:.0f} s"] if hit.recovery_seconds else []
        say(f"{len(self.faults)}/{self.planned.total()} {fault.kind}: {hit.target}{''.join(times)}")

    def judge(self, promise: str, breaches: Iterable[str]) -> None:
        self.breaches.setdefault(promise, []).extend(breaches)

    def conclude(self) -> None:
        missing = self.planned - Counter(fault.kind for fault in self.faults)
        self.judge("every planned fault hit", (f"{kind}: {times} missing" for kind, times in missing.items()))
        self.judge("a kill landed mid-save", [] if self._landed_mid_save else ["none did"])
        late = [each for each in self.faults if (each.hit.recovery_seconds or 0) > RECOVERY_LIMIT_SECONDS]
        self.judge(IN_TIME, (f"{each.kind}: {each.hit.recovery_seconds:.0f} s" for each in late))

    @property
    def has_passed(self) -> bool:
        return not any(self.breaches.values())

    def to_json(self) -> str:
        figures = {"seed": self.seed, "seconds": round(elapsed()), "jobs": self.jobs}
        faults = [{"phase": each.phase, "kind": each.kind, **asdict(each.hit)} for each in self.faults]
        return json.dumps(figures | {"breaches": self.breaches, "faults": faults}, indent=2)

    def __str__(self) -> str:
        lines = [
            f"{len(self.faults)} faults on {self.jobs} jobs in {elapsed() / 60:.1f} min, seed {self.seed}",
            "",
            f"{'fault':<20}{'count':>6}{'job runs again, s':>22}{'server answers, s':>22}",
            f"{'':<26}{'median':>15}{'max':>7}{'median':>15}{'max':>7}",
        ]
        for kind in self.planned:
            hits = [fault.hit for fault in self.faults if fault.kind == kind]
            recovery = _spread(hit.recovery_seconds for hit in hits)
            lines.append(f"{kind:<20}{len(hits):>6}{recovery}{_spread(hit.down_seconds for hit in hits)}")
        aimed = sum(fault.kind == _MID_SAVE for fault in self.faults)
        lines += [
            "",
            f"{self._landed_mid_save} of {aimed} kills landed between a step's files and its row.",
        ]
        if pauses := [fault.hit.pause_seconds for fault in self.faults if fault.hit.pause_seconds]:
            lines.append(f"The slowest of {len(pauses)} pauses ended its process in {max(pauses):.1f} s.")
        lines.append("")
        for promise, breaches in self.breaches.items():
            lines += [
                f"{'FAILED' if breaches else 'ok':<7}{promise}",
                *(f"{'':9}{each}" for each in breaches),
            ]
        return "\n".join(line.rstrip() for line in lines)

    @property
    def _landed_mid_save(self) -> int:
        return sum(fault.hit.landed_mid_save for fault in self.faults)


def _spread(seconds: Iterable[float | None]) -> str:
    measured = [each for each in seconds if each is not None]
    return f"{median(measured):>15.1f}{max(measured):>7.1f}" if measured else " " * 22
