"""The verifier's count of l, c and t, over all classes at once."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.arrays import Indexes
from fairveil.plan.sections import Privacy
from fairveil.privacy.records import Diversity
from fairveil.table.kinds import kind_of


def diversity_of(
    classes: Indexes,
    column: pd.Series,
    asked: Privacy | None,
    person: Indexes | None = None,
    whole: pd.Series | None = None,
) -> Diversity:
    """Missing is a value. Among numbers or dates it comes after the largest.

    A person counts once for each value that they have, in a class and in the table. Where
    `column` is part of a larger table, `whole` counts that one's values, in order.
    """
    ordered = kind_of(column) != "category"
    values, domain = pd.factorize(column, sort=ordered)
    blank, rows = values < 0, np.bincount(classes)
    has_blank = np.bincount(classes, blank) > 0
    values = np.where(blank, len(domain), values)
    overall = np.bincount(values)
    if whole is not None:
        values, overall = (
            whole.index.get_indexer(column.astype(whole.index.dtype)),
            whole.to_numpy(),
        )
    if person is not None:
        held = pd.DataFrame({"who": person, "value": values, "class": classes}).drop_duplicates()
        if whole is None:
            overall = np.bincount(held.drop_duplicates(["who", "value"]).value)
        classes, values = held["class"].to_numpy(), held.value.to_numpy()
    pairs, counts = np.unique(classes * len(overall) + values, return_counts=True)
    owner, value = np.divmod(pairs, len(overall))
    distance = _ordered_distance if ordered else _variational_distance
    distinct, l = np.bincount(owner), (asked and asked.l) or 0
    return Diversity(
        column=str(column.name),
        l=int(distinct.min()),
        t=round(float(distance(owner, value, counts, overall).max()), 12),
        c=_least_c(owner, counts, l) if asked and asked.c is not None else None,
        homogeneous_rows=int(rows[(distinct == 1) & ~has_blank & (rows > 1)].sum()),
        blank_rows=int(rows[has_blank & (distinct == max(l, 2))].sum()),
    )


def _least_c(owner: Indexes, counts: Indexes, l: int) -> float | None:
    """The largest ratio of a class's commonest value to its values from the l-th on."""
    falling = counts[np.lexsort((-counts, owner))]
    rank = np.arange(len(owner)) - np.searchsorted(owner, owner)
    tails = np.bincount(owner, falling * (rank >= l - 1))
    return float((falling[rank == 0] / tails).max()) if tails.all() else None


def _variational_distance(
    owner: Indexes, value: Indexes, counts: Indexes, overall: Indexes
) -> NDArray[np.float64]:
    inside = counts / np.bincount(owner, counts)[owner]
    shared = np.bincount(owner, np.minimum(inside, overall[value] / overall.sum()))
    return 1 - shared.astype(np.float64)


def _ordered_distance(
    owner: Indexes, value: Indexes, counts: Indexes, overall: Indexes
) -> NDArray[np.float64]:
    """The mean gap between two distribution functions, summed one flat stretch at a time."""
    whole = overall.cumsum() / overall.sum()
    area = np.append(0, overall.cumsum().cumsum()) / overall.sum()
    sizes = np.bincount(owner, counts)
    level = (counts.cumsum() - (sizes.cumsum() - sizes)[owner]) / sizes[owner]
    is_last = np.append(owner[1:] != owner[:-1], True)
    until = np.where(is_last, len(overall), np.roll(value, -1))
    turn = np.searchsorted(whole, level).clip(value, until)
    above = level * (turn - value) - (area[turn] - area[value])
    beneath = (area[until] - area[turn]) - level * (until - turn)
    before_first = area[value[np.roll(is_last, 1)]]
    return (np.bincount(owner, above + beneath) + before_first) / max(len(overall) - 1, 1)


def worst_diversity(each: Sequence[Diversity]) -> Diversity:
    """Of one column, counted in several sets of classes."""
    ratios = [one.c for one in each if one.c is not None]
    c = max(ratios) if len(ratios) == len(each) else None
    return Diversity(
        each[0].column,
        min(one.l for one in each),
        max(one.t for one in each),
        c,
        sum(one.homogeneous_rows for one in each),
        sum(one.blank_rows for one in each),
    )
