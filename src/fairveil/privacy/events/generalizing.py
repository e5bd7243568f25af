"""Generalizes events until any m of a person's fit k people: kᵐ-anonymity, after Terrovitis,
Mamoulis and Kalnis (2008), with local recoding by Mondrian's cuts.

It works within groups of people who look alike in the main table and have as many rows. Each
group takes whichever of two recodings loses less. In one, some people share their whole history:
the first events of all have the same cells, and so have the second. In the other, events are cut
apart whoever has them, as finely as a count of all their combinations allows.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from itertools import combinations as subsets

import numpy as np
import pandas as pd

from fairveil.arrays import Floats, Indexes
from fairveil.privacy.criteria import Criteria, Ints, criteria_over
from fairveil.privacy.loss import cell_losses
from fairveil.privacy.mondrian.dimensions import Dimension, TreeDimension, dimension_of, space_of
from fairveil.privacy.mondrian.partition import Partition
from fairveil.privacy.promise import Promise, members_of
from fairveil.table.cells import cell_column
from fairveil.table.combinations import combinations
from fairveil.table.coverage import Coverage
from fairveil.table.hierarchy import Hierarchy

# Combinations that are counted for one group, and in all. Past them, whole histories are shared.
_GROUP_WORK, _ALL_WORK = 2_000_000, 20_000_000


class Events:
    """One table's quasi-identifiers. `owners` numbers each event's person among `people`.

    In a whole history, events share cells only with those of the same of the `kinds`.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        owners: Indexes,
        people: int,
        trees: Mapping[str, Hierarchy],
        kinds: Indexes,
    ) -> None:
        self.table, self.owners = table, owners
        self.dimensions: list[Dimension] = [
            TreeDimension(column, trees[name], None)
            if name in trees
            else dimension_of(column, None)
            for name, column in table.items()
        ]
        self.codes = np.stack(
            [one.encode(table[name]) for one, name in zip(self.dimensions, table, strict=True)]
        )
        self.counts = np.bincount(owners, minlength=people)
        self._sorted = np.lexsort([*self.codes[::-1], kinds, owners])
        self._first = self.counts.cumsum() - self.counts

    def of(self, people: Indexes) -> Indexes:
        """A line of events for each of these people, who have as many, by kind and value."""
        return self._sorted[self._first[people, None] + np.arange(self.counts[people[0]])]

    def cells(self, items: Indexes, rows: Indexes) -> dict[str, pd.Series]:
        """The cells of `rows`, of which those with the same item share theirs."""
        items = pd.factorize(items)[0]
        order = np.argsort(items, kind="stable")
        starts = np.flatnonzero(np.diff(items[order], prepend=-1))
        found = {}
        for name, dimension, codes in zip(self.table, self.dimensions, self.codes, strict=True):
            index, texts = dimension.cells(codes[rows[order]], starts)
            found[name] = cell_column(index[items], texts, self.table[name].take(rows))
        return found

    def losses(self, items: Indexes, rows: Indexes) -> Floats:
        """What each person's events among `rows` lose."""
        lost = np.zeros(len(rows))
        for dimension, cells in zip(self.dimensions, self.cells(items, rows).values(), strict=True):
            coverage = Coverage(cells, dimension.domain, dimension.labels)
            lost += cell_losses(coverage)[coverage.rows]
        return np.bincount(self.owners[rows], lost, len(self.counts)).astype(np.float64)


def generalize(
    tables: list[Events], groups: Indexes, promise: Promise, known: int | None
) -> list[dict[str, pd.Series]]:
    """Each table's cells. With no `known`, the promise holds for whoever knows every event."""
    if not tables:
        return []
    items = _whole_histories(tables, groups, promise)
    if known is not None:
        _share_where_better(tables, items, groups, promise.criteria.k, known)
    return [one.cells(own, np.arange(len(own))) for one, own in zip(tables, items, strict=True)]


