"""Independent tasks, on every core. The results never depend on where they ran."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import joblib
from threadpoolctl import threadpool_limits

from fairveil.errors import InputError
from fairveil.progress import listening, step

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

# Below this many rows over all tasks, starting processes costs more than it saves.
WORTH_PROCESSES = 400_000


def workers_for(jobs: int | None, rows: int) -> int:
    if jobs is not None and jobs < 1:
        raise InputError("jobs should be 1 or more.")
    return jobs or (joblib.cpu_count() if rows >= WORTH_PROCESSES else 1)


def run_tasks(
    title: str,
    function: Callable[[Shared, Task], Result],
    shared: Shared,
    tasks: Sequence[Task],
    workers: int = 1,
) -> list[Result]:
    pool = joblib.Parallel(n_jobs=max(min(workers, len(tasks)), 1), return_as="generator")
    results = []
    with step(title, len(tasks)) as advance:
        for result in pool(joblib.delayed(_alone)(function, shared, task) for task in tasks):
            results.append(result)
            advance()
    return results


def _alone(function: Callable[[Any, Any], Result], shared: Any, task: Any) -> Result:
    # One thread, since the order of a threaded sum changes its last digits.
    with threadpool_limits(1), listening(None):
        return function(shared, task)
