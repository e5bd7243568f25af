"""Tasks on a Dask cluster, watched so that every wait ends in a result or an error.

Left to itself, Dask waits for ever in two ways. Every worker may be gone or paused for lack of
memory. Or one worker pauses with a task that it has not begun: an idle worker frees no memory, so
it never resumes, and the scheduler takes no worker's last task away, however idle the others are.
"""

from __future__ import annotations

import pickle
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

from fairveil.errors import InputError

# A task that uses less than this share of a core is waiting for something, as for a lost disk.
_LEAST_CPU = 0.05


class _State(NamedTuple):
    """`cpu` is the seconds that a worker has used, less those of its own bookkeeping."""

    paused: bool
    executing: bool
    keys: list[Any]
    cpu: float


def _state(dask_worker: Any) -> _State:
    state = dask_worker.state
    return _State(
        dask_worker.status.name == "paused",
        state.executing_count > 0,
        [key for key, task in state.tasks.items() if task.state in ("waiting", "ready")],
        time.process_time() - time.thread_time(),
    )


def ask_workers(client: Any, seconds: float, question: Callable[..., Any], *of: Any) -> Any:
    """Each worker's answer or error. TimeoutError, where a frozen process holds them up."""
    answers: Future[Any] = Future()

    def ask() -> None:
        try:
            answers.set_result(client.run(question, *of, on_error="return"))
        except BaseException as error:
            answers.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    return answers.result(seconds)


class DaskTasks:
    """Calls of `function` with what was pickled as `shared`, one for each of `tasks`.

    `patience` is for how many seconds no worker may work, as while a batch queue starts them.
    """

    def __init__(
        self,
        client: Any,
        function: Callable[[Any, bytes], Any],
        shared: bytes,
        tasks: Sequence[bytes],
        patience: float,
    ) -> None:
        self._client, self._function, self._patience = client, function, patience
        self._shared, self._tasks = shared, tasks
        self._held = self._hold()
        self._futures = {at: self._submit(at) for at in range(len(tasks))}
        self._states: dict[str, _State] = {}
        self._asked = time.monotonic()

    def _hold(self) -> Any:
        # As a task and not scattered, so that the scheduler can make it again if its worker dies.
        return self._client.submit(pickle.loads, self._shared, pure=False)

    def _submit(self, at: int) -> Any:
        task = self._tasks[at]
        return self._client.submit(self._function, self._held, task, pure=False, priority=-at)

    def result(self, at: int) -> Any:
        """The worker lets go of it then, so that its memory does not grow with the tasks."""
        last, done = time.monotonic(), self._done()
        while True:
            future = self._futures[at]
            try:
                # A result may be long on its way, and may yet be lost with its worker.
                found = future.result(self._patience / (1 if future.done() else 30))
            except TimeoutError:
                before, done = done, self._done()
                if self._at_work() or done > before:
                    last = time.monotonic()
                elif time.monotonic() - last > self._patience:
                    raise InputError(
                        f"No Dask worker has worked for {self._patience:g} seconds: there is "
                        "none, or all are paused for lack of memory, or they do not answer. Start "
                        "workers, or give them more."
                    ) from None
            else:
                self._futures.pop(at).release()
                return found

    def _done(self) -> int:
        return sum(future.done() for future in self._futures.values())

    def _at_work(self) -> bool:
        """Whether any worker is. The tasks that wait on a paused one are handed out anew."""
        try:
            answers = ask_workers(self._client, max(self._patience / 10, 1), _state)
        except TimeoutError:
            return False
        before, since, self._asked = self._states, self._asked, time.monotonic()
        self._states = {name: one for name, one in answers.items() if isinstance(one, _State)}
        idle = [one for one in self._states.values() if one.paused and not one.executing]
        if stuck := {key for one in idle for key in one.keys}:
            self._hand_out(stuck)
        least = _LEAST_CPU * (self._asked - since)
        return any(
            one.executing and (name not in before or one.cpu - before[name].cpu > least)
            for name, one in self._states.items()
        )

    def _hand_out(self, stuck: set[Any]) -> None:
        """The scheduler gives no new task to a paused worker."""
        old = {at: one for at, one in self._futures.items() if one.key in stuck}
        if self._held.key in stuck:
            old, self._held = dict(self._futures), self._hold()
        for at, future in old.items():
            self._futures[at] = self._submit(at)
            future.release()

    def close(self) -> None:
        """The scheduler drops a task that nobody waits for. Telling it so does not wait either."""
        for future in (*self._futures.values(), self._held):
            future.release()
