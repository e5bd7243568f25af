"""Moves one column so that, among rows that are alike so far, every group has the same values."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.ndimage import uniform_filter1d
from sklearn.ensemble import RandomForestRegressor

from fairveil.arrays import Floats, Indexes
from fairveil.fairness.sanitizers.levels import Levels

TREES = 24
# A tree sees a quarter of the rows, and leaves are counted on all: so counts are nearly honest.
_TREE_SHARE, _MOST_TREE_ROWS = 0.25, 15_000
_RAKINGS = 3
_CELLS_AT_ONCE = 4_000_000


class Coupling:
    """One forest, grown on all groups together, says which rows are alike.

    Each group's distribution is counted in the same leaves. So where the forest is too coarse, it
    errs alike for a row's own group and for the destination, and the errors cancel.

    A value stays with probability min(1, destination ÷ own), and is otherwise drawn from where the
    destination has more. Numbers with very many values move by randomized quantile matching.
    """

    def __init__(
        self,
        context: Sequence[tuple[Indexes, bool]],
        levels: Levels,
        values: Indexes,
        groups: Indexes,
        destination: int | None,
        rng: np.random.Generator,
    ) -> None:
        self.destination, self.by_quantile = destination, levels.snaps and levels.domain.ordered
        self.mass = levels.mass if levels.continuous else None
        coarse = levels.coarse[values]
        steps = np.arange(coarse.max() + 1)
        target = coarse[:, None] == steps
        if levels.domain.ordered:
            target = target + (coarse[:, None] <= steps) * 0.5
        self.axes = [None if ordered else _axes(codes, target) for codes, ordered in context]
        features = self._features([codes for codes, _ in context])
        rows = len(values)
        grown_on = max(min(int(rows * _TREE_SHARE), _MOST_TREE_ROWS), 1)
        self.forest = RandomForestRegressor(
            TREES,
            min_samples_leaf=max(round(grown_on**0.5 / 7), 2),
            max_features=0.8,
            max_samples=grown_on,
            n_jobs=-1,
            random_state=int(rng.integers(2**32)),
        ).fit(features, target if target.shape[1] > 1 else target[:, 0])
        self.starts = np.cumsum([0, *(tree.tree_.node_count for tree in self.forest.estimators_)])
        self._grown = leaves = self._leaves(features)
        shape = (rows, levels.size)
        self.counts = [
            (
                leaves.T
                @ sparse.csr_array((groups == group, (np.arange(rows), values)), shape, float)
            ).tocsr()
            for group in range(groups.max() + 1)
        ]
        self.goal = (
            sum(self.counts[1:], self.counts[0])
            if destination is None
            else self.counts[destination]
        )
        self.overall = self.goal.sum(axis=0) / self.goal.sum()
        self.tilts = np.ones((len(self.counts), levels.size))
        if not self.by_quantile:
            wanted = np.bincount(
                values[(groups == destination) | (destination is None)], minlength=levels.size
            )
            for group in np.unique(groups[groups != destination]):
                sample = rng.permutation(np.flatnonzero(groups == group))[
                    : _CELLS_AT_ONCE // levels.size
                ]
                own, goal = self._shares(leaves[sample], values[sample], group, counted=True)
                self.tilts[group] = _rake(own, goal, values[sample], wanted / wanted.sum())

    def _features(self, context: Sequence[Indexes]) -> NDArray[np.float32]:
        parts = [
            codes if axes is None else axes[codes.clip(max=len(axes) - 1)]
            for codes, axes in zip(context, self.axes, strict=True)
        ]
        return np.column_stack(parts).astype(np.float32)

    def _leaves(self, features: NDArray[np.float32]) -> sparse.csr_array:
        nodes = (self.forest.apply(features) + self.starts[:-1]).ravel()
        edges = np.arange(0, len(nodes) + 1, TREES)
        return sparse.csr_array(
            (np.ones(len(nodes)), nodes, edges), (len(features), self.starts[-1])
        )

    def _shares(
        self, leaves: sparse.csr_array, values: Indexes, group: int, counted: bool
    ) -> tuple[Floats, Floats]:
        """The distribution among rows like each of these, in its own group and in the destination.

        A row always counts among its own. Where it has few peers, that makes it move, not stay.
        """
        own, goal = ((leaves @ side).toarray() for side in (self.counts[group], self.goal))
        if not counted:
            for side in (own, goal) if self.destination is None else (own,):
                side[np.arange(len(values)), values] += TREES
        goal = (goal + 1e-3 * self.overall) * self.tilts[group]
        if self.mass is not None:
            own, goal = _smooth(own, self.mass), _smooth(goal, self.mass)
        return _normal(own), _normal(goal)

    def move(
        self,
        context: Sequence[Indexes],
        values: Indexes,
        groups: Indexes,
        rng: np.random.Generator,
        *,
        counted: bool,
    ) -> Indexes:
        """`counted` says that these are the rows that the forest was grown on."""
        # The fitted rows' leaves serve once, and are too large to keep.
        every = vars(self).pop("_grown") if counted else self._leaves(self._features(context))
        moved, at_once = values.copy(), _CELLS_AT_ONCE // len(self.overall)
        for group in np.unique(groups[groups != self.destination]):
            members = np.flatnonzero(groups == group)
            for rows in np.split(members, range(at_once, len(members), at_once)):
                leaves = every[rows]
                own, goal = self._shares(leaves, values[rows], group, counted)
                mine, luck = (np.arange(len(rows)), values[rows]), rng.random(len(rows))
                if self.by_quantile:
                    moved[rows] = _draw(goal, own.cumsum(axis=1)[mine] - luck * own[mine])
                else:
                    leaving = luck * own[mine] > goal[mine]
                    lacking = (goal[leaving] - own[leaving]).clip(min=0)
                    moved[rows[leaving]] = _draw(lacking, rng.random(len(lacking)))
        return moved


def _normal(weights: Floats) -> Floats:
    return weights / weights.sum(axis=1, keepdims=True).clip(1e-300)


def _smooth(counts: Floats, mass: Indexes) -> Floats:
    """Spread counts over nearby levels, so that a moved row copies no one person's number."""
    return uniform_filter1d(counts / mass, max(len(mass) // 8, 1) | 1, axis=1).clip(min=0) * mass


def _rake(own: Floats, goal: Floats, values: Indexes, wanted: Floats) -> Floats:
    """A factor for each value, under which the moved rows as a whole match `wanted`.

    Averaging over trees blurs the difference between groups, and so falls a little short.
    """
    tilt, mine = np.ones(len(wanted)), (np.arange(len(values)), values)
    for _ in range(_RAKINGS):
        tilted = _normal(goal * tilt)
        stays = (tilted[mine] / own[mine]).clip(max=1)
        reached = np.bincount(values, stays, len(wanted))
        reached = reached + (1 - stays) @ _normal((tilted - own).clip(min=0))
        tilt *= ((wanted * len(values) + 1) / (reached + 1)).clip(0.5, 2)
    return tilt


def _draw(weights: Floats, quantiles: Floats) -> Indexes:
    below = weights.cumsum(axis=1)
    return (below < (quantiles.clip(1e-12, 1) * below[:, -1])[:, None]).sum(axis=1)


def _axes(codes: Indexes, target: NDArray[np.generic]) -> Floats:
    """Places each category on the lines along which the target differs most, for trees to cut."""
    members = sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
    sizes = members.sum(axis=1)[:, None]
    profiles = (members @ (target - target.mean(axis=0))) / (sizes + 5)
    directions = np.linalg.svd(profiles * np.sqrt(sizes), full_matrices=False)[2]
    lines = (profiles @ directions[: min(2, max(len(sizes) - 1, 1))].T).round(6)
    return np.column_stack([lines, np.arange(len(sizes))][: 1 + (len(sizes) > 3)])
