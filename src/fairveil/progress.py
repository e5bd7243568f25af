"""Progress of long steps, and cancelling them. The library is silent until someone watches."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from threading import Event

Advance = Callable[[], None]
# Called with a step's title and its number of parts. It is entered for as long as the step runs.
Listener = Callable[[str, int | None], AbstractContextManager[Advance]]

_watchers: ContextVar[tuple[Listener | None, Event | None]] = ContextVar(
    "watchers", default=(None, None)
)


class Cancelled(BaseException):
    """Ends a job that was cancelled through `watching`.

    Like an interrupt it is no Exception, so that no search takes it for a failed trial.

    Examples
    --------
    >>> import fairveil, threading
    >>> (cancel := threading.Event()).set()
    >>> try:
    ...     with fairveil.watching(cancel=cancel):
    ...         fairveil.demo("demo")
    ... except fairveil.Cancelled:
    ...     print("stopped")
    stopped
    """

    def __init__(self) -> None:
        super().__init__()


@contextmanager
def watching(progress: Listener | None = None, cancel: Event | None = None) -> Iterator[None]:
    """Follow or cancel the jobs that run inside a `with` block.

    Parameters
    ----------
    progress : callable, default None
        Called with each step's title, which is for people to read, and its number of parts or None.
        It returns a context manager for the step, which gives a function to call for each part.
    cancel : threading.Event, default None
        Once it is set, the job raises Cancelled at its next step, and writes nothing.
        For either that is None, an outer block's stays in force.

    Examples
    --------
    >>> import contextlib, fairveil, pandas as pd
    >>> def tell(title, parts):
    ...     print(title)
    ...     return contextlib.nullcontext(lambda: None)
    >>> with fairveil.watching(tell):
    ...     table = fairveil.read_table(pd.DataFrame({"age": [31]}))
    Reading the table
    """
    outer = _watchers.get()
    token = _watchers.set((progress or outer[0], cancel or outer[1]))
    try:
        _stop_if_cancelled()
        yield
    finally:
        _watchers.reset(token)


def handing_on() -> Callable[[], object]:
    """An initializer for a pool's threads, so that whoever watches here watches there too."""
    watchers = _watchers.get()
    return lambda: _watchers.set(watchers)


def quietly() -> AbstractContextManager[None]:
    """Hide the steps inside. They can still be cancelled."""
    return watching(_unheard)


@contextmanager
def step(title: str, total: int | None = None) -> Iterator[Advance]:
    """Announce a step. Call what it yields once for each of `total` parts done."""
    _stop_if_cancelled()
    with (_watchers.get()[0] or _unheard)(title, total) as told:

        def advance() -> None:
            told()
            _stop_if_cancelled()

        yield advance
    _stop_if_cancelled()


def _unheard(title: str, total: int | None) -> AbstractContextManager[Advance]:
    return nullcontext(lambda: None)


def _stop_if_cancelled() -> None:
    if (cancel := _watchers.get()[1]) is not None and cancel.is_set():
        raise Cancelled
