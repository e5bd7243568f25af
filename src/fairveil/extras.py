"""Optional dependencies."""

from __future__ import annotations

import importlib
from types import ModuleType

from fairveil.errors import InputError


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or say how to install the extra that brings it."""
    package = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        # An installed package that is broken needs its own traceback, not this advice.
        if (error.name or "").partition(".")[0] != package:
            raise
        raise InputError(
            f"This needs {package}, which is not installed. "
            f'In a clone of fairveil, run: pip install ".[{extra}]"'
        ) from None
