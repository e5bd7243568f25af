"""Every group's rates and the metrics between groups, each with its interval."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fairveil.arrays import Floats
from fairveil.estimates import Estimate
from fairveil.fairness import formulas
from fairveil.fairness.bootstrap import draw_counts
from fairveil.fairness.formulas import CONTRASTS, OVERALL, RATES, SHARES
from fairveil.fairness.records import GroupMetrics, GroupRates
from fairveil.table.groups import NO_OUTCOME, Groups, intersect, with_intersections

# A rate over fewer rows than this is too uncertain to judge.
ENOUGH_ROWS = 30


def measure(
    outcomes: NDArray[np.int8],
    decisions: NDArray[np.int8] | NDArray[np.bool_] | None,
    protected: Sequence[Groups],
    weights: Floats | None = None,
    seed: int | None = 0,
    *,
    intervals: bool = True,
    person: NDArray[np.intp] | None = None,
) -> GroupMetrics:
    """Metrics of `decisions` or, with None, of the outcomes themselves.

    Rows with no outcome or no decision are left out.
    """
    of_labels = decisions is None
    chosen = outcomes if decisions is None else decisions.astype(np.int8)
    rows = np.flatnonzero((outcomes != NO_OUTCOME) & (chosen != NO_OUTCOME))
    protected = [groups.take(rows) for groups in protected]
    finest = np.zeros(len(rows), dtype=np.intp)
    if protected:
        finest = intersect(protected).codes
    size = finest.max(initial=0) + 1
    cells = finest * 4 + outcomes[rows] * 2 + chosen[rows]
    weights = None if weights is None else weights[rows]
    layers: list[NDArray[np.generic]] = [
        np.bincount(cells, kind, size * 4)[None] for kind in (None, weights)
    ]
    if len(rows) and intervals:
        whose = None if person is None else person[rows]
        layers.append(draw_counts(cells, size * 4, weights, seed, whose))
    stack = np.concatenate(layers).astype(np.float64).reshape(-1, size, 2, 2)

    rates = ["selection_rate"] if of_labels else list(RATES)
    contrasts = [name for name, of in CONTRASTS.items() if set(of.shares) <= set(rates)]
    overall = _Counts(stack.sum(axis=1, keepdims=True))
    metrics = {} if of_labels else {name: overall.rates(name)[0] for name in OVERALL}
    by_protected, by_group = {}, {}
    for groups in with_intersections(protected):
        counts = _Counts(_regroup(stack, finest, groups))
        by_protected[groups.title] = {name: counts.contrast(name, groups) for name in contrasts}
        by_group[groups.title] = counts.by_group(rates, groups)
    if protected:
        alone = [groups.title for groups in protected]
        metrics |= {name: _worst(name, by_protected, alone) for name in contrasts}
    return GroupMetrics(
        "labels" if of_labels else "predictions", len(rows), metrics, by_protected, by_group
    )


def _regroup(stack: Floats, finest: NDArray[np.intp], groups: Groups) -> Floats:
    layers, size = stack.shape[:2]
    parent = np.zeros(size, dtype=np.intp)
    parent[finest] = groups.codes
    shape = (max(len(groups.names), 1), size)
    adding = sparse.csr_array((np.ones(size), (parent, np.arange(size))), shape=shape)
    summed = adding @ stack.transpose(1, 0, 2, 3).reshape(size, -1)
    return summed.reshape(-1, layers, 2, 2).transpose(1, 0, 2, 3)


class _Counts:
    """Confusion counts by group: of rows, of their weights, and then of each bootstrap draw."""

    def __init__(self, stack: Floats) -> None:
        self.rows, self.weighted = stack[0], np.ascontiguousarray(stack[1:])

    def rates(self, name: str) -> list[Estimate]:
        shares = RATES[name]
        values, support = formulas.rate(self.weighted, shares), formulas.support(self.rows, shares)
        return [
            _rate_estimate(draws, rows)
            if np.isfinite(draws[0])
            else Estimate.undefined(f"there is no {self._lacking(shares, [group])}")
            for group, (draws, rows) in enumerate(zip(values.T, support, strict=True))
        ]

    def by_group(self, names: Iterable[str], groups: Groups) -> list[GroupRates]:
        rates = {name: self.rates(name) for name in names}
        sizes = self.rows.sum(axis=(1, 2))
        return [
            GroupRates(
                group=name,
                rows=int(sizes[group]),
                privileged=group == groups.privileged,
                too_small=bool(sizes[group] < ENOUGH_ROWS),
                rates={rate: estimates[group] for rate, estimates in rates.items()},
                compared=bool(groups.known[group]),
            )
            for group, name in enumerate(groups.names)
            if sizes[group]
        ]

    def contrast(self, metric: str, groups: Groups) -> Estimate:
        compared = compared_groups(self.rows, metric, groups)
        if len(compared) < 2:
            lack = "are large enough to judge" if len(groups.columns) > 1 else "occur"
            return Estimate.undefined(f"fewer than two groups of {groups.title} {lack}")
        values = formulas.contrast(self.weighted, metric, compared, groups.privileged)
        if np.isfinite(values[0]):
            return Estimate.from_draws(values[0], values[1:])
        if lacking := self._lacking(CONTRASTS[metric].shares, compared):
            return Estimate.undefined(f"a group of {groups.title} has no {lacking}")
        who = "every group" if groups.privileged is None else "the privileged group"
        return Estimate.undefined(f"the rate is 0 for {who} of {groups.title}, so it has no ratio")

    def _lacking(self, shares: tuple[str, ...], groups: Iterable[int]) -> str | None:
        for name in shares:
            if not formulas.support(self.weighted[0], (name,))[list(groups)].all():
                return SHARES[name].lacking
        return None


def compared_groups(rows: Floats, metric: str, groups: Groups) -> NDArray[np.intp]:
    """All the known groups of a column; of an intersection, those large enough to judge."""
    if len(groups.columns) > 1:
        enough = formulas.support(rows, CONTRASTS[metric].shares) >= ENOUGH_ROWS
    else:
        enough = rows.sum(axis=(1, 2)) > 0
    return np.flatnonzero(enough[: len(groups.known)] & groups.known)


def _rate_estimate(draws: Floats, rows: float) -> Estimate:
    value = float(draws[0])
    if value not in (0.0, 1.0):
        return Estimate.from_draws(value, draws[1:])
    # Every resample of "none of 5" is none of 5, which would claim certainty. Wilson's does not.
    return Estimate.wilson(value, rows)


def _worst(metric: str, by_protected: dict[str, dict[str, Estimate]], alone: list[str]) -> Estimate:
    """A column that cannot be judged might be the worst, so it leaves the worst case undefined."""
    for title in alone:
        if by_protected[title][metric].value is None:
            return by_protected[title][metric]
    defined = [found[metric] for found in by_protected.values() if found[metric].value is not None]
    return max(
        defined, key=lambda estimate: formulas.unfairness(metric, estimate.value or 0).item()
    )
