"""Compilation of the numeric kernels."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numba

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F, **options: Any) -> F:
    """Compile on first call, cached on disk where some folder is writable."""
    try:
        kernel: Any = numba.njit(function, cache=True, nogil=True, error_model="numpy", **options)
    except RuntimeError:
        kernel = numba.njit(function, nogil=True, error_model="numpy", **options)
    return kernel


def inlined(function: F) -> F:
    """For a small part of a kernel. A call would count references to each array that it gets."""
    return compiled(function, forceinline=True)
