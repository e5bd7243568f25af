"""Each quasi-identifier as the kernel sees it, and each class's cell in it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.plan.sections import Protected
from fairveil.privacy.criteria import Ints
from fairveil.privacy.loss import cell_losses
from fairveil.privacy.mondrian.kernel import RANGE, SET, TREE, Space
from fairveil.table.cells import ANYTHING, write_range, write_set, write_value
from fairveil.table.coverage import Coverage
from fairveil.table.domain import UNSEEN, Domain
from fairveil.table.groups import groups_of
from fairveil.table.hierarchy import Hierarchy
from fairveil.table.kinds import kind_of, positions
from fairveil.table.order import order_of

Cells = tuple[NDArray[np.intp], list[str]]


class Dimension:
    """A column of numbers or dates, which becomes ranges, or of categories, which becomes sets."""

    def __init__(self, column: pd.Series, whole: pd.Series | None = None) -> None:
        self.domain = Domain(column) if whole is None else Domain.within(column, whole)
        self.shape = RANGE if self.domain.ordered else SET
        self.labels: dict[str, tuple[str, ...]] = {}
        self.ancestors = np.zeros((1, self.domain.missing), dtype=np.int32)
        self.ancestor_loss: NDArray[np.float64] = np.ones((1, self.domain.missing))

    @cached_property
    def axis(self) -> NDArray[np.float64]:
        """Each code's place, on a scale where the whole span is 1."""
        return self.domain.positions / (self.domain.span or 1)

    def encode(self, column: pd.Series) -> Ints:
        """Kernel codes. A number that was not fitted takes the code of the next one up."""
        codes = self.domain.codes(column)
        unseen = codes == UNSEEN
        if self.shape == RANGE and unseen.any() and kind_of(column) == self.domain.kind:
            above = np.searchsorted(self.domain.positions, positions(column[unseen]))
            codes[unseen] = above.clip(max=self.domain.missing - 1)
        return codes

    def cells(self, codes: Ints, starts: NDArray[np.intp]) -> Cells:
        """For classes that are runs of `codes`: each one's index into a list of cell texts."""
        return (self._ranges if self.shape == RANGE else self._sets)(codes, starts)

    def _sets(self, codes: Ints, starts: NDArray[np.intp]) -> Cells:
        stride = self.domain.missing + 1
        classes = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(codes)))
        owners, members = np.divmod(pd.unique(classes * stride + codes), stride)
        edges = np.searchsorted(owners, np.arange(len(starts) + 1))
        # Equal sets have equal sums of random words, so each is spelled once.
        words = np.random.default_rng(0).integers(0, 2**64, stride, dtype=np.uint64)
        sums = np.add.reduceat(words[members], edges[:-1])
        _, examples, index = np.unique(sums, return_index=True, return_inverse=True)
        held = members.tolist()
        return index, self._write([sorted(held[edges[e] : edges[e + 1]]) for e in examples])

    def _ranges(self, codes: Ints, starts: NDArray[np.intp]) -> Cells:
        missing = self.domain.missing
        low = np.minimum.reduceat(codes, starts).astype(np.int64)
        high = np.maximum.reduceat(np.where(codes == missing, 0, codes), starts)
        gaps = np.maximum.reduceat(codes, starts) == missing
        keys = (low * (missing + 1) + high) * 2 + gaps
        _, examples, index = np.unique(keys, return_index=True, return_inverse=True)
        if not missing:
            return index, [""]
        lows = self.domain.spell(low[examples].clip(max=missing - 1))
        highs = self.domain.spell(high[examples])
        texts = zip(lows, highs, gaps[examples].tolist(), low[examples] == missing, strict=True)
        return index, ["" if empty else write_range(a, b, gap) for a, b, gap, empty in texts]

    def _write(self, sets: list[list[int]]) -> list[str]:
        values, missing = self.domain.values.tolist(), self.domain.missing
        return [
            write_set([values[code] for code in codes if code < missing], codes[-1] == missing)
            for codes in sets
        ]


