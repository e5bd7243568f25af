"""The tree of cuts: protected groups first, then the kernel on every core."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import joblib
import numpy as np
from numpy.typing import NDArray

from fairveil.privacy.criteria import Criteria, Ints, satisfies, tally_space
from fairveil.privacy.mondrian import kernel
from fairveil.privacy.mondrian.kernel import END, FIRST, MIDDLE, START, Space
from fairveil.progress import handing_on
from fairveil.table.combinations import combinations

Node = tuple[int, int, int]

# A node is split into tasks down to this size, or to this share of the table.
_GRAIN = 4000
_TASKS = 64


class Partition:
    """Classes are runs of `order` that begin at `starts`."""

    def __init__(
        self, space: Space, criteria: Criteria, groups: Mapping[int, NDArray[np.intp]]
    ) -> None:
        self.rows = space.codes.shape[1]
        self.order = np.arange(self.rows, dtype=np.int32)
        self._cuts = [np.empty((0, 7), dtype=np.int64)]
        self._listed = [np.empty(0, dtype=np.int32)]
        self._used = 0
        nodes = [(0, self.rows, 0)]
        for column, codes in groups.items():
            nodes = [
                part
                for node in nodes
                for part in self._separate(node, space, criteria, column, codes)
            ]
        self._apart = np.sort([start for start, _, _ in nodes])
        self._grow(nodes, space, criteria)
        self.cuts, self.listed = np.concatenate(self._cuts), np.concatenate(self._listed)
        del self._cuts, self._listed
        self.starts = np.sort(np.append(self.cuts[:, MIDDLE], 0))

    def _add(self, cuts: NDArray[np.int64], listed: Ints) -> None:
        cuts[:, FIRST:] += self._used
        self._used += len(listed)
        self._cuts.append(cuts)
        self._listed.append(listed)

    def _separate(
        self, node: Node, space: Space, criteria: Criteria, column: int, groups: NDArray[np.intp]
    ) -> list[Node]:
        """Cut a node into its protected groups, pooling those that cannot stand alone."""
        start, end, _ = node
        rows = self.order[start:end]
        rows = rows[np.argsort(groups[rows], kind="stable")]
        tally = tally_space(criteria)
        blocks: list[Ints] = []
        pool = rows[:0]
        for block in np.split(rows, np.flatnonzero(np.diff(groups[rows])) + 1):
            if satisfies(criteria, block, tally):
                blocks.append(block)
            else:
                pool = np.concatenate([pool, block])
        blocks.sort(key=len, reverse=True)
        while len(pool) and blocks and not satisfies(criteria, pool, tally):
            pool = np.concatenate([pool, blocks.pop()])
        blocks += [pool] if len(pool) else []
        self.order[start:end] = np.concatenate(blocks)
        edges = start + np.cumsum([0, *map(len, blocks)])
        halves = [(0, len(blocks))]
        for low, high in halves:
            if high - low > 1:
                half = (low + high) // 2
                right = np.unique(space.codes[column, self.order[edges[half] : edges[high]]])
                cut = [edges[low], edges[half], edges[high], column, -1, 0, len(right)]
                self._add(np.array([cut], dtype=np.int64), right)
                halves += [(low, half), (half, high)]
        return [(int(edges[i]), int(edges[i + 1]), 0) for i in range(len(blocks))]

    def _grow(self, nodes: list[Node], space: Space, criteria: Criteria) -> None:
        """Each cut depends on its own node alone, so any number of cores gives the same tree."""
        grain = max(_GRAIN, self.rows // _TASKS)

        def cut(node: Node) -> tuple[NDArray[np.int64], Ints, NDArray[np.int64]]:
            size = node[1] - node[0]
            defer = size * 3 // 4 if size > grain else 0
            return kernel.grow(space, criteria, self.order, *node, defer)

        with ThreadPoolExecutor(joblib.cpu_count(), initializer=handing_on()) as threads:
            tasks = [threads.submit(cut, node) for node in nodes]
            for task in tasks:
                cuts, listed, deferred = task.result()
                self._add(cuts, listed)
                tasks += [threads.submit(cut, (a, b, depth)) for a, b, depth in deferred.tolist()]

    def classes(self) -> NDArray[np.intp]:
        """The class of each row that was partitioned."""
        classes = np.empty(self.rows, dtype=np.intp)
        sizes = np.diff(self.starts, append=self.rows)
        classes[self.order] = np.repeat(np.arange(len(sizes)), sizes)
        return classes

    def kinds(self, groups: Iterable[NDArray[np.intp]]) -> NDArray[np.intp]:
        """A number for each class. Those with the same can mix rows, and keep groups apart."""
        kinds = [np.searchsorted(self._apart, self.starts, side="right")]
        for members in groups:
            low, high = (
                end.reduceat(members[self.order], self.starts) for end in (np.minimum, np.maximum)
            )
            kinds.append(np.where(low == high, low + 1, 0))
        return combinations(kinds)

    def locate(self, codes: Ints) -> NDArray[np.intp]:
        """The class that the cuts lead each new row to."""
        reached = kernel.descend(codes, self.cuts, self._children, self.listed)
        return np.searchsorted(self.starts, reached)

    @cached_property
    def _children(self) -> NDArray[np.int64]:
        stride = self.rows + 1
        keys = self.cuts[:, START] * stride + self.cuts[:, END]
        wanted = self.cuts[:, [START, MIDDLE]] * stride + self.cuts[:, [MIDDLE, END]]
        by_key = np.argsort(keys)
        found = by_key[np.searchsorted(keys[by_key], wanted).clip(max=len(keys) - 1)]
        return np.where(keys[found] == wanted, found, -1)
