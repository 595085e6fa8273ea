"""What Prometheus reads. Requests and disks are this process's own; the rest is the installation's."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from rollcall_server.store.overview import Overview

_BUCKETS = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600)  # from a list to a long completion


class Metrics:
    def __init__(self, data_dir: Path) -> None:
        self._folders = {"data": data_dir, "tmp": Path(tempfile.gettempdir())}
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Counter(
            "rollcall_http_requests", "Requests answered.", ["method", "route", "status"], registry=registry
        )
        self._durations = Histogram(
            "rollcall_http_request_duration_seconds",
            "From a request's arrival to the end of its reply.",
            ["method", "route"],
            buckets=_BUCKETS,
            registry=registry,
        )

    def count_request(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests.labels(method, route, status).inc()
        self._durations.labels(method, route).observe(seconds)

    def render(self, overview: Overview | None, project_id: str) -> bytes:
        """Without an overview its series are left out, because a 0 would be a claim."""
        moment = CollectorRegistry()  # a new one, so that a job that has ended leaves no series behind
        for gauge in (*self._own_gauges(overview), *(_gauges(overview, project_id) if overview else ())):
            moment.register(gauge)
        return generate_latest(self._registry) + generate_latest(moment)

    def _own_gauges(self, overview: Overview | None) -> Iterator[Gauge]:
        yield _single("database_up", "Whether the database answered this scrape.", overview is not None)
        free = {}
        for name, folder in self._folders.items():
            with suppress(OSError):
                free[name] = shutil.disk_usage(folder).free
        yield _labelled("disk_free_bytes", "Free space on the API's machine.", "folder", free)


def _gauges(overview: Overview, project_id: str) -> Iterator[Gauge]:
    yield _labelled("jobs", "Jobs of all projects.", "status", overview.jobs_by_status)
    yield _single("oldest_queued_job_seconds", "0 if no job is queued.", overview.longest_queued_seconds)
    yield _single("workers", "Workers that are alive.", overview.workers)
    yield _single("workers_busy", "Workers that are training a job.", overview.busy_workers)
    yield _single("inference_processes", "Inference processes that are alive.", overview.inference_processes)
    own = [job for job in overview.running if job.project_id == project_id]
    for field, meaning in (
        ("step", "A running job's last finished step."),
        ("total_steps", "The steps that it will take."),
        ("reward", "The mean training reward of its last step."),
        ("seconds_since_step", "Since its last step, or since a worker took it if that came later."),
    ):
        yield _labelled(f"job_{field}", meaning, "job_id", {job.id: getattr(job, field) for job in own})


def _single(name: str, meaning: str, value: float) -> Gauge:
    gauge = Gauge(f"rollcall_{name}", meaning, registry=None)
    gauge.set(value)
    return gauge


def _labelled(name: str, meaning: str, label: str, values: Mapping[str, float | None]) -> Gauge:
    gauge = Gauge(f"rollcall_{name}", meaning, [label], registry=None)
    for key, value in values.items():
        if value is not None:
            gauge.labels(key).set(value)
    return gauge
