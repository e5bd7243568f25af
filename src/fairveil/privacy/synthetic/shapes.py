"""A column's distribution and its coarser levels, from its noisy counts alone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairveil.privacy.synthetic.bins import Bins, RangeBins

Floats = NDArray[np.float64]

MAX_LEVELS = 32
RANGE_LEVELS = 12
# In standard errors: what a count must reach to be a level, and for missing values to appear.
VISIBLE = 3
MISSING_VISIBLE = 4


@dataclass(frozen=True)
class Shape:
    """Each bin's share of the rows, and its level. The network relates levels, not bins."""

    shares: Floats
    levels: NDArray[np.intp]

    @property
    def level_shares(self) -> Floats:
        return np.bincount(self.levels, self.shares).astype(np.float64)


def nearest_counts(noisy: Floats, total: float) -> Floats:
    """The closest counts that are not negative and add up to `total`, which is positive."""
    descending = np.sort(noisy, axis=None)[::-1]
    excess = (np.cumsum(descending) - total) / np.arange(1, noisy.size + 1)
    return np.maximum(noisy - excess.max(), 0)


def shape_of(bins: Bins, noisy: Floats, total: float, error: float, *, is_target: bool) -> Shape:
    # Otherwise noise would put holes into every other complete column.
    has_missing = noisy[-1] > MISSING_VISIBLE * error
    counts = nearest_counts(noisy, total) if has_missing else _complete(noisy, total)
    least = 0.0 if is_target else VISIBLE * error
    labels = _runs(counts, least, bins) if isinstance(bins, RangeBins) else _pooled(counts, least)
    # A level with no rows would only collect noise.
    empty = np.bincount(labels, counts)[labels] == 0
    labels = np.where(empty, labels[counts.argmax()], labels)
    return Shape(counts / counts.sum(), np.unique(labels, return_inverse=True)[1])


def _complete(noisy: Floats, total: float) -> Floats:
    return np.append(nearest_counts(noisy[:-1], total), 0)


def _pooled(counts: Floats, least: float) -> NDArray[np.intp]:
    """The common categories each alone, and the rest together."""
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    return np.where((counts > least) & (ranks < MAX_LEVELS - 1), ranks, MAX_LEVELS - 1)


def _runs(counts: Floats, least: float, bins: RangeBins) -> NDArray[np.intp]:
    """Runs of neighbouring bins with about equal rows. Spikes and missing values stand alone."""
    present = counts[:-1]
    alone = present > max(present.sum() / RANGE_LEVELS, least)
    alone[[0, -1]] |= present[[0, -1]] > least
    # A short scale, such as a grade, keeps every value that shows through the noise.
    enough = least if bins.size <= MAX_LEVELS else max(least, present[~alone].sum() / RANGE_LEVELS)
    labels = np.zeros(len(counts), dtype=np.intp)
    held = present[0]
    for index in range(1, len(present)):
        opens = held > enough or alone[index] or alone[index - 1] or index == bins.cut_bin
        labels[index] = labels[index - 1] + opens
        held = present[index] + (0 if opens else held)
    labels[-1] = labels[-2] + 1
    return labels