def _whole_histories(tables: list[Events], groups: Indexes, promise: Promise) -> list[Indexes]:
    """Mondrian on people, with a column for each quasi-identifier of their first event, and on."""
    classes, used = groups.copy(), len(groups)
    divisible = np.flatnonzero(np.bincount(groups)[groups] >= 2 * promise.criteria.k)
    lengths = combinations([one.counts for one in tables])
    for people in members_of(lengths, divisible):
        slots = [(one, rows) for one in tables for rows in one.of(people).T]
        if slots:
            dimensions = [dimension for one, _ in slots for dimension in one.dimensions]
            codes = np.vstack([one.codes[:, rows] for one, rows in slots])
            criteria = promise.take(people).criteria
            classes[people] = used + _classes(dimensions, codes, groups[people], criteria)
            used += len(people)
    items = []
    for one in tables:
        slot = np.empty(len(one.owners), dtype=np.intp)
        for people in members_of(one.counts):
            slot[one.of(people)] = np.arange(one.counts[people[0]])
        items.append(combinations([classes[one.owners], slot]))
    return items


def _classes(
    dimensions: list[Dimension], codes: Ints, groups: Indexes, criteria: Criteria
) -> Indexes:
    space = space_of(dimensions, np.vstack([codes, groups]).astype(np.int32), narrow=True)
    return Partition(space, criteria, {len(dimensions): groups}).classes()


def _share_where_better(
    tables: list[Events], items: list[Indexes], groups: Indexes, k: int, known: int
) -> None:
    """Change `items` for the groups in which cutting events apart loses less, and is safe."""
    members, sizes = members_of(groups), np.bincount(groups)
    lengths = np.zeros(len(sizes), dtype=np.intp)
    lengths[groups] = sum(one.counts for one in tables)
    work = [int(size) * math.comb(n, known) for size, n in zip(sizes, lengths, strict=True)]
    # Whoever knows all of a person's events leaves nothing to gain.
    unsettled = (lengths > known) & np.array([one <= _GROUP_WORK for one in work])
    everything = zip(tables, items, strict=True)
    lost = np.bincount(groups, sum(one.losses(own, np.arange(len(own))) for one, own in everything))
    least, left = k, _ALL_WORK
    while (unsettled := unsettled & (sizes >= least) & (lost > 0)).any():
        tried, losses = zip(
            *(_cut_apart(one, groups, unsettled, least) for one in tables), strict=True
        )
        unsettled &= np.bincount(groups, sum(losses)) < lost
        for group in np.flatnonzero(unsettled):
            rows = [one.of(members[group]) for one in tables]
            histories = [
                own[at] * len(tables) + n
                for n, (own, at) in enumerate(zip(tried, rows, strict=True))
            ]
            if (left := left - work[group]) > 0 and _is_anonymous(np.hstack(histories), k, known):
                for old, new, at in zip(items, tried, rows, strict=True):
                    # Below zero, they are no item of a whole history, nor of another attempt.
                    old[at] = -1 - new[at] - least * len(new)
                unsettled[group] = False
        least = least * 3 // 2 + 1


def _cut_apart(
    events: Events, groups: Indexes, wanted: np.ndarray, least: int
) -> tuple[Indexes, Floats]:
    """Items that `least` people have, for the events of the `wanted` groups, and their loss."""
    items = np.zeros(len(events.owners), dtype=np.intp)
    if not len(rows := np.flatnonzero(wanted[groups[events.owners]])):
        return items, np.zeros(len(groups))
    owners = events.owners[rows]
    criteria = criteria_over([], least, people=pd.factorize(owners)[0][None].astype(np.int32))
    items[rows] = _classes(events.dimensions, events.codes[:, rows], groups[owners], criteria)
    return items, events.losses(items[rows], rows)


def _is_anonymous(histories: Indexes, k: int, known: int) -> bool:
    """Fewer events fit at least as many people, so only `known` of them are counted."""
    holders = Counter[tuple[int, ...]]()
    for history, people in Counter(map(tuple, np.sort(histories).tolist())).items():
        holders.update(dict.fromkeys(subsets(history, known), people))
    return min(holders.values()) >= k
