"""`release` on the generated hospital table."""

from __future__ import annotations

from pathlib import Path

from fairveil.datasets.hospital import hospital
from fairveil.jobs.dataset import file_names, write_dataset
from fairveil.jobs.release import release
from fairveil.jobs.releasing.folder import FOLDERS, Release
from fairveil.jobs.writing.output import PathLike, staged

DEMO_FOLDER = "fairveil-demo"
_MARK = ".fairveil-demo"


def demo(out: PathLike = DEMO_FOLDER, *, seed: int | None = None, force: bool = False) -> Release:
    """Write the hospital table, its plan and its release. An earlier demo is replaced."""
    found = hospital()
    with staged(out, (*FOLDERS, *file_names(found)), force or _is_demo(Path(out))) as folder:
        result = release(*write_dataset(found, folder), seed=seed)
        result._fill(folder, "csv")
        (folder / FOLDERS[1] / _MARK).touch()
    return result


def _is_demo(out: Path) -> bool:
    """The mark sits in `private/`, so a real release that is forced over a demo removes it."""
    return (out / FOLDERS[1] / _MARK).exists()
