"""Finds who can be in a later release.

Released rows can be matched across releases, by a code or by their exact columns. So whoever holds
them all can split the people by their class in each, where to be absent is a class too. Each such
*part* must keep the promise. A later release may then only divide the parts that there are.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairveil.arrays import Indexes, Mask
from fairveil.plan.sections import Privacy
from fairveil.privacy.criteria import Guarded
from fairveil.privacy.promise import HELD_BACK, Guide, Promise, members_of
from fairveil.privacy.series.records import CLASS, Earlier
from fairveil.table.combinations import combinations


def hold_back(
    codes: pd.Index, guarded: pd.DataFrame, earlier: Sequence[Earlier], asked: Privacy
) -> Guide:
    """For the people with these `codes`, whose `guarded` columns l and t are to cover."""
    everyone = codes.append([one.people.index for one in earlier]).unique()
    classes, shown = [], []
    for one in earlier:
        places = everyone.get_indexer(one.people.index)
        classes.append(np.zeros(len(everyone), dtype=np.intp))
        classes[-1][places] = 1 + one.people[CLASS].to_numpy()
        shown += [Guarded.of(values, places, len(everyone)) for values in one.shown().values()]
    parts, here = combinations(classes), np.arange(len(codes))
    # Those who left come last. The others are in the order of their codes, which tells nothing.
    members = members_of(parts, np.append(codes.argsort(), np.arange(len(codes), len(everyone))))
    people = _People(parts, members, np.any(classes, axis=0), shown, guarded)
    able = people.kept(np.arange(len(everyone)) < len(codes), asked.model_copy(update={"t": None}))
    # t is a distance from those who are released, so it moves with each who is not.
    while asked.t is not None and (kept := people.kept(able, asked)).sum() < able.sum():
        others = (people.kept(fewer, asked) for fewer in people.nearer(able, able & ~kept))
        able = max([kept, *others], key=np.sum)
    blocks = np.where(able[here], parts[here], HELD_BACK)
    return Guide(blocks, parts[here], [one.take(here) for one in shown])


@dataclass(frozen=True)
class _People:
    """All who are in the source, and then those who left. The `known` are in an earlier release."""

    parts: Indexes
    members: list[Indexes]
    known: Mask
    shown: list[Guarded]
    guarded: pd.DataFrame

    def kept(self, able: Mask, asked: Privacy) -> Mask:
        """To go missing from a part is to stand out, so some must go with those who do."""
        promise, kept = Promise(asked, [*self.shown, *self._now(able)]), np.zeros_like(able)
        staying = np.bincount(self.parts[able], minlength=len(self.members))
        for people, count in zip(self.members, staying.tolist(), strict=True):
            if 0 < count < len(people):
                kept[people[: promise.cut(people, count)]] = True
            elif count:
                kept[people] = promise.holds(people)
        return kept

    def nearer(self, able: Mask, failing: Mask) -> Iterator[Mask]:
        """Ways to move the table's mix of values towards that of the `failing`, at less cost.

        Mondrian cuts up to the very edge of t, so a slight drift can fail a large part. A few
        parts from the other side go instead. They keep t, so their going tells nothing beyond it.
        """
        likeness = np.zeros(len(able))
        for codes, counts, ordered in self._now(able):
            if ordered:
                ranks = codes - codes[able].mean()
                likeness += ranks * ranks[failing].mean() / len(counts) ** 2
            else:
                theirs = np.bincount(codes[failing], minlength=len(counts)) / failing.sum()
                likeness += (theirs - counts / counts.sum())[codes]
        free = able & self.known & ~failing
        likeness -= likeness[able].mean()
        found = pd.Series(likeness[free]).groupby(self.parts[free]).agg(["mean", "size"])
        # The smallest go first, as too long a step would fail parts on the other side.
        far = found[found["mean"] < min(found["mean"].min() / 2, 0)]
        unlike = far.sort_values(["size", "mean"]).index
        count = 1
        while count <= len(unlike):
            going = able & np.isin(self.parts, unlike[:count])
            if going.sum() >= failing.sum():
                return
            yield able & ~going
            count += 1 + count // 2

    def _now(self, able: Mask) -> list[Guarded]:
        rows = np.flatnonzero(able)
        return [Guarded.of(one.take(rows), rows, len(able)) for _, one in self.guarded.items()]
