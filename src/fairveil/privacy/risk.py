"""Re-identification risk, from the sizes of the classes of rows that look alike."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.plan.sharing import Sharing
from fairveil.privacy.population import population_sizes
from fairveil.privacy.records import GroupRisk, Risk
from fairveil.table.cells import Labels
from fairveil.table.groups import Groups

SMALLEST_CLASS = 3

_ROUNDING = 1e-9
_SIZE_BINS = {"1": 1, "2-4": 2, "5-9": 5, "10-19": 10, "20-49": 20, "50+": 50}
_MOST_DRIVER_WORK = 20_000_000


@dataclass(frozen=True)
class Audience:
    """What is known of a table's rows beside their cells: whose they are, and among whom.

    `likely_people` is whose they seem to be, by column. If None, the table's own columns tell.
    `overlapping` says that the classes were made so that several may cover one person.
    """

    person: NDArray[np.intp] | None = None
    groups: Sequence[Groups] = ()
    population: pd.DataFrame | None = None
    labels: Mapping[str, Labels] = field(default_factory=dict)
    threshold: float = 0.09
    likely_people: Mapping[str, NDArray[np.intp]] | None = None
    survey_weights: NDArray[np.float64] | None = None
    household: NDArray[np.intp] | None = None
    overlapping: bool = False

    @property
    def highest_risk(self) -> float:
        return highest_risk(self.threshold)


def highest_risk(threshold: float) -> float:
    """The regulators' 0.09 is 1/11 rounded, so a class of 11 is not above it."""
    return 1 / 11 if threshold == 0.09 else threshold


def needed_class(sharing: Sharing, threshold: float) -> int:
    """The class size at which any table meets the rule for its access."""
    enough = (sharing.attempt or 1) / max(highest_risk(threshold), _ROUNDING)
    return max(math.ceil(enough - _ROUNDING), 1 if sharing.access == "public" else SMALLEST_CLASS)


def classes_of(table: pd.DataFrame, columns: Sequence[str]) -> NDArray[np.intp]:
    """Number the rows so that equal numbers mean equal cells. Missing equals missing."""
    keys, bound = np.zeros(len(table), dtype=np.int64), 1
    for name in columns:
        codes, values = pd.factorize(table[name], use_na_sentinel=False)
        if bound * len(values) >= 2**62:
            keys, seen = pd.factorize(keys)
            bound = len(seen)
        keys, bound = keys * len(values) + codes, bound * len(values)
    return pd.factorize(keys)[0]


def class_sizes(classes: NDArray[np.intp], person: NDArray[np.intp] | None) -> NDArray[np.intp]:
    if person is None:
        return np.bincount(classes)
    stride = person.max() + 1
    return np.bincount(pd.unique(classes * stride + person) // stride)


def table_risk(
    table: pd.DataFrame, columns: Sequence[str], audience: Audience | None = None
) -> Risk:
    """Risk is per row: one over the people in its class."""
    audience = audience or Audience()
    classes = classes_of(table, columns)
    rows, sizes = np.bincount(classes), class_sizes(classes, audience.person)
    outside = sizes
    if audience.population is not None and set(columns) <= set(audience.population):
        cells = table[list(columns)].take(np.unique(classes, return_index=True)[1])
        # The released people are of the population, even where its table misses them.
        outside = np.maximum(
            sizes,
            population_sizes(cells, audience.population, audience.labels, audience.overlapping),
        )
    bins = np.searchsorted(list(_SIZE_BINS.values()), sizes, side="right") - 1
    binned = np.bincount(bins, rows, len(_SIZE_BINS))
    return Risk(
        columns=tuple(columns),
        classes=len(sizes),
        unique_share=float(binned[0] / len(classes)),
        prosecutor_max=float(1 / sizes.min()),
        prosecutor_mean=float((rows / sizes).sum() / len(classes)),
        rows_by_class_size=dict(zip(_SIZE_BINS, map(int, binned), strict=True)),
        journalist_max=float(1 / outside.min()),
        marketer=float((rows / outside).sum() / len(classes)),
        population=outside is not sizes,
        threshold=audience.threshold,
        share_above_threshold=float(rows[1 / sizes > audience.highest_risk].sum() / len(classes)),
        by_group=list(_by_group((1 / sizes)[classes], audience)),
    )


def _by_group(risks: NDArray[np.float64], audience: Audience) -> Iterator[GroupRisk]:
    frame = pd.DataFrame({"risk": risks, "above": risks > audience.highest_risk})
    for groups in audience.groups:
        found = frame.groupby(groups.codes).agg({"risk": ["max", "mean"], "above": "mean"})
        for code, *figures in found.itertuples():
            yield GroupRisk(groups.title, groups.names[code], *figures)


def with_drivers(risk: Risk, table: pd.DataFrame, person: NDArray[np.intp] | None) -> Risk:
    """The work grows with the square of the columns, so a very large table goes without."""
    if len(table) * len(risk.columns) ** 2 > _MOST_DRIVER_WORK:
        return risk
    audience, drivers = Audience(person), {}
    for name in risk.columns:
        others = [other for other in risk.columns if other != name]
        drivers[name] = risk.prosecutor_mean - table_risk(table, others, audience).prosecutor_mean
    return replace(risk, drivers=worst_first(drivers))


def unique_with(
    table: pd.DataFrame,
    names: Sequence[str],
    classes: NDArray[np.intp],
    person: NDArray[np.intp] | None,
) -> dict[str, float]:
    """The share of rows that each column makes unique within their classes, worst first.

    A very large table is judged on some of its classes.
    """
    rows = np.flatnonzero(classes % (1 + len(table) * len(names) // _MOST_DRIVER_WORK) == 0)
    whose, shares = None if person is None else person[rows], {}
    for name in names:
        codes, values = pd.factorize(table[name].take(rows), use_na_sentinel=False)
        finer = pd.factorize(classes[rows] * len(values) + codes)[0]
        shares[name] = float((class_sizes(finer, whose)[finer] == 1).mean())
    return worst_first(shares)


def worst_first(shares: Mapping[str, float]) -> dict[str, float]:
    return dict(sorted(shares.items(), key=lambda pair: -pair[1]))


def linked_unique_share(classes: NDArray[np.intp], person: NDArray[np.intp]) -> float:
    # Equal series have equal sums of random words.
    words = np.random.default_rng(0).integers(0, 2**64, classes.max() + 1, dtype=np.uint64)
    series = pd.Series(words[classes]).groupby(person).sum()
    return float((~series.duplicated(keep=False)).mean())
