"""Hands jobs to runners, and takes them back."""

from typing import Literal

from sqlalchemy import select
from sqlalchemy.orm import Session

from rollcall.calls import redact
from rollcall.types.graders import EndpointGrader
from rollcall.types.jobs import JobError, Reinforcement
from rollcall_server.store import jobs, leases
from rollcall_server.store.database import Store
from rollcall_server.store.errors import LeaseLostError
from rollcall_server.store.leases import Lease
from rollcall_server.store.tables import WORKING, JobRow, LeaseRow

Stage = Literal["validate", "train"]

MAX_CRASHES = 3
_CLAIMABLE = {"validate": ("validating_files",), "train": ("queued", "running")}


def claim(store: Store, stage: Stage) -> Lease | None:
    """The oldest job that waits for this stage, or whose worker has stopped renewing its lease."""
    oldest = (
        select(JobRow)
        .join(LeaseRow, LeaseRow.work_id == JobRow.id)
        .where(JobRow.status.in_(_CLAIMABLE[stage]), leases.is_free())
        .order_by(JobRow.seq)
        .limit(1)
    )
    with store.read() as session:  # an idle poll stays out of the writers' way
        if session.scalar(oldest) is None:
            return None
    with store.write() as session:
        job = session.scalar(oldest.with_for_update(skip_locked=True))
        if job is None or (lease := leases.claim(session, job.id, store.settings.lease_seconds)) is None:
            return None
        if job.status == "validating_files":
            jobs.add_event(session, job, "Validating the files.")
        elif job.status == "queued":
            jobs.set_status(session, job, "running", f"A worker took the job.{_going_on(job)}")
        else:
            message = f"The job's worker stopped answering, and another took over.{_going_on(job)}"
            jobs.set_status(session, job, "running", message, "warn")
        return lease


def held_job(session: Session, lease: Lease) -> JobRow:
    """The fence around every write of a worker: the lease is its own, and the job is meant to be at work."""
    job = _lock(session, lease)
    if job.status not in WORKING:
        raise LeaseLostError(f"The status of {job.id} is now {job.status}.")
    return job


def is_held(store: Store, lease: Lease) -> bool:
    try:
        with store.read() as session:
            held_job(session, lease)
    except LeaseLostError:
        return False
    return True


def renew(store: Store, lease: Lease) -> None:
    with store.write() as session:
        leases.renew(session, lease, store.settings.lease_seconds)


def release(store: Store, lease: Lease, crash: str | None = None) -> None:
    """Ends an attempt whose process is gone. A job that is left without a verdict waits for the next one.

    `crash` says how the process ended, if it was not the runner that stopped it.
    """
    with store.write() as session:
        job = _lock(session, lease)
        if job.status in WORKING:
            _hand_back(session, job, leases.hold(session, lease), crash)
        leases.release(session, lease)
    jobs.sweep(store, job)


def _hand_back(session: Session, job: JobRow, lease: LeaseRow, crash: str | None) -> None:
    waiting = "queued" if job.status == "running" else job.status
    if crash is None:
        jobs.set_status(session, job, waiting, "The worker is shutting down. The job waits for another.")
        return
    lease.crashes += 1
    crash = _mask_header_values(job, crash)
    if lease.crashes < MAX_CRASHES:
        jobs.set_status(
            session, job, waiting, f"The job's process died, and will be started again. {crash}", "warn"
        )
    else:
        message = f"The job's process died {MAX_CRASHES} times. {crash}"
        jobs.set_failed(session, job, JobError(code="worker_crashed", message=message))


def _mask_header_values(job: JobRow, text: str) -> str:
    method = Reinforcement.model_validate(job.method["reinforcement"])
    for tool in method.tools:
        text = redact(text, tool.headers)
    return redact(text, method.grader.headers) if isinstance(method.grader, EndpointGrader) else text


def _lock(session: Session, lease: Lease) -> JobRow:
    job = session.scalars(select(JobRow).filter_by(id=lease.work_id).with_for_update()).one()
    leases.hold(session, lease)
    return job


def _going_on(job: JobRow) -> str:
    return "" if job.step is None else f" It goes on after step {job.step}."
