"""The faults. Each waits until what it hit is back, and returns nothing if it found nothing to hit."""

import random
import signal
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import redis

from drill.cluster import Cluster
from drill.jobs import Job
from drill.nodes import JobProcess, for_each
from drill.storage import Upload
from drill.watching import pause, wait_for
from tests.support.processes import is_gone

_REDIS = threading.Lock()


@dataclass(frozen=True)
class Hit:
    target: str
    recovery_seconds: float | None = None  # until the job called its tool again, or committed a step
    down_seconds: float | None = None  # until the server that was hit answered again
    landed_mid_save: bool = False
    pause_seconds: float | None = None  # from asking for a pause until the job's process was gone


@dataclass(frozen=True)
class Strike:
    """What a fault on one job has to go by."""

    cluster: Cluster
    job: Job
    running: JobProcess
    dice: random.Random
    outage_seconds: float

    def await_successor(self) -> float:
        """Comes right before the blow, and returns its time."""
        self.job.listen(self.running.attempt + 1)
        return time.monotonic()

    def recovery(self, struck: float, *, landed_mid_save: bool = False) -> Hit:
        target = f"{self.job.name} on {self.running.worker.name}"
        return Hit(target, self.job.wait_for_call() - struck, landed_mid_save=landed_mid_save)

    def note_crash(self) -> int:
        """Once the lease has changed hands, no commit of the dead process can still be under way."""

        def is_replaced() -> bool:
            latest = self.job.process()
            return bool(latest and latest.attempt > self.running.attempt) or self.job.has_ended()

        wait_for(f"a new process for {self.job.name}", is_replaced)
        return self.job.note_crash()


def kill_job(strike: Strike) -> Hit:
    struck = strike.await_successor()
    for_each([strike.running.process], "kill")
    strike.note_crash()
    return strike.recovery(struck)


def kill_job_mid_save(strike: Strike) -> Hit | None:
    """As one of the next step's files reaches storage, and before the job hears that it has."""
    relay, job = strike.cluster.services.relay, strike.job
    share = strike.dice.random()
    uploads: list[Upload] = []
    sprung: list[tuple[Upload, float]] = []
    lock = threading.Lock()

    def trap(upload: Upload) -> None:
        with lock:
            uploads.append(upload)
            if not sprung and len(uploads) > share * len(relay.step_files):
                sprung.append((upload, strike.await_successor()))
                for_each([strike.running.process], "kill")

    relay.traps[job.id] = trap
    try:
        wait_for(f"{job.name} to save a step", lambda: bool(sprung) or is_gone(strike.running.process))
    finally:
        del relay.traps[job.id]
    if not sprung:
        return None
    upload, struck = sprung[0]
    is_uncommitted = strike.note_crash() < upload.step
    return strike.recovery(
        struck, landed_mid_save=is_uncommitted and upload.attempt == strike.running.attempt
    )


def kill_worker(strike: Strike) -> Hit:
    struck = strike.await_successor()
    strike.running.worker.kill()
    strike.running.worker.start()
    strike.note_crash()
    return strike.recovery(struck)


def terminate_worker(strike: Strike) -> Hit:
    struck = strike.await_successor()
    strike.running.worker.terminate()
    strike.running.worker.wait_until_ended()
    strike.running.worker.start()
    return strike.recovery(struck)


def freeze_worker(strike: Strike) -> Hit:
    struck = strike.await_successor()
    frozen = strike.running.worker.freeze()
    try:
        strike.note_crash()
        hit = strike.recovery(struck)
        # The job's process wakes first, so that it gets to try a write before its runner ends it.
        for_each([strike.running.process], "resume")
        time.sleep(strike.dice.uniform(0, 3))
    finally:
        for_each(frozen, "resume")
    wait_for("the replaced process to end", lambda: is_gone(strike.running.process))
    return hit


def lose_wake_up(strike: Strike) -> Hit | None:
    """A running job has no message in Redis. So this pauses it, and resumes it while Redis is down."""
    cluster, job = strike.cluster, strike.job
    strike.await_successor()
    asked = time.monotonic()
    job.steer("pause")
    wait_for(f"{job.name} to stop", lambda: is_gone(strike.running.process))
    pause_seconds = time.monotonic() - asked
    if job.has_ended():
        return None
    time.sleep(1)  # a worker looks for more work once, as it lets a job go
    with _REDIS:
        cluster.services.redis.stop()
        resumed = time.monotonic()
        job.steer("resume")
        time.sleep(1)  # the API sends its message after its reply
        cluster.services.redis.start()
    return replace(strike.recovery(resumed), pause_seconds=pause_seconds)


def take_tool_away(strike: Strike) -> Hit | None:
    with strike.job.tool_away():
        pause(strike.outage_seconds)
        if strike.job.has_ended():
            return None
        strike.job.listen()
    return strike.recovery(time.monotonic())


def kill_vllm(cluster: Cluster, jobs: Sequence[Job]) -> Hit:
    """Its recovery counts from when vLLM is ready again, to when the last of the jobs goes on."""
    assert cluster.vllm
    struck = time.monotonic()
    cluster.vllm.kill()
    cluster.vllm.start()
    cluster.vllm.wait_ready()
    ready = time.monotonic()
    for job in jobs:
        job.listen()
    return Hit("vLLM", max(job.wait_for_call() for job in jobs) - ready, ready - struck)


def kill_api(cluster: Cluster, dice: random.Random) -> Hit:
    api, struck = dice.choice(list(cluster.apis)), time.monotonic()
    api.kill()
    api.start()
    cluster.wait_for_api(api)
    return Hit(api.name, down_seconds=time.monotonic() - struck)


def restart_postgres(cluster: Cluster, dice: random.Random, stop_signal: int = signal.SIGINT) -> Hit:
    postgres, struck = cluster.services.postgres, time.monotonic()
    postgres.process.send_signal(stop_signal)
    postgres.process.wait()
    postgres.stop()
    time.sleep(dice.uniform(0, 3))
    postgres.start()
    for api in cluster.apis:
        cluster.wait_for_api(api)
    return Hit("PostgreSQL", down_seconds=time.monotonic() - struck)


def crash_postgres(cluster: Cluster, dice: random.Random) -> Hit:
    """Its immediate mode: it drops every session, and recovers from its log at the next start."""
    return restart_postgres(cluster, dice, signal.SIGQUIT)


def empty_redis(cluster: Cluster, dice: random.Random) -> Hit:
    with _REDIS:
        if dice.random() < 0.5:
            cluster.services.redis.restart()
            return Hit("by a restart")
        with redis.Redis.from_url(cluster.services.redis.url) as client:
            client.flushall()
    return Hit("by FLUSHALL")


ON_A_JOB: dict[str, Callable[[Strike], Hit | None]] = {
    "kill job": kill_job,
    "kill job mid-save": kill_job_mid_save,
    "kill worker": kill_worker,
    "SIGTERM worker": terminate_worker,
    "freeze worker": freeze_worker,
    "tool away": take_tool_away,
    "lose wake-up": lose_wake_up,
}
ON_THE_CLUSTER: dict[str, Callable[[Cluster, random.Random], Hit]] = {
    "kill API": kill_api,
    "restart PostgreSQL": restart_postgres,
    "crash PostgreSQL": crash_postgres,
    "empty Redis": empty_redis,
}
CRASHES = ("kill job", "kill job mid-save", "kill worker", "freeze worker")
KILL_VLLM = "kill vLLM"
