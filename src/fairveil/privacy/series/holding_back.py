"""Finds who can be in a later release.

Released rows can be matched across releases, by a code or by their exact columns. So whoever holds
them all can split the people by their class in each, where to be absent is a class too. Each such
*part* must keep the promise. A later release may then only divide the parts that there are.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fairveil.arrays import Indexes
from fairveil.plan.sections import Privacy
from fairveil.privacy.criteria import Guarded
from fairveil.privacy.promise import HELD_BACK, Guide, Promise, members_of
from fairveil.privacy.series.records import Earlier
from fairveil.table.combinations import combinations


def hold_back(
    codes: pd.Index,
    guarded: pd.DataFrame,
    earlier: Sequence[Earlier],
    asked: Privacy,
    with_events: bool,
) -> Guide:
    """For the people with these `codes`, whose `guarded` columns l and t are to cover."""
    everyone = codes.append([one.people.index for one in earlier]).unique()
    classes, shown = [], []
    for one in earlier:
        places = everyone.get_indexer(one.people.index)
        classes.append(np.zeros(len(everyone), dtype=np.intp))
        classes[-1][places] = 1 + one.classes(with_events).to_numpy()
        shown += [Guarded.of(values, places, len(everyone)) for values in one.shown().values()]
    parts, here = combinations(classes), np.arange(len(codes))
    # Those who left come last. The others are in the order of their codes, which tells nothing.
    members = members_of(parts, np.append(codes.argsort(), np.arange(len(codes), len(everyone))))
    released = here
    while len(released):
        now = [Guarded.of(guarded[n].take(released), released, len(everyone)) for n in guarded]
        promise, able = Promise(asked, [*shown, *now]), np.isin(np.arange(len(everyone)), released)
        before, released = released, np.concatenate([_kept(one, able, promise) for one in members])
        # t is a distance from those who are released, so it has moved.
        if len(released) == len(before) or asked.t is None:
            break
    blocks = np.where(np.isin(here, released), parts[here], HELD_BACK)
    return Guide(blocks, parts[here], [one.take(here) for one in shown])


def _kept(people: Indexes, able: np.ndarray, promise: Promise) -> Indexes:
    """To go missing from a part is to stand out, so some must go with those who do."""
    if staying := int(able[people].sum()):
        if staying < len(people):
            return people[: promise.cut(people, staying)]
        if promise.holds(people):
            return people
    return people[:0]
