"""An output folder that appears whole or not at all, and never destroys what is not ours."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from fairveil.errors import InputError
from fairveil.table.package import PACKAGE

PathLike = str | os.PathLike[str]

PUBLIC, PRIVATE, FRONTIER = "public", "private", "frontier"
# A folder is replaced only if it holds the file that marks it as one that we wrote.
_MARKS = {PUBLIC: PACKAGE, PRIVATE: "report.json", FRONTIER: ".fairveil"}


def check_free(out: PathLike, names: Collection[str], force: bool) -> list[str]:
    """Those of `names` that an earlier output holds, if it may be replaced."""
    out = Path(out)
    if os.path.lexists(out) and not out.is_dir():
        raise InputError(f"{out} is a file. Name a folder for the output.")
    taken = [name for name in names if os.path.lexists(out / name)]
    for name in taken:
        if (out / name).is_dir() and not (out / name / _MARKS.get(name, "report.json")).exists():
            raise InputError(f"{out / name} exists and is not fairveil's. Choose another folder.")
    if taken and not force:
        raise InputError(
            f"{out} already holds {taken[0]}. Choose another folder, or replace it with --force."
        )
    return taken


def check_spared(source: PathLike, out: PathLike, names: Collection[str]) -> None:
    """Not even --force may replace the table that an output is made from."""
    for name in names:
        if Path(source).resolve().is_relative_to(Path(out).resolve() / name):
            raise InputError(
                f"Writing {Path(out) / name} would destroy the table {source}. Write elsewhere."
            )


@contextmanager
def staged(out: PathLike, names: Collection[str], force: bool) -> Iterator[Path]:
    """A hidden folder to fill. If the block ends well, its entries replace `names` in `out`."""
    out = Path(out)
    hidden = None
    try:
        check_free(out, names, force)
        home = out if out.is_dir() else out.absolute().parent
        home.mkdir(parents=True, exist_ok=True)
        hidden = Path(tempfile.mkdtemp(prefix=".fairveil-", dir=home))
        (fresh := hidden / "new").mkdir()
        yield fresh
        for file in fresh.rglob("*"):
            if file.is_file():
                with file.open("r+b") as written:
                    os.fsync(written.fileno())
        if out.is_dir():
            _swap(out, fresh, check_free(out, names, force), hidden)
        else:
            fresh.rename(out)
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error.strerror}.") from None
    finally:
        if hidden:
            shutil.rmtree(hidden, ignore_errors=True)


def _swap(out: Path, fresh: Path, taken: list[str], hidden: Path) -> None:
    """`public/` goes first and comes last, so that it never stands beside another's evidence."""
    (old := hidden / "old").mkdir()
    leaving = sorted(taken, key=lambda name: name != PUBLIC)
    coming = sorted(os.listdir(fresh), key=lambda name: name == PUBLIC)
    moves = [(out / name, old / name) for name in leaving]
    moves += [(fresh / name, out / name) for name in coming]
    begun = []
    try:
        for move in moves:
            begun.append(move)
            move[0].rename(move[1])
    except BaseException:
        for origin, destination in reversed(begun):
            if not os.path.lexists(origin):
                destination.rename(origin)
        raise


def write_text(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", newline="\n")
