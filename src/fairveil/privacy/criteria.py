"""k-anonymity, l-diversity and t-closeness as the methods test them while they work.

The verifier checks the same criteria with code of its own, and shares none of this.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.arrays import Floats
from fairveil.errors import GuaranteeError, InputError
from fairveil.findings import Check
from fairveil.plan import section
from fairveil.privacy.compiled import compiled
from fairveil.table.domain import Domain
from fairveil.table.groups import column_of

Ints = NDArray[np.int32]

# Stay a rounding error inside t, so that any other arithmetic agrees that t holds.
_MARGIN = 1e-10


class Criteria(NamedTuple):
    """Sensitive column s has the values `starts[s]` to `starts[s + 1]` of the per-value arrays.

    `people` is empty where each row is a person. Otherwise its first line numbers the people, and
    line s + 1 the pairs of a person and their value in column s.
    """

    k: int
    l: int
    c: float
    t: float
    values: Ints
    starts: Ints
    ordered: NDArray[np.bool_]
    share: Floats
    below: Floats
    below_sums: Floats
    people: Ints


class Guarded(NamedTuple):
    """A sensitive column: each row's value, and how many have each value in its whole table.

    Below 0 is a row that the column does not show. l and t ask nothing of a class with such a row.
    """

    codes: Ints
    counts: NDArray[np.intp]
    ordered: bool

    @classmethod
    def of(cls, column: pd.Series, places: NDArray[np.intp], rows: int) -> Guarded:
        """Among so many `rows`, the column shows those at these `places`."""
        domain, codes = Domain(column), np.full(rows, -1, dtype=np.int32)
        codes[places] = domain.codes(column)
        return cls(codes, np.bincount(codes[places], minlength=domain.size), domain.ordered)

    def take(self, rows: NDArray[np.intp]) -> Guarded:
        return self._replace(codes=self.codes[rows])


def criteria_for(
    table: pd.DataFrame,
    sensitive: Sequence[str],
    k: int,
    l: int | None,
    c: float | None,
    t: float | None,
    person: str | None = None,
    whole: Mapping[str, pd.Series] | None = None,
    earlier: Sequence[Guarded] = (),
) -> Criteria:
    """Raises GuaranteeError where even the whole table, as one class, falls short.

    Where `table` is a region of a larger one, `whole` counts that one's sensitive values.
    `earlier` are columns of other releases, for a table with one row a person.
    """
    asked = {"k": k, "l": l, "c": c, "t": t}
    plain = {name: v.item() if isinstance(v, np.generic) else v for name, v in asked.items()}
    section("privacy", {"method": "any", **plain})
    if (l is not None or t is not None) and not sensitive:
        raise InputError("l and t protect sensitive columns, and none is named. Name one.")
    names, guarded = sensitive if l is not None or t is not None else (), []
    person = None if earlier else person
    people = np.empty((len(names) + 1, 0 if person is None else len(table)), dtype=np.int32)
    total, unit = len(table), "rows"
    if person is not None:
        people[0], ids = pd.factorize(column_of(table, person), use_na_sentinel=False)
        total, unit = len(ids), "people"
    checks = [Check("k", "k", f"at least {k}", f"only {total} {unit} in all", total >= k)]
    for s, name in enumerate(names):
        domain = Domain(pd.Series(whole[name].index) if whole else column_of(table, name))
        codes = counted = domain.codes(table[name])
        if person is not None:
            people[s + 1], pairs = pd.factorize(people[0] * np.int64(domain.size) + codes)
            counted = pairs % domain.size
        counts = np.bincount(counted, minlength=domain.size)
        if whole:
            counts[domain.codes(pd.Series(whole[name].index))] = whole[name]
        checks += _whole_table_checks(name, counts, l, c)
        guarded.append(Guarded(codes, counts, domain.ordered))
    if not all(check.passed for check in checks):
        raise GuaranteeError(checks)
    criteria = criteria_over([*guarded, *earlier], k, l, c, t, people)
    everyone = np.arange(len(table), dtype=np.int32)
    if whole and not satisfies(criteria, everyone, tally_space(criteria)):
        raise GuaranteeError([Check("l", "l and t", "them in every region", "one without", False)])
    return criteria


def criteria_over(
    guarded: Sequence[Guarded],
    k: int,
    l: int | None = None,
    c: float | None = None,
    t: float | None = None,
    people: Ints | None = None,
) -> Criteria:
    starts = np.cumsum([0, *(len(one.counts) for one in guarded)]).astype(np.int32)
    values = np.empty((len(guarded), len(guarded[0].codes) if guarded else 0), dtype=np.int32)
    share, below, below_sums = (np.zeros(starts[-1]) for _ in range(3))
    for s, (codes, counts, _) in enumerate(guarded):
        values[s] = np.where(codes < 0, codes, codes + starts[s])
        own = slice(starts[s], starts[s + 1])
        share[own] = counts / max(counts.sum(), 1)
        below[own] = counts.cumsum() / max(counts.sum(), 1)
        below_sums[own] = below[own].cumsum()
    return Criteria(
        k=int(k),
        l=int(l or 1),
        c=float(c or np.inf),
        t=np.inf if t is None else max(t - _MARGIN, 1e-13),
        values=values,
        starts=starts,
        ordered=np.array([one.ordered for one in guarded], dtype=bool),
        share=share,
        below=below,
        below_sums=below_sums,
        people=np.empty((1, 0), dtype=np.int32) if people is None else people,
    )


def _whole_table_checks(
    name: str, counts: NDArray[np.intp], l: int | None, c: float | None
) -> list[Check]:
    if l is None:
        return []
    if len(counts) < l:
        found = f"only {len(counts)} distinct values in the whole table"
        return [Check("l", f"l of {name}", f"at least {l}", found, False, columns=(name,))]
    if c is None:
        return []
    falling = np.sort(counts)[::-1]
    tail = falling[l - 1 :].sum()
    found = f"that the whole table needs c above {falling[0] / tail:.4g}"
    return [
        Check(
            "c", f"c of {name}", f"c = {c:g}", found, bool(falling[0] < c * tail), columns=(name,)
        )
    ]


@compiled
def tally_space(criteria: Criteria) -> Ints:
    """Working space for `satisfies`, which leaves it as it found it."""
    return np.zeros((3, max(criteria.starts[-1], criteria.people.shape[1])), dtype=np.int32)


@compiled
def satisfies(criteria: Criteria, rows: Ints, space: Ints) -> bool:
    """Whether `rows` may be published as one class."""
    if len(rows) < criteria.k:
        return False
    tally, present, met = space[0], space[1], space[2]
    by_person = criteria.people.shape[1] > 0
    if by_person and len(_once_each(rows, criteria.people[0], met)) < criteria.k:
        return False
    for s in range(len(criteria.ordered)):
        found, shown = 0, True
        counted = _once_each(rows, criteria.people[s + 1], met) if by_person else rows
        for row in counted:
            value = criteria.values[s, row]
            if value < 0:
                shown = False
                break
            if tally[value] == 0:
                present[found] = value
                found += 1
            tally[value] += 1
        seen = present[:found]
        passed = found >= criteria.l
        if passed and criteria.c < np.inf:
            rising = np.sort(tally[seen])
            passed = rising[-1] < criteria.c * rising[: found - criteria.l + 1].sum()
        if passed and criteria.t < np.inf:
            passed = _distance(criteria, s, seen, tally, len(counted)) <= criteria.t
        for value in seen:
            tally[value] = 0
        if shown and not passed:
            return False
    return True


@compiled
def _once_each(rows: Ints, keys: Ints, met: Ints) -> Ints:
    firsts, found = np.empty(len(rows), dtype=np.int32), 0
    for row in rows:
        if not met[keys[row]]:
            met[keys[row]], firsts[found] = 1, row
            found += 1
    for row in firsts[:found]:
        met[keys[row]] = 0
    return firsts[:found]


@compiled
def _distance(criteria: Criteria, s: int, seen: Ints, tally: Ints, total: int) -> float:
    """The earth mover's distance, in time that depends on the class and not on the domain."""
    distance = 0.0
    if not criteria.ordered[s]:
        for value in seen:
            distance += max(tally[value] / total - criteria.share[value], 0.0)
        return distance
    start, end = criteria.starts[s], criteria.starts[s + 1]
    below, sums = criteria.below, criteria.below_sums
    seen = np.sort(seen)
    low, passed = start, 0
    for index in range(len(seen) + 1):
        # From `low` to `high` the class's distribution function is flat, and the table's
        # crosses it once.
        high = seen[index] if index < len(seen) else end
        level = passed / total
        cross = low + np.searchsorted(below[low:high], level)
        to_low = sums[low - 1] if low > start else 0.0
        to_cross = sums[cross - 1] if cross > start else 0.0
        to_high = sums[high - 1] if high > start else 0.0
        distance += level * (2 * cross - low - high) + to_high + to_low - 2 * to_cross
        if index < len(seen):
            low, passed = high, passed + tally[high]
    return distance / max(end - start - 1, 1)
