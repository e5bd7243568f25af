"""The only code that sees the rows. Nothing leaves it but OpenDP's answers."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.privacy.noise import Gaussian, Selection
from fairveil.privacy.synthetic.bins import Bins
from fairveil.privacy.synthetic.records import Spend
from fairveil.privacy.synthetic.shapes import Floats, Shape
from fairveil.table.public_domain import person_codes

# Scores are exact integers, in this many parts of a row.
UNIT = 2**20
SCORE_SENSITIVITY = 2 * UNIT


class Family(NamedTuple):
    child: str
    parents: tuple[str, ...]


def bounded_rows(people: pd.Series, limit: int) -> NDArray[np.intp]:
    """Up to `limit` rows of each person, at random. A row of nobody's cannot be bounded."""
    codes = person_codes(people)
    order = np.random.default_rng().permutation(np.flatnonzero(codes >= 0))
    ranks = pd.Series(order).groupby(codes[order], sort=False).cumcount().to_numpy()
    return order[ranks < limit]


def dependence(counts: NDArray[np.int64], shares: Floats) -> int:
    """How far counts, by parents and child, lie from a child that follows `shares` everywhere.

    A row adds `UNIT` to one cell and at most `UNIT` in all to what is expected of its line, so it
    moves the score by at most `SCORE_SENSITIVITY`.
    """
    parts = np.floor(shares * UNIT).astype(np.int64)
    return int(np.abs(counts * UNIT - np.outer(counts.sum(axis=1), parts)).sum())


class Mechanism:
    """Answers questions about a table, and writes the cost of each into `ledger`."""

    def __init__(
        self, table: pd.DataFrame, bins: Mapping[str, Bins], person: str | None, limit: int
    ) -> None:
        kept = slice(None) if person is None else bounded_rows(table[person], limit)
        self._codes = {name: bins[name].encode(table[name])[kept].astype(np.int32) for name in bins}
        self._sizes = {name: bins[name].size for name in bins}
        self._shares: dict[str, Floats] = {}
        self._scores: dict[Family, int] = {}
        self._limit = limit
        self.ledger: list[Spend] = []

    def error(self, rho: float) -> float:
        """The standard error of a count that is measured at `rho`."""
        return Gaussian(self._limit, rho).scale

    def coarsen(self, shapes: Mapping[str, Shape]) -> None:
        """From here on, count levels instead of bins."""
        for name, shape in shapes.items():
            self._codes[name] = shape.levels.astype(np.int32)[self._codes[name]]
            self._shares[name] = shape.level_shares
            self._sizes[name] = len(shape.level_shares)

    def measure(self, family: Family, rho: float, step: str) -> Floats:
        """Noisy counts, with a line for each combination of the parents."""
        noise = Gaussian(self._limit, rho)
        exact = self._counts(family)
        detail = f"{_named(family)}: {exact.size:,} counts, noise of ±{noise.scale:,.1f} each"
        self.ledger.append(Spend(step, noise.spent, detail))
        return noise(exact).astype(np.float64)

    def choose(self, bonuses: Mapping[Family, float], rho: float) -> Family:
        """A family with a high dependence plus bonus. Bonuses are public, and counted in rows."""
        families: Sequence[Family] = list(bonuses)
        for family in families:
            if family not in self._scores:
                self._scores[family] = dependence(self._counts(family), self._shares[family.child])
        # A tiny ε makes penalties too large for 64 bits.
        scores = [self._scores[f] + max(round(bonuses[f] * UNIT), -(2**62)) for f in families]
        selection = Selection(SCORE_SENSITIVITY * self._limit, rho)
        chosen = families[selection(np.array(scores, dtype=np.int64))]
        detail = f"{_named(chosen)}, out of {len(families):,} candidates"
        self.ledger.append(Spend("choose", selection.spent, detail))
        return chosen

    def _counts(self, family: Family) -> NDArray[np.int64]:
        first, *rest = names = (*family.parents, family.child)
        cells = self._codes[first]
        for name in rest:
            cells = cells * self._sizes[name] + self._codes[name]
        counts = np.bincount(cells, minlength=math.prod(self._sizes[name] for name in names))
        return counts.astype(np.int64, copy=False).reshape(-1, self._sizes[family.child])


def _named(family: Family) -> str:
    return f"{family.child} by {' and '.join(family.parents)}" if family.parents else family.child
