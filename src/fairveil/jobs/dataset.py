"""A public benchmark table and its plan."""

from __future__ import annotations

from pathlib import Path

from fairveil import datasets
from fairveil.datasets import Dataset
from fairveil.jobs.writing.output import PathLike, staged, write_text
from fairveil.table.writing import write_table


def dataset(name: str, *, out: PathLike | None = None, force: bool = False) -> Dataset:
    """Load a benchmark table. With `out`, also write NAME.csv and NAME.toml there."""
    found = datasets.load(name)
    if out is not None:
        with staged(out, file_names(found), force) as folder:
            write_dataset(found, folder)
    return found


def file_names(found: Dataset) -> tuple[str, str]:
    return f"{found.name}.csv", f"{found.name}.toml"


def write_dataset(found: Dataset, folder: Path) -> tuple[Path, Path]:
    table, plan = (folder / name for name in file_names(found))
    write_table(found.table, table)
    write_text(plan, found.plan_text)
    return table, plan
