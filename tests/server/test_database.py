import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from rollcall_server.settings import Settings
from rollcall_server.store import Store, projects, queue
from rollcall_server.store.attempts import JobAttempt
from rollcall_server.store.tables import Base
from tests.support.jobs import commit, rollout, start_training

processes = multiprocessing.get_context("spawn")


def test_the_migrations_make_exactly_the_tables(shared_api):
    with shared_api.store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_every_sqlite_connection_is_set_up(tmp_path):
    with closing(Store(Settings(data_dir=tmp_path))) as store, store.engine.connect() as connection:
        for pragma, value in {"journal_mode": "wal", "foreign_keys": 1, "busy_timeout": 30_000}.items():
            assert connection.exec_driver_sql(f"PRAGMA {pragma}").scalar() == value


def test_a_database_from_a_newer_version_is_refused(api):
    with api.store.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(SystemExit, match="newer version"):
        Store(api.settings)


def run_in_processes(function, all_arguments):
    children = [processes.Process(target=function, args=arguments) for arguments in all_arguments]
    for child in children:
        child.start()
    return children


def exit_codes(children):
    for child in children:
        child.join()
    return [child.exitcode for child in children]


def start_when_all_are_ready(stores, barrier):
    for settings in stores:
        barrier.wait(timeout=120)
        projects.set_first_key(Store(settings), "sk-test")


def test_first_starts_may_race(tmp_path, new_backend):
    stores = [Settings(data_dir=tmp_path / str(number), **new_backend()) for number in range(4)]
    arguments = (stores, processes.Barrier(3))
    assert exit_codes(run_in_processes(start_when_all_are_ready, [arguments] * 3)) == [0, 0, 0]


def write_large_steps(settings, lease, steps):
    attempt = JobAttempt(Store(settings), lease.work_id, lease.attempt)
    for step in range(steps):
        commit(attempt, step, rollouts=[rollout(step, item={"text": "x" * 20_000})] * 50)


def test_the_api_workers_and_heartbeats_share_one_database_under_load(api):
    jobs = [api.create_job() for _ in range(2)]
    leases = [start_training(api.store)[1] for _ in jobs]
    workers = run_in_processes(write_large_steps, [(api.settings, lease, 15) for lease in leases])

    def create_read_and_cancel():
        job = api.create_job()
        api.client.fine_tuning.jobs.list_events(jobs[0].id)
        api.client.fine_tuning.jobs.cancel(job.id)

    def heartbeat():
        for lease in leases:
            queue.renew(api.store, lease)
        assert queue.claim(api.store, "train") is None

    def repeat(action):
        while any(worker.is_alive() for worker in workers):
            action()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(repeat, [heartbeat, *[create_read_and_cancel] * 3]))
    assert exit_codes(workers) == [0, 0]
    for job in jobs:
        assert len(api.http.get(f"/fine_tuning/jobs/{job.id}/metrics").json()["data"]) == 15


def test_the_database_is_private_even_in_a_folder_that_is_not(tmp_path):
    tmp_path.chmod(0o755)
    with closing(Store(Settings(data_dir=tmp_path))):
        modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.glob("rollcall.db*")}
    assert modes == dict.fromkeys(["rollcall.db", "rollcall.db-shm", "rollcall.db-wal"], 0o600)
