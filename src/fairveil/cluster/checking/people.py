"""What the verifier counts by person. A person's rows meet on one worker, and then their keys."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairveil.arrays import Floats, Indexes
from fairveil.cluster.carried import WHO
from fairveil.cluster.exchange import gather, remove, scatter
from fairveil.cluster.pieces import summed, tally
from fairveil.findings import Check
from fairveil.parallel import run_tasks
from fairveil.privacy.records import SampleRisk
from fairveil.privacy.sample_risk import individual_risk

# A random word for each row's class, and the column of real IDs among the keys.
WORD, _REAL = " word", " real"


@dataclass(frozen=True)
class Meeting:
    """`files` have `WHO`, `WORD`, and the `sensitive` and `linking` columns, in `shares`.

    `linking` are person codes or pseudonyms. `real` are files of the IDs that no code may be.
    """

    files: list[Path]
    shares: int
    sensitive: list[str]
    linking: list[str]
    real: Sequence[Path]
    scratch: Path


class Links(NamedTuple):
    """Of a linking column: the `rows` with a value, its `pairs` with people, and its `values`."""

    rows: int
    pairs: int
    values: int

    @property
    def tie_rows(self) -> bool:
        """Whether pseudonyms tie a person's rows together, as person codes do."""
        return self.pairs < self.rows and self.values > self.pairs / 2


@dataclass(frozen=True)
class People:
    """So many are `alone` with their series of classes, and so many codes are `real` IDs."""

    count: int
    tallies: dict[str, pd.Series]
    links: dict[str, Links]
    alone: int
    real: int

    def code_check(self, name: str, rows: int) -> Check:
        passed = self.links[name] == (rows, self.count, self.count) and not self.real
        found = "as asked" if passed else "codes that are not"
        return Check("person_codes", "person codes", "one each, and none a real one", found, passed)


def by_value(rows: pd.DataFrame, name: str, shares: int, file: Path) -> Path:
    """Rows that are equal in this column go to one share."""
    words = pd.util.hash_pandas_object(rows[name], index=False, categorize=False).to_numpy()
    return scatter(rows, ((words >> np.uint64(20)) % shares).astype(np.intp), shares, file)


def count_people(meeting: Meeting) -> People:
    shares = range(meeting.shares)
    met = run_tasks("Counting people", _meet, meeting, shares)
    remove(meeting.files)
    count = sum(one.people for one in met)
    tallies = summed([one.tallies for one in met if one.people])
    if not meeting.linking:
        return People(count, tallies, {}, 0, 0)
    keys = run_tasks("Comparing people", _compare, meeting, shares)
    links = {
        name: Links(
            sum(one.rows[name] for one in met),
            sum(one.pairs[name] for one in met),
            sum(one.values[name] for one in keys),
        )
        for name in meeting.linking
    }
    return People(count, tallies, links, sum(k.alone for k in keys), sum(k.real for k in keys))


class _Met(NamedTuple):
    people: int
    tallies: dict[str, pd.Series]
    rows: dict[str, int]
    pairs: dict[str, int]


def _keys(meeting: Meeting, name: str, share: int) -> Path:
    return meeting.scratch / f"keys-{[WORD, _REAL, *meeting.linking].index(name)}-{share}"


def _meet(meeting: Meeting, share: int) -> _Met:
    rows = gather(meeting.files, [share])
    who, people = pd.factorize(rows[WHO])

    def once_each(name: str) -> pd.Series:
        pairs = pd.DataFrame({"who": who, "value": pd.factorize(rows[name])[0]})
        return rows[name][~pairs.duplicated()]

    keys = {name: once_each(name).dropna() for name in meeting.linking}
    pairs = {name: len(values) for name, values in keys.items()}
    if meeting.linking:
        # Equal series have equal sums of random words.
        keys[WORD] = rows[WORD].groupby(who).sum()
    if meeting.real:
        mine = meeting.real[share :: meeting.shares]
        keys[_REAL] = gather(mine or meeting.real[:1], [0] * bool(mine)).iloc[:, 0]
    for name, values in keys.items():
        by_value(values.to_frame("key"), "key", meeting.shares, _keys(meeting, name, share))
    return _Met(
        len(people),
        {name: tally(once_each(name)) for name in meeting.sensitive},
        {name: int(rows[name].count()) for name in meeting.linking},
        pairs,
    )


class _Compared(NamedTuple):
    values: dict[str, int]
    alone: int
    real: int


def _compare(meeting: Meeting, share: int) -> _Compared:
    def keys(name: str) -> pd.Series:
        files = [_keys(meeting, name, sender) for sender in range(meeting.shares)]
        return gather(files, [share])["key"]

    linking, real = {name: keys(name) for name in meeting.linking}, 0
    if meeting.real:
        ids = keys(_REAL).cat.categories
        real = sum(len(ids.intersection(one.cat.categories)) for one in linking.values())
    alone = int((~keys(WORD).duplicated(keep=False)).sum())
    return _Compared({name: one.nunique() for name, one in linking.items()}, alone, real)


def risks_in_classes(classes: Indexes, who: pd.Series, weights: Floats) -> pd.DataFrame:
    """Each person's survey weight and risk in each of their classes, which are whole here."""
    rows = pd.DataFrame({"class": classes, WHO: who, "weight": weights})
    each = rows.groupby(["class", WHO], observed=True, sort=False)["weight"].mean().reset_index()
    own = each["class"].to_numpy()
    risks = individual_risk(np.bincount(own), np.bincount(own, each["weight"]).astype(float))
    return each[[WHO, "weight"]].assign(risk=risks[own])


class Risks(NamedTuple):
    people: int
    weight: float
    highest: float
    total: float

    @classmethod
    def of(cls, rows: pd.DataFrame) -> Risks:
        """A person's risk is that of their worst class."""
        rows = rows.sort_values("risk").drop_duplicates(WHO, keep="last")
        risks = rows["risk"].to_numpy()
        return cls(len(rows), rows["weight"].sum(), risks.max(initial=0), risks.sum())


def risks_by_person(files: list[Path], shares: int) -> list[Risks]:
    return run_tasks("Measuring each person's risk", _risks, files, range(shares))


def _risks(files: list[Path], share: int) -> Risks:
    return Risks.of(gather(files, [share]))


def sample_risk_of(each: Sequence[Risks]) -> SampleRisk:
    total = float(sum(one.total for one in each))
    return SampleRisk(
        population=float(sum(one.weight for one in each)),
        individual_max=float(max(one.highest for one in each)),
        individual_mean=total / sum(one.people for one in each),
        expected_reidentifications=total,
    )
