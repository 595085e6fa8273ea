"""`python -m rollcall_worker.job validate|train JOB_ID ATTEMPT`, started by the runner."""

import asyncio
import sys
from contextlib import suppress

from rollcall_server.settings import load_settings
from rollcall_server.store import Store
from rollcall_server.store.attempts import JobAttempt
from rollcall_server.store.errors import LeaseLostError
from rollcall_worker.hub import ModelUnavailable
from rollcall_worker.job.failure import JobFailure
from rollcall_worker.job.intake import check_job


def run_stage(store: Store, stage: str, attempt: JobAttempt) -> None:
    try:
        if stage == "validate":
            attempt.enqueue(check_job(attempt.load()).parameters)
        else:
            from rollcall_worker.job.setup import train  # imports torch, which validation can do without

            asyncio.run(train(store, attempt))
    except JobFailure as failure:
        attempt.fail(failure.code, failure.message, failure.param)
    except ModelUnavailable as error:
        attempt.fail(error.code, error.message, "model")


def main(stage: str, job_id: str, attempt_number: str) -> None:
    store = Store(load_settings())
    with suppress(LeaseLostError):  # paused, cancelled or taken over: there is nothing left to say
        run_stage(store, stage, JobAttempt(store, job_id, int(attempt_number)))


if __name__ == "__main__":
    main(*sys.argv[1:])
