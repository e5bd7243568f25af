"""Independent tasks, on every core or on a cluster. Results never depend on where they ran."""

from __future__ import annotations

import gc
import logging
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import joblib
import pyarrow
from threadpoolctl import threadpool_limits

from fairveil.errors import InputError
from fairveil.extras import require
from fairveil.progress import listening, step

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

# Below this many rows over all tasks, starting processes costs more than it saves.
WORTH_PROCESSES = 400_000

_client: ContextVar[Any] = ContextVar("client", default=None)


def workers_for(jobs: int | None, rows: int) -> int:
    if jobs is not None and jobs < 1:
        raise InputError("jobs should be 1 or more.")
    return jobs or (joblib.cpu_count() if rows >= WORTH_PROCESSES else 1)


@contextmanager
def on_cluster(scheduler: Any) -> Iterator[None]:
    """Inside, tasks go to Dask: `scheduler` is a client, an address, or "local". None is here."""
    with ExitStack() as stack:
        client = _connect(scheduler, stack) if isinstance(scheduler, str) else scheduler
        if client is not None and not hasattr(client, "submit"):
            raise InputError('scheduler should be a Dask client, its address, or "local".')
        stack.callback(_client.reset, _client.set(client))
        yield


def _connect(address: str, stack: ExitStack) -> Any:
    distributed = require("distributed", "cluster")
    if address.strip().lower() == "local":
        # Processes, as the in-process transport looks for an address outside this machine.
        cluster = distributed.LocalCluster(
            n_workers=joblib.cpu_count(),
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            silence_logs=logging.CRITICAL,
        )
        address = stack.enter_context(cluster)
    try:
        return stack.enter_context(distributed.Client(address, set_as_default=False, timeout=10))
    except (OSError, ValueError):
        raise InputError(f"No Dask scheduler answers at {address}.") from None


def run_tasks(
    title: str,
    function: Callable[[Shared, Task], Result],
    shared: Shared,
    tasks: Sequence[Task],
    workers: int = 1,
) -> list[Result]:
    results = []
    with step(title, len(tasks)) as advance:
        for result in each_result(function, shared, tasks, workers):
            results.append(result)
            advance()
    return results


def each_result(
    function: Callable[[Shared, Task], Result],
    shared: Shared,
    tasks: Sequence[Task],
    workers: int = 1,
) -> Iterator[Result]:
    """In the order of the tasks, each as soon as it is there."""
    if (client := _client.get()) is None:
        pool = joblib.Parallel(n_jobs=max(min(workers, len(tasks)), 1), return_as="generator")
        yield from pool(joblib.delayed(_alone)(function, shared, task) for task in tasks)
        return
    import cloudpickle

    # As a task and not scattered, so that the scheduler can make it again if its worker dies.
    held = client.submit(pickle.loads, cloudpickle.dumps((function, shared)), pure=False)
    futures = [client.submit(_remote, held, cloudpickle.dumps(task), pure=False) for task in tasks]
    try:
        for future in futures:
            failed, result = future.result()
            if failed:
                raise result
            yield result
    finally:
        client.cancel(futures)


def _remote(held: tuple[Any, Any], task: bytes) -> tuple[bool, Any]:
    """An error is handed back, since a worker would log it with the rows that it was given."""
    try:
        return False, _alone(*held, pickle.loads(task))
    except Exception as error:
        return True, error
    finally:
        # Dask pauses a worker near its memory limit, and only freed memory lets it resume.
        gc.collect()
        pyarrow.default_memory_pool().release_unused()


def _alone(function: Callable[[Any, Any], Result], shared: Any, task: Any) -> Result:
    # One thread, since the order of a threaded sum changes its last digits.
    with threadpool_limits(1), listening(None):
        return function(shared, task)
