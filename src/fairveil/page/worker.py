"""Long work in a process of its own, so that Cancel ends it at once, whatever it is doing."""

from __future__ import annotations

import os
import pickle
import shutil
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from fairveil.errors import InputError
from fairveil.progress import Advance, watching

T = TypeVar("T")

_START = "from fairveil.page.worker import work; work()"


@dataclass(frozen=True)
class Step:
    title: str
    total: int | None
    done: int = 0


def unexpected(error: BaseException) -> str:
    """Its own message could quote a row."""
    if isinstance(error, MemoryError):
        return "There is not enough memory for this table."
    return f"fairveil failed with an unexpected {type(error).__name__}; this is a bug."


class Worker(Generic[T]):
    """Gathers what `task` yields as `results`. All that it writes goes in `folder`.

    `steps` are those under way, from the outermost, and `finished` the outermost that are done.
    """

    def __init__(self, task: Callable[[], Iterable[T]], folder: Path) -> None:
        self.folder, self.running, self.error = folder, True, ""
        self.results: list[T] = []
        self.steps: list[Step] = []
        self.finished: list[str] = []
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if os.environ.get("FAIRVEIL_DEBUG") else subprocess.DEVNULL,
            env=os.environ | {"TMPDIR": str(folder)},
            start_new_session=True,
        )
        self._listener = threading.Thread(target=self._listen, args=[task], daemon=True)
        self._listener.start()

    def _listen(self, task: object) -> None:
        process, error = self._process, "The work ended early, perhaps for lack of memory."
        assert process.stdin
        assert process.stdout
        with suppress(EOFError, OSError, pickle.UnpicklingError), process:
            pickle.dump(task, process.stdin)
            process.stdin.flush()
            while (message := pickle.load(process.stdout))[0] != "end":
                self._take(*message)
            error = message[1]
        self.error, self.running = error, False

    def _take(self, kind: str, content: Any) -> None:
        if kind == "result":
            self.results.append(content)
            return
        if self.steps and not content and self.steps[0].title not in self.finished:
            self.finished.append(self.steps[0].title)
        self.steps = content

    def discard(self) -> None:
        """End the work, and remove all that it wrote."""
        self._process.kill()
        self._listener.join()
        shutil.rmtree(self.folder, ignore_errors=True)


def work() -> None:
    """The other end: one task from standard input, and its messages to standard output."""
    out, lock, steps = os.fdopen(os.dup(1), "wb"), threading.Lock(), dict[object, Step]()
    os.dup2(2, 1)
    warnings.simplefilter("ignore")

    def send(kind: str, content: object) -> None:
        with lock:
            out.write(pickle.dumps((kind, content)))
            out.flush()

    def show(key: object, step: Step | None) -> None:
        steps.update({key: step}) if step else steps.pop(key)
        send("steps", list(steps.values()))

    @contextmanager
    def told(title: str, total: int | None) -> Iterator[Advance]:
        show(key := object(), Step(title, total))
        try:
            yield lambda: show(key, Step(title, total, steps[key].done + 1))
        finally:
            show(key, None)

    def end_with_the_server() -> None:
        os.read(0, 1)
        os._exit(0)

    try:
        task = pickle.load(sys.stdin.buffer)
        threading.Thread(target=end_with_the_server, daemon=True).start()
        with watching(told):
            for result in task():
                send("result", result)
        send("end", "")
    except InputError as error:
        send("end", str(error))
    except Exception as error:
        send("end", unexpected(error))
        raise
