"""Independent tasks, on every core or on a cluster. Results never depend on where they ran."""

from __future__ import annotations

import gc
import logging
import os
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from importlib.metadata import version
from typing import Any, TypeVar

import joblib
import pyarrow
from threadpoolctl import threadpool_limits

from fairveil.dask_tasks import DaskTasks, ask_workers
from fairveil.errors import InputError
from fairveil.extras import require
from fairveil.progress import quietly, step

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

# Below this many rows over all tasks, starting processes costs more than it saves.
WORTH_PROCESSES = 400_000

# For how many seconds a cluster may have no worker that works, as while a batch queue starts them.
PATIENCE = 300.0

# A collection of garbage can take longer than a task, so it gets this share of a worker's time.
_COLLECTING = 0.05

_next_collection = [0.0]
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
        if client is not None:
            _check_versions(client)
        stack.callback(_client.reset, _client.set(client))
        yield


def _connect(address: str, stack: ExitStack) -> Any:
    distributed = require("distributed", "cluster")
    _check_tls(distributed.Security, address)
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
        hint = " Or it refuses your certificate." * address.startswith("tls://")
        raise InputError(f"No Dask scheduler answers at {address}.{hint}") from None


def _check_tls(security: Any, address: str) -> None:
    """A client that meets one of these faults itself takes 20 seconds to give up."""
    try:
        settings = security().get_connection_args("client")
    except (OSError, ValueError):
        raise InputError("Cannot load the certificates that Dask's TLS settings name.") from None
    if address.startswith("tls://") and settings["ssl_context"] is None:
        raise InputError("tls:// needs Dask's settings to name a CA file, certificate and key.")
    if settings["require_encryption"] and not address.startswith(("tls://", "wss://")):
        raise InputError("Dask's settings require encryption. Give an address with tls://.")


def _check_versions(client: Any) -> None:
    """Before any row is sent: a worker that cannot unpack a task writes it into its log."""
    ours = version("fairveil")
    try:
        answers = ask_workers(client, max(PATIENCE, 10), version, "fairveil")
    except TimeoutError:
        raise InputError("The Dask scheduler, or a worker, does not answer. Restart it.") from None
    for worker, theirs in answers.items():
        # A worker that cannot be reached is restarting, and says nothing of the others.
        if theirs != ours and not isinstance(theirs, OSError):
            found = f"fairveil {theirs}" if isinstance(theirs, str) else "no fairveil"
            raise InputError(f"The worker {worker} has {found}. Install {ours} on every worker.")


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

    packed = [cloudpickle.dumps(task) for task in tasks]
    calls = DaskTasks(client, _remote, cloudpickle.dumps((function, shared)), packed, PATIENCE)
    with closing(calls):
        for at in range(len(tasks)):
            yield _result(calls, at)


def _result(calls: DaskTasks, at: int) -> Any:
    from distributed import KilledWorker

    try:
        failed, result = calls.result(at)
    except KilledWorker:
        raise InputError(
            "One task killed each worker that ran it, most likely for lack of memory. Give the "
            "workers more, or write the Parquet files with smaller row groups."
        ) from None
    except (CancelledError, OSError):
        raise InputError("The Dask scheduler was lost, or dropped the work. Run again.") from None
    if failed and isinstance(result, OSError):
        reason = os.strerror(result.errno) if result.errno else type(result).__name__
        raise InputError(
            f"A worker cannot use {result.filename or 'a working file'}: {reason}. Every worker "
            "must reach the table and the output's folder under the same paths, as the same user."
        )
    if failed:
        raise result
    return result


def _remote(held: tuple[Any, Any], task: bytes) -> tuple[bool, Any]:
    """An error is handed back, since a worker would log it with the rows that it was given."""
    try:
        return False, _alone(*held, pickle.loads(task))
    except Exception as error:
        return True, error
    finally:
        _free_memory()


def _free_memory() -> None:
    """Dask pauses a worker near its memory limit, and only freed memory lets it resume."""
    if (start := time.monotonic()) >= _next_collection[0]:
        gc.collect()
        _next_collection[0] = start + (time.monotonic() - start) / _COLLECTING
    pyarrow.default_memory_pool().release_unused()


def _alone(function: Callable[[Any, Any], Result], shared: Any, task: Any) -> Result:
    # One thread, since the order of a threaded sum changes its last digits.
    with threadpool_limits(1), quietly():
        return function(shared, task)
