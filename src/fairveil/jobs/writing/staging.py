"""The hidden folder where output is prepared, and what becomes of one whose run was killed.

It holds `new/`, the output to come, `old/`, what that replaces, and a lock that its run holds. A
replacement is complete once `new/` is empty. Until then it can be undone, by any later run too.
"""

from __future__ import annotations

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from fairveil.errors import InputError

_PREFIX = ".fairveil-"
_NEW, _OLD, _LOCK, _MOVES = "new", "old", "lock", "moves.json"


@contextmanager
def hidden_in(home: Path) -> Iterator[Path]:
    """An empty folder to fill, which only its owner can reach."""
    hidden = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=home))
    try:
        with (hidden / _LOCK).open("wb", buffering=0) as lock:
            # An empty lock was never held, so it cannot show that its run has ended.
            if _acquire(lock):
                lock.write(b"held")
            try:
                (hidden / _NEW).mkdir()
                yield hidden / _NEW
            finally:
                _clear(hidden)
    finally:
        if not (hidden / _OLD).exists():
            shutil.rmtree(hidden, ignore_errors=True)


def swap(fresh: Path, leaving: Sequence[str], coming: Sequence[str]) -> None:
    """Move entries out of the hidden folder's home and then into it, in the order given."""
    hidden, out = fresh.parent, fresh.parent.parent
    moves = {"leaving": leaving, "coming": {name: _identity(fresh / name) for name in coming}}
    with (hidden / _MOVES).open("w", encoding="utf-8") as file:
        json.dump(moves, file)
        file.flush()
        os.fsync(file.fileno())
    (hidden / _OLD).mkdir()
    for name in leaving:
        (out / name).rename(hidden / _OLD / name)
    for name in coming:
        (fresh / name).rename(out / name)


def recover(out: Path) -> None:
    """Undo and remove what this user's killed runs left in `out`, or beside it."""
    if sys.platform == "win32":
        return
    beside = out.absolute().parent.glob(f"{_PREFIX}*")
    # One that began to replace entries of the parent is for a run that writes there.
    unbegun = [hidden for hidden in beside if not os.path.lexists(hidden / _OLD)]
    for hidden in (*out.glob(f"{_PREFIX}*"), *unbegun):
        try:
            if hidden.is_symlink() or hidden.stat().st_uid != os.geteuid():
                continue
            lock = (hidden / _LOCK).open("r+b")
        except OSError:
            continue  # Not a folder of ours, or its run has just removed it.
        with lock:
            if lock.read(4) == b"held" and _acquire(lock):
                _clear(hidden)
                shutil.rmtree(hidden, ignore_errors=True)


def _acquire(lock: BinaryIO) -> bool:
    """The system frees a lock when its process ends, however it ends."""
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _clear(hidden: Path) -> None:
    if (hidden / _OLD).exists() and any((hidden / _NEW).glob("*")):
        _undo(hidden)
    for part in (_OLD, _NEW):
        shutil.rmtree(hidden / part, ignore_errors=True)


def _undo(hidden: Path) -> None:
    out, old = hidden.parent, hidden / _OLD
    moves = json.loads((hidden / _MOVES).read_text(encoding="utf-8"))
    advice = f"The earlier output is in {old}: move it back, then delete {hidden}."
    try:
        for name, identity in reversed(moves["coming"].items()):
            moved = not os.path.lexists(hidden / _NEW / name) and os.path.lexists(out / name)
            if moved and _identity(out / name) == identity:
                (out / name).rename(hidden / _NEW / name)
        away = [name for name in reversed(moves["leaving"]) if os.path.lexists(old / name)]
        if blocked := [name for name in away if os.path.lexists(out / name)]:
            raise InputError(f"A run was stopped, and {out / blocked[0]} changed since. {advice}")
        for name in away:
            (old / name).rename(out / name)
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error.strerror}. {advice}") from None


def _identity(entry: Path) -> list[int]:
    """Tells what a run moved in from what someone has put there since."""
    files = entry.rglob("*") if entry.is_dir() else [entry]
    return sorted(file.lstat().st_mtime_ns for file in files)
