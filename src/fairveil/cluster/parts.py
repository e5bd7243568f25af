"""The published parts: shuffled, weighted from global counts, and written, with their key."""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from fairveil.cluster.carried import CODE, ROW
from fairveil.cluster.dealing import Dealing, Dealt, outcome_counts
from fairveil.cluster.exchange import gather, keep, remove, whole_file
from fairveil.fairness.weigher import Weigher
from fairveil.findings import Check
from fairveil.parallel import run_tasks
from fairveil.pipeline.options import build
from fairveil.pipeline.source import Source
from fairveil.table.assigning import with_columns
from fairveil.table.writing import write_table


@dataclass(frozen=True)
class Writing:
    """The `fractional` columns are so in every part. `mean_weight` is that of the survey."""

    dealing: Dealing
    files: list[Path]
    weigher: Weigher | None
    fractional: set[str]
    mean_weight: float
    folder: Path


def fitted_weigher(sample: Source, dealt: list[Dealt], seed: int) -> Weigher:
    """The plan's weigher, fitted on the counts of every row."""
    weights, rows = (outcome_counts(dealt, of) for of in ("weight", "rows"))
    return build("fairness", sample, seed)._fit_counts(weights, rows.to_numpy())


def mean_weight(dealt: list[Dealt]) -> float:
    totals = pd.concat([one.counts for one in dealt]).sum()
    return float(totals["weight"] / totals["rows"])


def truth_of(part: Path, scratch: Path) -> Path:
    """The file that says, for each row of a written part, what it was made from."""
    return scratch / f"truth-{part.stem}"


def write_parts(writing: Writing, rows: int, key: Path) -> Check:
    """Also writes the key, and checks that it has each of the source's `rows` once."""
    parts = range(writing.dealing.parts)
    run_tasks("Writing the parts", _write_part, writing, parts)
    remove(writing.files)
    used, written = np.zeros(rows, dtype=bool), 0
    with key.open("wb") as file:
        file.write(b"source_row\n")
        for part in parts:
            places = np.load(_key(writing, part))
            used[places], written = True, written + len(places)
            lines = pa.table({ROW: places + 1})
            pyarrow.csv.write_csv(lines, file, pyarrow.csv.WriteOptions(include_header=False))
    whole = written == rows and bool(used.all())
    found = "as asked" if whole else "copies or gaps"
    return Check("source_rows", "source rows", "each used once", found, whole)


def join_lines(files: list[Path], path: Path) -> None:
    """CSV files with one header, as one file."""
    with path.open("wb") as joined:
        for file in files:
            with file.open("rb") as lines:
                header = lines.readline()
                joined.write(header * (file == files[0]))
                shutil.copyfileobj(lines, joined)
    remove(files)


def _key(writing: Writing, part: int) -> Path:
    return writing.dealing.scratch / f"key-{part}.npy"


def _write_part(writing: Writing, part: int) -> None:
    dealing, weigher = writing.dealing, writing.weigher
    plan, rows = dealing.blank.plan, gather(writing.files, [part])
    order = np.random.default_rng([*dealing.entropy, 1, part]).permutation(len(rows))
    rows = rows.take(order).reset_index(drop=True)
    released, survey = [name for name in rows if name in plan.released], plan.columns.survey_weight
    table = rows[released].astype(dict.fromkeys(writing.fractional & set(released), float))
    if weigher is not None:
        table = weigher.transform(table)
        if survey:
            table[weigher.weight_column] *= rows[survey] / writing.mean_weight
    added = {plan.columns.person: CODE, survey: survey}
    table = with_columns(table, {n: rows[own] for n, own in added.items() if n and own in rows})
    file = writing.folder / f"part-{part:05}.parquet"
    # Written elsewhere, so that a task that dies leaves nothing among the parts.
    with whole_file(file, within=dealing.scratch) as partial:
        write_table(table, partial)
    truth = [name for name in rows if name[0] == " " and name != CODE]
    keep(rows[truth], truth_of(file, dealing.scratch))
    with whole_file(_key(writing, part)) as partial:
        np.save(partial, rows[ROW].to_numpy())
