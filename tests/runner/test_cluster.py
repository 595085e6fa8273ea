"""Real runners on PostgreSQL and Redis."""

import json
import time

import pytest
import redis

from rollcall_server.store import wakeups, workers
from tests.support.api import running_api, wait_until
from tests.support.processes import is_gone, wait_until_gone
from tests.support.runner import events, runner, status, steps, stuck_processes
from tests.support.services import Postgres, Redis

pytestmark = pytest.mark.cluster

SMALL = workers.Worker("worker_small", "ada", "1", (), 1)
NEVER = 4000  # a lease so long that no runner looks for a job by itself during a test


@pytest.fixture
def cluster(tmp_path, postgres, redis_server):
    def start(**settings):
        urls = {"database_url": postgres.new_database(), "redis_url": redis_server.url}
        return running_api(tmp_path, storage_url=str(tmp_path / "shared"), **urls | settings)

    return start


def listening_workers(api):
    with redis.Redis.from_url(api.settings.redis_url) as client:
        return sum(client.exists(f"rollcall:{each.id}:health-check") for each in workers.alive(api.store))


def test_a_message_wakes_the_workers_and_doubles_run_the_job_once(cluster):
    with cluster(lease_seconds=NEVER) as api, runner(api), runner(api):
        wait_until(lambda: listening_workers(api) == 2)
        job = api.create_job(seed=2)
        for _ in range(5):
            wakeups.send(api.store, job.id)
        processes = stuck_processes(api, job)
        api.client.fine_tuning.jobs.pause(job.id)
        wait_until_gone(processes)
        api.client.fine_tuning.jobs.resume(job.id)
        wait_until(lambda: status(api, job) == "succeeded")

        assert steps(api, job) == [1, 2]
        assert sum("took the job" in event.message for event in events(api, job)) == 2


def test_a_message_is_json_holds_only_the_id_and_expires(cluster, redis_server):
    with cluster(lease_seconds=NEVER) as api, redis.Redis.from_url(redis_server.url) as client:
        client.flushall()
        workers.register(api.store, SMALL)
        job = api.create_job()
        wait_until(lambda: client.ttl(f"rollcall:{SMALL.id}") > 0)
        (key,) = client.keys("arq:job:*")
        assert json.loads(client.get(key))["a"] == [job.id]
        assert client.ttl(key) > 0


def test_without_redis_jobs_still_run_and_workers_listen_again_when_it_returns(cluster, tmp_path):
    with Redis(tmp_path) as server, cluster(redis_url=server.url, lease_seconds=8) as api, runner(api):
        wait_until(lambda: listening_workers(api))
        server.stop()
        job = api.create_job(seed=1)
        wait_until(lambda: status(api, job) == "succeeded")
        server.start()
        wait_until(lambda: listening_workers(api))


def test_an_outage_of_the_database_past_the_lease_leaves_the_job_its_process(cluster, tmp_path):
    with (
        Postgres(tmp_path) as server,
        cluster(database_url=server.new_database(), lease_seconds=8) as api,
        runner(api),
        runner(api),
    ):
        job = api.create_job(seed=99)
        processes = stuck_processes(api, job)
        server.stop()
        time.sleep(10)
        server.start()
        newcomer = api.create_job()
        wait_until(lambda: status(api, newcomer) == "queued")

        assert not any(map(is_gone, processes))
        assert {event.level for event in events(api, job)} == {"info"}
        api.client.fine_tuning.jobs.cancel(job.id)
        wait_until_gone(processes)
