"""An output folder that appears whole or not at all, and never destroys what is not ours."""

from __future__ import annotations

import itertools
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fairveil.addresses import file_of
from fairveil.errors import InputError, mistakes_of
from fairveil.jobs.writing.ownership import (
    PRIVATE,
    PUBLIC,
    REPORT,
    is_starter,
    released,
    reported,
    stranger,
)
from fairveil.jobs.writing.staging import hidden_in, recover, swap
from fairveil.plan import Plan
from fairveil.table.package import PACKAGE

PathLike = str | os.PathLike[str]

_FAILED_PLACES = 20


def check_free(
    out: PathLike, names: Collection[str], force: bool, own: Collection[str] = ()
) -> list[str]:
    """Those of `names` that an earlier output holds, if it may be replaced.

    `own` has those that no report speaks for, and that the caller knows to be its own.
    """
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
    if not taken:
        return taken
    try:
        _check_ours(out, names, taken, {out / name for name in own})
    except OSError as error:
        raise InputError(f"Cannot look into {error.filename}: {error.strerror}.") from None
    if not force:
        raise InputError(
            f"{out} already holds {taken[0]}. Choose another folder, or replace it with --force."
        )
    return taken


def _check_ours(out: Path, names: Collection[str], taken: list[str], ours: set[Path]) -> None:
    """An earlier output is replaced whole or not at all, and nothing goes with it."""
    places = [out / name for name in names]
    if len(places) == 1:
        # The one output that is a single file. Its name may have been reserved by an empty one.
        [file] = places
        if file.is_dir():
            raise InputError(f"{file} is a folder. Name a file.")
        if is_starter(file) or (file.is_file() and not file.stat().st_size):
            ours.add(file)
    elif PRIVATE in names:
        ours |= released(out)
    elif REPORT in names:
        ours |= reported(out)
        for file in sorted(ours):
            if file.exists() and not any(map(file.is_relative_to, places)):
                raise InputError(
                    f"{out / REPORT} is another command's, and goes with {file}. Choose another "
                    "folder."
                )
    for name in taken:
        if found := stranger(out / name, ours):
            raise InputError(
                f"{found} exists and is not from this command, so not even --force replaces it. "
                "Move it away, or write elsewhere."
            )


def claim(out: PathLike | None, names: Collection[str], force: bool, *inputs: object) -> None:
    """Refuses, before any work, an output that could not be written or that would do harm."""
    if out is None:
        return
    # Not even --force may replace what an output is made from, though an earlier run wrote it.
    for path in files_among(*inputs):
        for name in names:
            if lies_in(path, Path(out) / name):
                raise InputError(
                    f"Writing {Path(out) / name} would destroy {path}, which this run reads. "
                    "Write elsewhere."
                )
    check_free(out, names, force)


def files_among(*inputs: object) -> list[Path]:
    """The paths among a job's arguments, with those that a Plan names, free of links."""
    paths: list[object] = []
    for one in inputs:
        if isinstance(one, Plan):
            paths += [*one.columns.hierarchies.values(), one.risk.population]
        else:
            paths.append(one)
    return [
        Path(os.path.realpath(os.path.expanduser(one)))
        for one in map(file_of, paths)
        if one is not None and "\0" not in os.fspath(one)
    ]


def lies_in(path: Path, entry: Path) -> bool:
    """The system is asked, as it may take two spellings for one file."""
    for place in (path, *path.parents):
        with suppress(OSError):
            if place.samefile(entry):
                return True
    return False


def place_for_failure(
    out: PathLike, names: Collection[str], force: bool, good: Collection[str], *inputs: object
) -> tuple[Path, bool]:
    """Where a failed run writes, and whether by force.

    It replaces no input, and no output that has a file like one of the patterns in `good`.
    """
    beside = f"{Path(out).resolve()}.failed"
    numbered = (Path(f"{beside}-{number}") for number in range(2, _FAILED_PLACES))
    for place in itertools.chain([Path(out), Path(beside)], numbered):
        forced = force or place != Path(out)
        sound = any(any(place.glob(pattern)) for pattern in good)
        if not sound and not mistakes_of(claim, place, names, forced, *inputs):
            return place, forced
    raise InputError(f"The run failed, and its report has no place: {beside} is taken.")


@contextmanager
def staged(
    out: PathLike, names: Collection[str], force: bool, own: Collection[str] = ()
) -> Iterator[Path]:
    """A hidden folder to fill. If the block ends well, its entries replace `names` in `out`."""
    out = Path(out)
    try:
        check_free(out, names, force, own)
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
                leaving=sorted(check_free(out, names, force, own), key=lambda name: name != PUBLIC),
                coming=sorted(os.listdir(fresh), key=lambda name: name == PUBLIC),
            )
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error.strerror}.") from None


def _keep_private(fresh: Path) -> None:
    """A report tells of the source, so it and all that lies beside it are for their owner only."""
    for report in fresh.rglob(REPORT):
        for entry in (report.parent, *report.parent.rglob("*")):
            entry.chmod(0o700 if entry.is_dir() else 0o600)


def write_text(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", newline="\n")
