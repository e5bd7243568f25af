"""Arguments that take several values, or one alone."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from fairveil.errors import InputError


def as_list(values: Any) -> list[Any]:
    if values is None:
        return []
    many = isinstance(values, Iterable) and not (
        isinstance(values, str) or hasattr(values, "columns")
    )
    return [v.item() if isinstance(v, np.generic) else v for v in (values if many else [values])]


def method_names(names: Any) -> list[str]:
    if not all(isinstance(name, str) for name in as_list(names)):
        raise InputError(
            "Give methods by name. Name a sanitizer of your own with fairveil.register."
        )
    return list(dict.fromkeys(name.strip().lower() for name in as_list(names)))
