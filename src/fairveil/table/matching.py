"""Assigns released rows to distinct source rows that their cells are true of."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.arrays import Indexes
from fairveil.errors import InputError
from fairveil.table.combinations import combinations
from fairveil.table.coverage import Coverage

MAX_COMPARISONS = 1_000_000_000
MAX_PAIRS = 20_000_000
UNMATCHED = -1

_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Compared:
    """A released column, and the code of each source row in that column's domain."""

    coverage: Coverage
    codes: NDArray[np.int32]

    def true_of(self, source_rows: Indexes) -> NDArray[np.bool_]:
        return self.coverage.allows(self.coverage.rows, self.codes[source_rows])

    @cached_property
    def hull(self) -> tuple[Indexes, Indexes]:
        """The lowest and highest code under each cell. They cross where it covers none."""
        coverage, missing = self.coverage, self.coverage.domain.missing
        spans = coverage.first <= coverage.last
        low = np.where(spans, coverage.first, missing + ~coverage.missing)
        high = np.where(coverage.missing, missing, np.where(spans, coverage.last, -1))
        np.minimum.at(low, *coverage.listed.T)
        np.maximum.at(high, *coverage.listed.T)
        return low, high


def assign(columns: Sequence[Compared]) -> Indexes:
    """Each released row's source row, with as few `UNMATCHED` as can be.

    Equal rows are one node of a flow network, so a class of any size costs as much as one row.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_flow

    released = combinations([column.coverage.rows for column in columns])
    original = combinations([column.codes for column in columns])
    left, right = _pairs(
        columns, *(np.unique(g, return_index=True)[1] for g in (released, original))
    )
    wanted, held = np.bincount(released), np.bincount(original)
    m, n = len(wanted), len(held)
    start, sink = m + n, m + n + 1
    tails = np.concatenate([left, np.full(m, start), m + np.arange(n)], dtype=np.int32)
    heads = np.concatenate([m + right, np.arange(m), np.full(n, sink)], dtype=np.int32)
    room = np.concatenate([wanted[left], wanted, held], dtype=np.int32)
    network = csr_array((room, (tails, heads)), shape=(sink + 1, sink + 1))
    flow = maximum_flow(network, start, sink).flow[:m, m:start].tocoo()
    rows = np.full(len(released), UNMATCHED, dtype=np.intp)
    takers, taken = (np.repeat(nodes, flow.data) for nodes in (flow.row, flow.col))
    rows[_members(released, takers)] = _members(original, taken)
    return rows


def _members(groups: Indexes, asked: Indexes) -> Indexes:
    """A different row of its group for each entry of `asked`."""
    order = np.argsort(groups, kind="stable")
    turn = pd.Series(asked).groupby(asked).cumcount().to_numpy()
    rows: Indexes = order[np.searchsorted(groups[order], asked) + turn]
    return rows


def _pairs(
    columns: Sequence[Compared], released: Indexes, original: Indexes
) -> tuple[Indexes, Indexes]:
    """The places in `released` and `original` of each two rows where one covers the other."""
    cells = [column.coverage.rows[released] for column in columns]
    codes = [column.codes[original] for column in columns]
    exact = [i for i, column in enumerate(columns) if (column.hull[0] >= column.hull[1]).all()]
    keys = [np.concatenate([columns[i].hull[0][cells[i]], codes[i]]) for i in exact]
    blocks = combinations([np.zeros(len(released) + len(original), dtype=np.intp), *keys])

    def windows(i: int) -> tuple[Indexes, Indexes, Indexes]:
        """With source rows sorted by block and by this column, a cell's candidates are a run."""
        low, high = (ends[cells[i]] for ends in columns[i].hull)
        base = blocks * (columns[i].coverage.domain.missing + 2)
        places, base = base[len(released) :] + codes[i], base[: len(released)]
        order = np.argsort(places, kind="stable")
        first = np.searchsorted(places[order], base + low)
        last = np.searchsorted(places[order], base + high, side="right")
        return order, first, np.maximum(last - first, 0)

    narrowest_first = sorted(range(len(columns)), key=lambda i: windows(i)[2].sum())
    order, first, counts = windows(narrowest_first[0])
    _limit(int(counts.sum()), MAX_COMPARISONS, "comparisons")
    before = np.cumsum(counts) - counts
    cuts = np.flatnonzero(np.diff(before // _AT_ONCE, prepend=-1))
    lefts, rights, kept = [], [], 0
    for start, stop in pairwise([*cuts, len(released)]):
        left = np.repeat(np.arange(start, stop), counts[start:stop])
        right = order[before[start] + np.arange(len(left)) + (first - before)[left]]
        for i in narrowest_first:
            if i not in exact:
                allowed = columns[i].coverage.allows(cells[i][left], codes[i][right])
                left, right = left[allowed], right[allowed]
        _limit(kept := kept + len(left), MAX_PAIRS, "possible pairs of rows")
        lefts.append(left)
        rights.append(right)
    return np.concatenate(lefts), np.concatenate(rights)


def _limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(
            f"Matching the file to the original takes over {limit:,} {what}, the limit. "
            "Give the file one row for each of the original's, in that order, with * for the "
            "cells of a suppressed row."
        )
