"""Benchmark tables and the generated hospital."""

from __future__ import annotations

from collections.abc import Callable

from fairveil.datasets import adult
from fairveil.datasets.dataset import Dataset
from fairveil.errors import InputError, suggest

__all__ = ["Dataset", "load"]

_LOADERS: dict[str, Callable[[], Dataset]] = {"adult": adult.load}


def load(name: str) -> Dataset:
    """A public benchmark table with its plan.

    The files come from the folder that FAIRVEIL_DATA names, or else from their publisher.
    """
    loader = _LOADERS.get(name.strip().casefold())
    if loader is None:
        raise InputError(f"There is no dataset called {name!r}. {suggest(name, _LOADERS)}")
    return loader()
