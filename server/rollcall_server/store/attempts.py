"""What a job's process reads and writes. Every call raises LeaseLostError once the job is not its own."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from rollcall.types.base import JsonObject
from rollcall.types.jobs import EventLevel, Hyperparameters, JobError, Reinforcement
from rollcall.types.rollouts import RolloutRecord
from rollcall_server.store import checkpoints, files, jobs, results
from rollcall_server.store.database import Store
from rollcall_server.store.errors import LeaseLostError
from rollcall_server.store.leases import Lease
from rollcall_server.store.queue import held_job
from rollcall_server.store.tables import EventRow, FileRow, JobRow, LeaseRow, RolloutRow, new_id


@dataclass(frozen=True)
class ResumePoint:
    step: int
    folder: Path  # what `commit_step` was given as `state`; it is deleted by the next commit
    trained_tokens: int


@dataclass(frozen=True)
class JobInput:
    id: str
    project_id: str
    api_host: str
    seed: int
    base_model: str
    base_revision: str | None  # set if the parent model or an earlier attempt has fixed it
    parent_adapter: Path | None  # to go on from, if `model` was an `ft:` id
    training_file: Path
    validation_file: Path | None
    method: Reinforcement  # as requested, with the real header values
    resolved_hyperparameters: Hyperparameters | None  # what an earlier attempt gave to `record_plan`
    resume: ResumePoint | None
    crashes: int = 0  # since the last committed step


class JobAttempt:
    def __init__(self, store: Store, job_id: str, attempt: int) -> None:
        self._store = store
        self._lease = Lease(job_id, attempt)

    def load(self) -> JobInput:
        local_path = self._store.blobs.local_path
        with self._store.read() as session:
            job = held_job(session, self._lease)
            resolved, resume = job.resolved_hyperparameters, None
            if job.step is not None and job.resume_blob:
                resume = ResumePoint(job.step, local_path(job.resume_blob), job.trained_tokens or 0)
            return JobInput(
                id=job.id,
                project_id=job.project_id,
                api_host=job.api_host,
                seed=job.seed,
                base_model=job.base_model,
                base_revision=job.base_revision,
                parent_adapter=local_path(job.parent_adapter) if job.parent_adapter else None,
                training_file=self._file(session, job.training_file),
                validation_file=self._file(session, job.validation_file) if job.validation_file else None,
                method=Reinforcement.model_validate(job.method["reinforcement"]),
                resolved_hyperparameters=Hyperparameters.model_validate(resolved) if resolved else None,
                resume=resume,
                crashes=session.get_one(LeaseRow, job.id).crashes,
            )

    def add_event(self, message: str, level: EventLevel = "info", data: JsonObject | None = None) -> None:
        with self._store.write() as session:
            jobs.add_event(session, held_job(session, self._lease), message, level, data)

    def enqueue(self, parameters: int | None = None) -> None:
        """The verdict of a validation that found no fault."""
        with self._store.write() as session:
            job = held_job(session, self._lease)
            job.parameters = parameters
            jobs.set_status(session, job, "queued", "The files are valid. The job waits for a worker.")

    def record_plan(
        self, hyperparameters: Hyperparameters, total_steps: int, base_revision: str | None
    ) -> None:
        """The job echoes these hyperparameters from now on, and its models are served on this revision."""
        resolved = hyperparameters.model_dump(mode="json")
        Hyperparameters.model_validate(resolved)  # a value out of bounds would make the job unreadable
        with self._store.write() as session:
            job = held_job(session, self._lease)
            job.resolved_hyperparameters = resolved
            job.total_steps = total_steps
            job.base_revision = base_revision

    def commit_step(
        self,
        step: int,
        *,
        message: str,
        metrics: JsonObject,
        rollouts: Sequence[RolloutRecord],
        state: Path,
        checkpoint: bool,
        trained_tokens: int,
        estimated_finish: int | None,
    ) -> None:
        """Keeps all of a step or none of it.

        `state` is a local folder with `adapter/` in peft's format, and whatever else a resume needs. It is
        copied. `metrics` is the event's data, and gives a checkpoint its own. `trained_tokens` is the total.
        """
        if not (state / "adapter").is_dir():
            raise ValueError(f"{state} has no adapter/ folder")
        with self._store.read() as session:
            job = held_job(session, self._lease)
        if job.step is not None and step <= job.step:
            raise ValueError(f"step {step} cannot follow step {job.step}")
        folder = checkpoints.step_folder(self._lease, step)
        self._store.blobs.put_folder(folder, state)
        try:
            with self._store.write() as session:
                job = held_job(session, self._lease)
                job.step, job.resume_blob = step, folder
                job.trained_tokens, job.estimated_finish = trained_tokens, estimated_finish
                session.add_all(_rollout_rows(job, rollouts))
                jobs.add_event(session, job, message, data={**metrics, "step": step}, step=step)
                if checkpoint:
                    checkpoints.add(session, job, pinned=False)
        finally:
            checkpoints.sweep(self._store, self._lease.work_id)

    def add_rollouts(self, rollouts: Sequence[RolloutRecord]) -> None:
        """For a step that fails, so that its rollouts can show why."""
        with self._store.write() as session:
            session.add_all(_rollout_rows(held_job(session, self._lease), rollouts))

    def succeed(self) -> None:
        """The last committed step becomes the tuned model."""
        with self._store.read() as session:
            job = held_job(session, self._lease)
            if not job.step:
                raise ValueError("a job cannot succeed before its first training step")
            steps = select(EventRow.data).where(EventRow.job_id == job.id, EventRow.step.is_not(None))
            content = results.to_csv(data for data in session.scalars(steps.order_by(EventRow.step)) if data)
        result = files.write_blob(
            self._store, job.project_id, io.BytesIO(content), "step_metrics.csv", "fine-tune-results"
        )
        try:
            with self._store.write() as session:
                job = held_job(session, self._lease)
                session.add(result)
                checkpoints.add(session, job, pinned=True)
                job.fine_tuned_model = checkpoints.add_tuned_model(session, job)
                job.result_file = result.id
                jobs.set_status(
                    session, job, "succeeded", f"The job succeeded. Its model is {job.fine_tuned_model}"
                )
        except LeaseLostError:
            assert result.blob is not None
            self._store.blobs.delete(result.blob)
            raise
        jobs.sweep(self._store, job)

    def fail(self, code: str, message: str, param: str | None = None) -> None:
        with self._store.write() as session:
            job = held_job(session, self._lease)
            jobs.set_failed(session, job, JobError(code=code, message=message, param=param))
        jobs.sweep(self._store, job)

    def _file(self, session: Session, file_id: str) -> Path:
        return files.path_of(self._store, session.scalars(select(FileRow).filter_by(id=file_id)).one())


def _rollout_rows(job: JobRow, rollouts: Sequence[RolloutRecord]) -> list[RolloutRow]:
    return [
        RolloutRow(
            id=new_id("ftrollout-"),
            project_id=job.project_id,
            job_id=job.id,
            step=rollout.step,
            split=rollout.split,
            record=rollout.model_dump(),
        )
        for rollout in rollouts
    ]
