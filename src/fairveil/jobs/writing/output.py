"""An output folder that appears whole or not at all, and never destroys what is not ours."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from fairveil.errors import InputError
from fairveil.jobs.writing.staging import hidden_in, recover, swap
from fairveil.table.package import PACKAGE

PathLike = str | os.PathLike[str]

PUBLIC, PRIVATE, FRONTIER = "public", "private", "frontier"
_REPORT = "report.json"
# A folder is replaced only if it holds the file that marks it as one that we wrote.
_MARKS = {PUBLIC: PACKAGE, PRIVATE: _REPORT, FRONTIER: ".fairveil"}


def check_free(out: PathLike, names: Collection[str], force: bool) -> list[str]:
    """Those of `names` that an earlier output holds, if it may be replaced."""
    out = Path(out)
    if os.path.lexists(out) and not os.path.isdir(out):
        raise InputError(f"{out} is a file. Name a folder for the output.")
    home = next(place for place in (out, *out.absolute().parents) if os.path.exists(place))
    if home.is_dir() and not os.access(home, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write to {out}: {home} is read-only. Choose another folder.")
    for place in (out.resolve(), *out.resolve().parents):
        if place.name == PUBLIC and (place / PACKAGE).exists():
            raise InputError(f"{place} is a release's folder to share. Write outside it.")
    recover(out)
    taken = [name for name in names if os.path.lexists(out / name)]
    for name in taken:
        if (out / name).is_dir() and not (out / name / _MARKS.get(name, _REPORT)).exists():
            raise InputError(f"{out / name} exists and is not fairveil's. Choose another folder.")
    if taken and not force:
        raise InputError(
            f"{out} already holds {taken[0]}. Choose another folder, or replace it with --force."
        )
    return taken


def claim(out: PathLike | None, names: Collection[str], force: bool, *inputs: object) -> None:
    """Refuses, before any work, an output that could not be written or that would do harm."""
    if out is None:
        return
    home = Path(out).resolve()
    # Not even --force may replace what an output is made from.
    for path in (Path(one) for one in inputs if isinstance(one, str | os.PathLike)):
        for name in names:
            if path.resolve().is_relative_to(home / name):
                raise InputError(
                    f"Writing {Path(out) / name} would destroy the table {path}. Write elsewhere."
                )
    check_free(out, names, force)


def place_for_failure(out: PathLike, good: str, force: bool) -> tuple[Path, bool]:
    """Where a failed run writes, and whether by force: beside a `good` output, never over it."""
    if not (Path(out) / good).exists():
        return Path(out), force
    beside = Path(f"{Path(out).resolve()}.failed")
    if (beside / good).exists():
        raise InputError(f"The run failed, and its report has no place: {beside} holds {good}.")
    return beside, True


@contextmanager
def staged(out: PathLike, names: Collection[str], force: bool) -> Iterator[Path]:
    """A hidden folder to fill. If the block ends well, its entries replace `names` in `out`."""
    out = Path(out)
    try:
        check_free(out, names, force)
        home = out if out.is_dir() else out.absolute().parent
        home.mkdir(parents=True, exist_ok=True)
        with hidden_in(home) as fresh:
            yield fresh
            for file in fresh.rglob("*"):
                if file.is_file():
                    with file.open("r+b") as written:
                        os.fsync(written.fileno())
            _keep_private(fresh)
            if not out.is_dir():
                fresh.rename(out)
                return
            if home != out:
                raise InputError(f"{out} was made by something else during this run. Run it again.")
            # `public/` goes first and comes last, so it never stands beside another's evidence.
            swap(
                fresh,
                leaving=sorted(check_free(out, names, force), key=lambda name: name != PUBLIC),
                coming=sorted(os.listdir(fresh), key=lambda name: name == PUBLIC),
            )
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error.strerror}.") from None


def _keep_private(fresh: Path) -> None:
    """A report tells of the source, so it and all that lies beside it are for their owner only."""
    for report in fresh.rglob(_REPORT):
        for entry in (report.parent, *report.parent.rglob("*")):
            entry.chmod(0o700 if entry.is_dir() else 0o600)


def write_text(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", newline="\n")
