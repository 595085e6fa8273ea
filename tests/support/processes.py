"""Watching processes that a test has started."""

import psutil

from tests.support.api import wait_until


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def wait_until_gone(processes):
    assert processes
    wait_until(lambda: all(map(is_gone, processes)))
