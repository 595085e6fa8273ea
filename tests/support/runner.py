"""The real runner in a process of its own, with a fake in place of the job process."""

import sys
from contextlib import contextmanager
from pathlib import Path

import psutil

from rollcall.processes import tethered
from rollcall_server.store import queue
from tests.support.api import wait_until
from tests.support.jobs import start_training

FAKE_JOB = [sys.executable, "-m", "tests.support.fake_job"]


@contextmanager
def runner(api, command=FAKE_JOB, **variables):
    script = "import sys; from rollcall_worker.runner.lanes import main; main(lambda *_: sys.argv[1:])"
    environment = api.settings.child_environment() | {"PYTHONPATH": str(Path(__file__).parents[2])}
    program = [sys.executable, "-c", script, *command]
    with tethered(program, environment | variables, grace_seconds=30) as process:
        yield process


def queued_job(api, **fields):
    job = api.create_job(**fields)
    queue.release(api.store, start_training(api.store)[1])
    return job


def events(api, job):
    return api.client.fine_tuning.jobs.list_events(job.id, limit=100).data


def status(api, job):
    return api.client.fine_tuning.jobs.retrieve(job.id).status


def steps(api, job):
    return [event.data["step"] for event in reversed(events(api, job)) if event.type == "metrics"]


def stuck_event(api, job):
    return wait_until(lambda: [event for event in events(api, job) if event.message == "Stuck"])[0]


def stuck_processes(api, job):
    return [psutil.Process(pid) for pid in stuck_event(api, job).data["pids"]]