class RankDimension(Dimension):
    """Categories that have an order. Codes run along it, and a cell is a run of neighbours."""

    def __init__(self, column: pd.Series, order: list[str], whole: pd.Series | None = None) -> None:
        super().__init__(column, whole)
        self.shape, self._order = RANGE, order
        place = {value: rank for rank, value in enumerate(order)}
        # A value with no place comes last, and so far off that it is pooled last.
        places = [place.get(value, len(order) * 3 // 2) for value in self.domain.values]
        self._leaves = np.argsort(places, kind="stable")
        self._places = np.array(places, dtype=np.intp)[self._leaves]
        self._rank = np.append(np.argsort(self._leaves), [self.domain.missing, UNSEEN])

    @cached_property
    def axis(self) -> NDArray[np.float64]:
        return np.asarray(self._places / max(self._places.max(initial=0), len(self._order) - 1))

    def encode(self, column: pd.Series) -> Ints:
        return self._rank[self.domain.codes(column)].astype(np.int32)

    def cells(self, codes: Ints, starts: NDArray[np.intp]) -> Cells:
        return self._sets(codes, starts)

    def _write(self, sets: list[list[int]]) -> list[str]:
        values, texts = self.domain.spell(self._leaves), []
        for codes in sets:
            held = {code: self._places[code] for code in codes if code < len(values)}
            run = [place for place in held.values() if place < len(self._order)]
            between = self._order[run[0] : run[-1] + 1] if run else []
            others = [values[code] for code in list(held)[len(run) :]]
            texts.append(write_set([*between, *others], len(held) < len(codes)))
        return texts


def dimension_of(column: pd.Series, whole: pd.Series | None) -> Dimension:
    """For a column with no hierarchy."""
    order = (whole is not None and order_of(pd.Series(whole.index))) or order_of(column)
    return RankDimension(column, order, whole) if order else Dimension(column, whole)


class TreeDimension(Dimension):
    """A column with a hierarchy. Codes run along its leaves, so that a label is a run of them."""

    def __init__(
        self,
        column: pd.Series,
        hierarchy: Hierarchy,
        rule: Protected | None,
        whole: pd.Series | None = None,
    ) -> None:
        super().__init__(column, whole)
        self.shape, self.labels, self._rule = TREE, hierarchy.labels, rule
        levels = hierarchy.levels(self.domain, str(column.name))
        codes = self.domain.codes(column)
        counts = np.bincount(codes, minlength=self.domain.missing + 1)[:-1]
        # A node is a label under its own ancestors, so the same word in two places is two nodes.
        nodes = np.zeros(levels.shape, dtype=np.int32)
        keys: list[NDArray[np.generic]] = []
        for level in range(len(levels) - 2, -1, -1):
            names = pd.factorize(levels[level], sort=True)[0]
            nodes[level] = pd.factorize(names * self.domain.missing + nodes[level + 1])[0]
            keys += [-np.bincount(nodes[level], counts)[nodes[level]], nodes[level]]
        leaves = np.arange(self.domain.missing)
        if not self.domain.ordered:
            leaves = np.lexsort([-counts, *keys[::-1]])
        elif keys:
            lowest = [pd.Series(leaves).groupby(row).transform("min") for row in nodes]
            leaves = np.lexsort([leaves, *lowest])
        self._leaves, self._levels, self.ancestors = leaves, levels[:, leaves], nodes[:, leaves]
        self._rank = np.append(np.argsort(leaves), [self.domain.missing, UNSEEN]).astype(np.int32)
        coverage = Coverage(pd.Series(self._levels.ravel()), self.domain, hierarchy.members)
        self.ancestor_loss = cell_losses(coverage)[coverage.rows].reshape(levels.shape)

    def encode(self, column: pd.Series) -> Ints:
        return self._rank[self.domain.codes(column)]

    def _write(self, sets: list[list[int]]) -> list[str]:
        values = self.domain.spell(self._leaves)
        spelled = [[values[code] for code in codes if code < len(values)] for codes in sets]
        exact = [
            write_set(names, len(names) < len(codes))
            for names, codes in zip(spelled, sets, strict=True)
        ]
        texts = [
            self._label(codes, values) if len(codes) > 1 else text
            for codes, text in zip(sets, exact, strict=True)
        ]
        if self._rule is None:
            return texts
        # A label that spans protected groups would hide a class that lies within one.
        groups = groups_of(pd.Series(texts + exact, name="cell"), self._rule, self.labels)
        labelled, listed = groups.known[groups.codes].reshape(2, -1)
        return np.where(listed & ~labelled, exact, texts).tolist()

    def _label(self, codes: list[int], values: list[str]) -> str:
        if codes[-1] == self.domain.missing:
            return ANYTHING
        level = np.argmax(self.ancestors[:, codes[0]] == self.ancestors[:, codes[-1]])
        label = self._levels[level, codes[0]]
        if label == ANYTHING or label in self.labels:
            return label
        under = np.flatnonzero(self.ancestors[level] == self.ancestors[level, codes[0]])
        members = [values[code] for code in under[np.argsort(self._leaves[under])]]
        if self.domain.ordered:
            return write_range(members[0], members[-1])
        return write_set(members) if len(members) > 1 else write_value(members[0])


def space_of(dimensions: Sequence[Dimension], codes: Ints, *, narrow: bool = False) -> Space:
    """If `narrow`, it has only the values that occur, and `codes` are renumbered in place."""
    values = []
    for column, dimension in enumerate(dimensions):
        if narrow:
            found, codes[column] = np.unique(codes[column], return_inverse=True)
            values.append(found[found < dimension.domain.missing])
        else:
            values.append(np.arange(dimension.domain.missing, dtype=np.int32))
    starts = np.cumsum([0, *(len(own) + 1 for own in values)]).astype(np.int32)
    depth = max(len(dimension.ancestors) for dimension in dimensions)
    axis = np.zeros(starts[-1])
    ancestors = np.zeros((depth, starts[-1]), dtype=np.int32)
    ancestor_loss = np.ones((depth, starts[-1]))
    for dimension, own, start in zip(dimensions, values, starts, strict=False):
        places, levels = slice(start, start + len(own)), len(dimension.ancestors)
        axis[places] = dimension.axis[own]
        ancestors[:levels, places] = dimension.ancestors[:, own]
        ancestor_loss[:levels, places] = dimension.ancestor_loss[:, own]
    return Space(
        codes=codes,
        shapes=np.array([dimension.shape for dimension in dimensions], dtype=np.int32),
        starts=starts,
        missing=np.array([len(own) for own in values], dtype=np.int32),
        sizes=np.array([dimension.domain.size for dimension in dimensions], dtype=np.float64),
        axis=axis,
        ancestors=ancestors,
        ancestor_loss=ancestor_loss,
        weights=np.ones(len(dimensions)),
    )
