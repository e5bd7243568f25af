"""Progress of long steps. The library is silent until a front end installs a listener."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[], None]
Listener = Callable[[str, int | None], AbstractContextManager[Advance]]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send the steps inside this block to `listener`; None hides them."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def step(title: str, total: int | None = None) -> Iterator[Advance]:
    """Announce a step. Call what it yields once for each of `total` parts done."""
    listener = _listener.get()
    if listener is None:
        yield lambda: None
    else:
        with listener(title, total) as advance:
            yield advance
