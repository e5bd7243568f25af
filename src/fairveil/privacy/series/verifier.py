"""Crosses a release with the earlier ones, as their holder would, with code of its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fairveil.findings import Check
from fairveil.plan.sections import Privacy
from fairveil.privacy.diversity import diversity_of, worst_diversity
from fairveil.privacy.records import Diversity
from fairveil.privacy.risk import classes_of
from fairveil.privacy.series.records import CLASS, Crossing, Earlier
from fairveil.privacy.verifier import diversity_checks
from fairveil.table.kinds import kind_of


def cross(
    earlier: Sequence[Earlier], latest: Earlier, source: pd.Index, asked: Privacy
) -> tuple[Crossing, list[Check]]:
    """`source` has the codes of all who could have been in the `latest`."""
    releases = [*earlier, latest]
    table = pd.concat([one.people[CLASS] for one in releases], axis=1, ignore_index=True)
    *old, new = table.columns
    before, parts = classes_of(table, old), classes_of(table, [*old, new])
    now, known = table[new].notna().to_numpy(), table[old].notna().any(axis=1).to_numpy()
    # A part with nobody in this release is as it was.
    touched = np.isin(before, before[now])
    smallest, k = int(np.bincount(parts)[parts[touched]].min()), asked.k or 1
    checks = [Check("k", "k", f"at least {k}", str(smallest), smallest >= k)]
    own = pd.Series(parts, table.index)[touched]
    for name in dict.fromkeys(name for one in releases for name in one.guarded):
        shown = [one.shown()[name] for one in releases if name in one.guarded]
        each = [
            _diversity(own, values, asked) for values in shown if values.index.isin(own.index).any()
        ]
        if each:
            checks += diversity_checks(replace(worst_diversity(each), column=name), asked)
    found = Crossing(
        smallest,
        joined=int((now & ~known).sum()),
        stayed=int((now & known).sum()),
        left=int((~table.index.isin(source)).sum()),
        held_back=len(source) - int(now.sum()),
        narrowed_before=int((known & (np.bincount(before)[before] < k)).sum()),
    )
    across = "across releases"
    return found, [replace(c, code=f"{c.code}_across", name=f"{c.name} {across}") for c in checks]


def _diversity(parts: pd.Series, values: pd.Series, asked: Privacy) -> Diversity:
    """Of the parts that a release has, against all of that release."""
    ordered = kind_of(values) != "category"
    codes = pd.factorize(values, sort=ordered, use_na_sentinel=False)[0]
    ranks = pd.Series(codes if ordered else codes.astype(str), values.index)
    inside = ranks[ranks.index.isin(parts.index)]
    classes = pd.factorize(parts[inside.index])[0]
    return diversity_of(classes, inside, asked, whole=ranks.value_counts().sort_index())
