"""A run on a cluster ends, whatever becomes of its workers."""

import os
import signal
import time

import psutil
import pytest
from distributed import Client, LocalCluster

from fairveil import InputError, parallel


@pytest.fixture(scope="module")
def client():
    # With no memory limit, a worker that is paused stays so, as one does that cannot free enough.
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as one,
    ):
        with parallel.on_cluster(one):
            parallel.run_tasks("Importing", max, 0, range(8))
        yield one


@pytest.fixture
def run(client, monkeypatch):
    def resume(dask_worker):
        dask_worker.status = type(dask_worker.status).running

    def tasks(function, count):
        with parallel.on_cluster(client):
            return parallel.run_tasks("Trying", function, None, range(count))

    monkeypatch.setattr(parallel, "PATIENCE", 2.0)
    yield tasks
    # A run leaves no task behind, which could pause a worker again.
    deadline = time.monotonic() + 20
    while any(client.run(lambda dask_worker: len(dask_worker.state.tasks)).values()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    client.run(resume)


def pausing(tasks):
    def task(_, number):
        from distributed import get_worker

        if number in tasks:
            worker = get_worker()
            worker.loop.add_callback(setattr, worker, "status", type(worker.status).paused)
        time.sleep(0.1)
        return number

    return task


def test_a_task_does_not_wait_on_a_paused_worker(client, run):
    assert run(pausing({0}), 12) == list(range(12))
    states = client.run(lambda dask_worker: dask_worker.status.name)
    assert sorted(states.values()) == ["paused", "running"]


def test_workers_that_are_all_paused_are_an_error(run):
    with pytest.raises(InputError, match="paused for lack of memory"):
        run(pausing(range(12)), 12)


def test_a_long_task_is_awaited_while_it_works(run, monkeypatch):
    def work(*_):
        end = time.monotonic() + 2.5
        while time.monotonic() < end:
            pass
        return "done"

    monkeypatch.setattr(parallel, "PATIENCE", 1.5)
    assert run(work, 1) == ["done"]


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="needs a way to freeze a process")
def test_a_frozen_worker_is_an_error(client, run):
    ours = client.run(os.getpid).values()
    try:
        with pytest.raises(InputError, match="do not answer"):
            run(lambda *_: os.kill(os.getpid(), signal.SIGSTOP), 1)
        assert psutil.STATUS_STOPPED in [psutil.Process(one).status() for one in ours]
    finally:
        for process in ours:
            os.kill(process, signal.SIGCONT)


def test_a_task_that_is_blocked_is_an_error(run, tmp_path):
    def blocked(*_):
        while not (tmp_path / "free").exists():
            time.sleep(0.1)

    try:
        with pytest.raises(InputError, match="No Dask worker has worked"):
            run(blocked, 1)
    finally:
        (tmp_path / "free").touch()
