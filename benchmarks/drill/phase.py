"""Keeps jobs running on one cluster, and deals them a shuffled list of faults."""

import random
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial

from drill.cluster import JOBS_AT_ONCE, Cluster
from drill.injections import CRASHES, KILL_VLLM, ON_A_JOB, ON_THE_CLUSTER, Hit, Strike, kill_vllm
from drill.jobs import Job, upload_files
from drill.watching import ending_all_waits_on_failure, pause, say, wait_for

_LONGEST_LEAD_SECONDS = 3  # a step or two, so that a blow can fall anywhere in one


@dataclass(frozen=True)
class Fault:
    phase: str
    kind: str
    hit: Hit


@dataclass(frozen=True, kw_only=True)
class Script:
    name: str
    faults: Mapping[str, int]
    steps: int  # of each job
    outage_seconds: float
    is_deterministic: bool
    seed: int


class Phase:
    """Each lane has one job at a time, and hits it. Faults on the cluster fall in between, one by one."""

    def __init__(self, cluster: Cluster, script: Script, record: Callable[[Fault], None]) -> None:
        self.cluster, self.script = cluster, script
        self.jobs: list[Job] = []
        self.unbroken: Job | None = None
        self._record = record
        self._files = upload_files(cluster)
        self._lanes: dict[int, Job] = {}
        self._creating = threading.Lock()
        self._spare_worker = threading.Lock()
        self._background = ThreadPoolExecutor(1)
        self._pending: list[Future[None]] = []

    def run(self) -> None:
        dice = random.Random(f"{self.script.seed}:{self.script.name}")
        kinds = [kind for kind, times in self.script.faults.items() for _ in range(times)]
        dice.shuffle(kinds)
        plan = deque((kind, random.Random(dice.random())) for kind in kinds)
        with self._background, ending_all_waits_on_failure():
            while plan:
                self._in_each_lane(partial(self._work_off, plan))
                if plan:
                    self._kill_vllm(plan.popleft()[1])
            while not all(each.done() for each in self._pending):
                self._in_each_lane(self._running_job)
        for each in self._pending:
            each.result()
        if self.script.is_deterministic:
            self.unbroken = self._new_job()
        for job in self.jobs:
            job.tool_seconds = 0
        for job in self.jobs:
            wait_for(f"{job.name} to end", job.has_ended)

    def close(self) -> None:
        for job in self.jobs:
            job.close()

    def _in_each_lane(self, work: Callable[[int], object]) -> None:
        with ThreadPoolExecutor(JOBS_AT_ONCE) as lanes, ending_all_waits_on_failure():
            list(lanes.map(ending_all_waits_on_failure()(work), range(JOBS_AT_ONCE)))

    def _work_off(self, plan: deque[tuple[str, random.Random]], lane: int) -> None:
        """Up to the next kill of vLLM, whose start would otherwise count in other faults' recovery."""
        while True:
            self._running_job(lane)
            with self._creating:
                if not plan or plan[0][0] == KILL_VLLM:
                    return
                kind, dice = plan.popleft()
            if kind in ON_THE_CLUSTER:
                self._pending.append(self._background.submit(self._hit_cluster, kind, dice))
                continue
            with self._spare_worker if kind == "freeze worker" else nullcontext():
                while not (hit := self._hit_job(lane, kind, dice)):
                    pass
            self._record(Fault(self.script.name, kind, hit))

    def _hit_job(self, lane: int, kind: str, dice: random.Random) -> Hit | None:
        job = self._running_job(lane)
        if kind in CRASHES:
            job.wait_until_it_may_crash()
        pause(dice.uniform(0, _LONGEST_LEAD_SECONDS))
        if job.last_step() == job.steps or (running := job.process()) is None:
            return None
        with job.under_blow():
            return ON_A_JOB[kind](Strike(self.cluster, job, running, dice, self.script.outage_seconds))

    @ending_all_waits_on_failure()
    def _hit_cluster(self, kind: str, dice: random.Random) -> None:
        pause(dice.uniform(0, _LONGEST_LEAD_SECONDS))
        stepping = wait_for(
            "a job to be in a step",
            lambda: {job: job.blows for job in list(self._lanes.values()) if job.is_stepping()},
        )
        struck = time.monotonic()
        hit = ON_THE_CLUSTER[kind](self.cluster, dice)
        if _each_takes_a_step(stepping):
            hit = replace(hit, recovery_seconds=time.monotonic() - struck)
        self._record(Fault(self.script.name, kind, hit))

    def _kill_vllm(self, dice: random.Random) -> None:
        jobs: list[Job] = []
        while not jobs:
            self._in_each_lane(self._running_job)
            pause(dice.uniform(0, _LONGEST_LEAD_SECONDS))
            jobs = [job for job in self._lanes.values() if job.last_step() < job.steps]
        self._record(Fault(self.script.name, KILL_VLLM, kill_vllm(self.cluster, jobs)))

    def _running_job(self, lane: int) -> Job:
        """The lane's job, which has just called its tool."""
        while True:
            if lane not in self._lanes or self._lanes[lane].has_ended():
                self._lanes[lane] = self._new_job()
            job = self._lanes[lane]
            job.listen()
            job.wait_for_call()
            if not job.has_ended():
                return job

    def _new_job(self) -> Job:
        with self._creating:
            script, number = self.script, len(self.jobs)
            seed = script.seed if script.is_deterministic else script.seed + number
            self.jobs.append(Job(self.cluster, self._files, f"{script.name}-{number}", script.steps, seed))
            say(f"Created {self.jobs[-1].name}, {self.jobs[-1].id}")
            return self.jobs[-1]


def _each_takes_a_step(blows: dict[Job, int]) -> bool:
    """False if every one of the jobs was hit by a fault of its own first, whose recovery is then timed."""
    steps = {job: job.last_step() for job in blows}

    def is_settled(job: Job) -> bool:
        return job.blows > blows[job] or job.last_step() > steps[job] or job.has_ended()

    wait_for("the jobs to take another step", lambda: all(map(is_settled, blows)))
    return any(job.blows == count for job, count in blows.items())
