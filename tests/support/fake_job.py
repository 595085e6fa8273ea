"""Stands in for the job process. An attempt commits one step, and succeeds if that is step `seed`.

Otherwise it hangs. If the job's suffix is "crash", it dies before the step.
"""

import os
import signal
import subprocess
import sys
import time
from tempfile import mkstemp

from rollcall_server.settings import load_settings
from rollcall_server.store import Store, jobs
from rollcall_server.store.attempts import JobAttempt
from tests.support.jobs import commit


def main(stage, job_id, number):
    store = Store(load_settings())
    attempt = JobAttempt(store, job_id, int(number))
    job = attempt.load()
    if stage == "validate":
        attempt.enqueue()
        return
    behaviour = jobs.get(store, job.project_id, job_id).user_provided_suffix
    step = job.resume.step + 1 if job.resume else 1
    if behaviour == "crash":
        print("Out of memory while sending hunter2", file=sys.stderr, flush=True)
        os.kill(os.getpid(), signal.SIGKILL)
    commit(attempt, step)
    if step >= job.seed:
        attempt.succeed()
    else:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        helper = subprocess.Popen(["sleep", "600"])
        attempt.add_event("Stuck", data={"pids": [os.getpid(), helper.pid], "temporary_file": mkstemp()[1]})
        time.sleep(600)


if __name__ == "__main__":
    main(*sys.argv[1:])
