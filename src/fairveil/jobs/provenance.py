"""What is recorded so that a run can be traced and repeated."""

from __future__ import annotations

import datetime as dt
import hashlib
import platform
import secrets
from importlib.metadata import version
from pathlib import Path

import numpy as np

from fairveil.errors import InputError
from fairveil.pipeline.source import Source
from fairveil.privacy.secret import Secret
from fairveil.results import Provenance

_PACKAGES = ("fairveil", "numpy", "pandas", "pyarrow", "scikit-learn", "numba")


def choose_seed(seed: int | None) -> int:
    if seed is None:
        # Small enough that a spreadsheet keeps every digit.
        return secrets.randbits(49)
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError("The seed should be a whole number, 0 or more.")
    return int(seed)


def now() -> str:
    return dt.datetime.now(dt.UTC).isoformat(timespec="seconds")


def provenance(source: Source, seed: int) -> Provenance:
    return Provenance(
        created=now(),
        seed=seed,
        source=source.name,
        versions={name: version(name) for name in _PACKAGES}
        | {"python": platform.python_version()},
        hashes={name: one.sha256 for name, one in _tables_of(source).items() if one.sha256},
    )


def fingerprint_of(source: Source) -> str:
    """Tells whether two releases are of the same rows, without giving away the digests."""
    digests = [one.digest for one in _tables_of(source).values()]
    return Secret.of(*digests).fingerprint


def _tables_of(source: Source) -> dict[str, Source]:
    return {"source": source} | {f"source/{n}": one.source for n, one in source.related.items()}


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
