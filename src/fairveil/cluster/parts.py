"""The published parts: shuffled, weighted from global counts, written, and read back."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fairveil.cluster.pieces import gather, whole_file
from fairveil.cluster.regions import ROW, TRUTH, Cutting, Region
from fairveil.errors import Check
from fairveil.fairness.reweighing import balancing_weights
from fairveil.parallel import run_tasks
from fairveil.privacy.verifier import source_checks
from fairveil.table.cells import WEIGHT
from fairveil.table.groups import NO_OUTCOME, each_column, intersect, outcomes
from fairveil.table.reading import load
from fairveil.table.writing import write_table


@dataclass(frozen=True)
class Writing:
    cutting: Cutting
    files: list[Path]
    weights: dict[str, list[float]] | None
    fractional: set[str]
    folder: Path


def global_weights(counts: Counter[tuple[str, int]], strength: float) -> dict[str, list[float]]:
    keys = sorted({key for key, _ in counts})
    table = np.array([[counts[key, 0], counts[key, 1]] for key in keys])
    return dict(zip(keys, (balancing_weights(table) ** strength).tolist(), strict=True))


def write_parts(writing: Writing, regions: list[Region], key: Path) -> list[Check]:
    """Also writes the key, and returns the checks of the written cells against their sources."""
    parts = range(writing.cutting.parts)
    found = run_tasks("Writing the parts", _write_part, writing, parts)
    used, copies = np.zeros(sum(region.rows for region in regions), dtype=bool), 0
    with key.open("w", encoding="utf-8", newline="\n") as file:
        file.write("source_row\n")
        for part in parts:
            rows = np.load(_key(writing, part))
            copies += int(used[rows].sum())
            used[rows] = True
            file.write("".join(f"{row}\n" for row in (rows + 1).tolist()))
    whole = not copies and bool(used.all())
    cells = [check for checks in found for check in checks if check.name == "cells"]
    return [
        Check("source rows", "each used once", "as asked" if whole else "copies or gaps", whole),
        min(cells, key=lambda check: check.passed),
    ]


def _key(writing: Writing, part: int) -> Path:
    return writing.cutting.scratch / f"key-{part}.npy"


def _write_part(writing: Writing, part: int) -> list[Check]:
    cutting = writing.cutting
    plan, rows = cutting.reading.plan, gather(writing.files, [part])
    order = np.random.default_rng([*cutting.entropy, 1, part]).permutation(len(rows))
    rows = rows.take(order).reset_index(drop=True)
    released = [name for name in rows if name in plan.released]
    exact = writing.fractional & set(released) - set(plan.columns.quasi)
    table = rows[released].astype(dict.fromkeys(exact, float))
    if writing.weights is not None and plan.target:
        groups = intersect(each_column(table, plan.protected, cutting.labels))
        labels = outcomes(table[plan.target.column], plan.target)
        weights = np.array([writing.weights[key] for key in groups.keys])[groups.codes, labels]
        table[WEIGHT] = np.where(labels == NO_OUTCOME, 1.0, weights)
    file = writing.folder / f"part-{part:05}.parquet"
    with whole_file(cutting.scratch / file.name) as partial:
        write_table(table, partial)
    (cutting.scratch / file.name).replace(file)
    with whole_file(_key(writing, part)) as partial:
        np.save(partial, rows[ROW].to_numpy())
    text = [name for name, kind in cutting.reading.types.items() if kind == "category"]
    written = load(file, cells=[*plan.columns.quasi, *text]).frame
    truth = pd.DataFrame({name: rows[TRUTH + name] for name in released})
    return source_checks(written[released], truth, np.arange(len(truth)), cutting.labels)
