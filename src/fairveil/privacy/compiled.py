"""Compilation of the numeric kernels."""

from __future__ import annotations

import hashlib
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from types import ModuleType
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import event

from fairveil.progress import step

F = TypeVar("F", bound=Callable[..., Any])

_KERNELS: set[Any] = set()


def compiled(function: F, **options: Any) -> F:
    """Compile on first call, cached on disk where some folder is writable."""
    # numba drops its cache only when the function's own file changes, but files it by this name.
    function.__qualname__ += f"_{_digest(sys.modules[function.__module__])}"
    try:
        kernel: Any = numba.njit(function, cache=True, nogil=True, error_model="numpy", **options)
    except RuntimeError:
        kernel = numba.njit(function, nogil=True, error_model="numpy", **options)
    _KERNELS.add(kernel)
    return kernel


def inlined(function: F) -> F:
    """For a small part of a kernel. A call would count references to each array that it gets."""
    return compiled(function, forceinline=True)


def _digest(home: ModuleType) -> str:
    """Of all that can be built into a kernel of that module, and of the options set here."""
    modules, digest = [home, sys.modules[__name__]], hashlib.sha256()
    package = home.__name__.partition(".")[0]
    for module in modules:
        # numba caches nothing for a function that has no file.
        with suppress(OSError, TypeError), open(inspect.getfile(module), "rb") as file:
            digest.update(file.read())
        for name, value in list(vars(module).items()):
            if name.startswith("__"):
                continue
            digest.update(b"".join(_constants(value)))
            if numba.extending.is_jitted(value):
                value = sys.modules[value.py_func.__module__]
            ours = isinstance(value, ModuleType) and value.__name__.partition(".")[0] == package
            if ours and value not in modules:
                modules.append(value)
    return digest.hexdigest()[:12]


def _constants(value: Any) -> Iterator[bytes]:
    """What numba freezes of a global, which may have come from any module."""
    if isinstance(value, tuple):
        for one in value:
            yield from _constants(one)
    elif isinstance(value, int | float | str | np.generic):
        yield repr(value).encode()
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield value.tobytes()
    elif isinstance(value, type) and issubclass(value, tuple):
        yield repr(getattr(value, "_fields", ())).encode()


class _Announcer(event.Listener):
    """Shows compiling as a step. numba compiles one kernel at a time, with those that it calls."""

    def __init__(self) -> None:
        self._outermost, self._step = None, ExitStack()

    def on_start(self, started: Any) -> None:
        if self._outermost is None and started.data["dispatcher"] in _KERNELS:
            self._outermost = started.data
            self._step.enter_context(step("Compiling, on the first run only"))

    def on_end(self, ended: Any) -> None:
        if ended.data is self._outermost:
            self._outermost = None
            self._step.close()


event.register("numba:compile", _Announcer())
