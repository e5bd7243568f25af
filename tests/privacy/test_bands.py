import itertools
from collections import Counter

import numpy as np
import oracle
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fairveil
from fairveil.privacy.bands import Bands, search
from fairveil.privacy.bands.ladder import Ladder
from fairveil.privacy.loss import information_loss
from fairveil.table.groups import as_rules
from fairveil.table.hierarchy import as_hierarchy

WIDTHS = {"x": (2, 4), "y": (2, 3), "z": (4,)}  # the bands of y do not nest
TREES = {
    name: [[f"v{v}", *(f"w{w}n{v // w}" for w in widths), "*"] for v in range(8)]
    for name, widths in WIDTHS.items()
}


def ncp(table, released, quasi, hierarchies):
    labels = {name: as_hierarchy(rows).labels for name, rows in hierarchies.items()}
    lost = table.index.difference(released.index).to_numpy()
    return information_loss(table, released[quasi], released.index.to_numpy(), lost, [], labels).ncp


def brute_force(table, k, l, t, limit):
    pay, options = list(table.pay), []
    for name, tree in TREES.items():
        paths, values = {row[0]: row for row in tree}, list(table[name])
        options.append([])
        for level in range(len(tree[0])):
            sizes = Counter(paths[value][level] for value in set(values))
            loss = {c: 1 if c == "*" else (n > 1) * n / sizes.total() for c, n in sizes.items()}
            options[-1].append([(paths[v][level], loss[paths[v][level]]) for v in values])
    for columns in itertools.product(*options):
        classes = {}
        for cells, value in zip(zip(*columns, strict=True), pay, strict=True):
            classes.setdefault(cells, []).append(value)
        kept = {c: part for c, part in classes.items() if len(part) >= k and len(set(part)) >= l}
        while t:
            whole = [value for part in kept.values() for value in part]
            far = [c for c, part in kept.items() if oracle.earth_movers(part, whole, True) > t]
            kept = {c: part for c, part in kept.items() if c not in far}
            if not far:
                break
        lost = len(pay) - sum(map(len, kept.values()))
        if kept and lost <= limit:
            shown = sum(len(part) * sum(loss for _, loss in c) / 3 for c, part in kept.items())
            yield (shown + lost) / len(pay)


@settings(max_examples=40)
@given(
    st.integers(0, 10**6),
    st.integers(2, 5),
    st.integers(1, 3),
    st.sampled_from([None, 0.1501, 0.2501]),
    st.sampled_from([0, 0.1, 0.3, 1]),
)
def test_no_choice_of_levels_loses_less(seed, k, l, t, share):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({n: [f"v{v}" for v in rng.binomial(7, rng.random(), 40)] for n in TREES})
    table["pay"] = rng.integers(0, 9, 40)
    method = Bands(k, sensitive=["pay"], l=l, t=t, hierarchies=TREES, suppression=share)
    found = ncp(table, method.fit_transform(table), list(TREES), TREES)
    assert found == pytest.approx(min(brute_force(table, k, l, t, share * 40)))


def cells_by_level(column, rule=None):
    ladder = Ladder(column, None, rule and as_rules({"x": rule})["x"])
    return [ladder.cells(column, level.number) for level in ladder.levels]


@pytest.mark.parametrize(
    ("values", "cells"),
    [
        ([37, *range(18, 91)], ["37", "[35..39]", "[30..39]", "[20..39]", "[0..39]", "*"]),
        (
            ["02139", "02138", "02141", "02215", "10001"],
            ["02139", "{02138|02139}", "{02138|02139|02141}", "{02138|02139|02141|02215}", "*"],
        ),
        (list("dcbbaaa"), ["d", "{c|d}", "{b|c|d}", "*"]),
        (
            pd.date_range("2020-02-03", "2021-06-01"),
            [
                "2020-02-03",
                "[2020-02-01..2020-02-29]",
                "[2020-01-01..2020-03-31]",
                "[2020-01-01..2020-12-31]",
                "*",
            ],
        ),
        ([None, *range(5)], [None, None, "*"]),
    ],
)
def test_built_hierarchies(values, cells):
    assert [oracle.plain(level[0]) for level in cells_by_level(pd.Series(values))] == cells


@given(oracle.tables(), st.sampled_from([None, -3.5, 0, 0.25, 7]))
def test_every_built_level_is_true(table, threshold):
    table["time"] = table.day + pd.to_timedelta(table.salary, unit="h")
    for name, column in table.items():
        rule = {"at_least": threshold} if threshold is not None and column.dtype == float else None
        for cells in cells_by_level(column, rule):
            assert all(map(oracle.covers, cells, column)), name


@settings(max_examples=25)
@given(oracle.tables(min_rows=3, max_rows=30), oracle.tables(max_rows=20))
def test_cells_of_new_rows_are_true(table, new):
    released = Bands(3, ["number", "word", "day"]).fit(table).transform(new)
    for name in ("number", "word", "day"):
        assert all(map(oracle.covers, released[name], new[name]))


def test_a_new_number_takes_the_band_that_covers_it():
    method = Bands(5).fit(pd.DataFrame({"x": range(0, 100, 2)}))
    assert method.levels_ == {"x": 2}
    assert list(method.transform(pd.DataFrame({"x": [39, 500]})).x) == ["[30..39]", "*"]


def test_a_label_that_would_be_misread_is_spelled_out():
    tree = [["1", "0", "*"], ["2", "0", "*"], ["8", "high", "*"], ["9", "high", "*"]]
    released = Bands(2, hierarchies={"x": tree}).fit_transform(pd.DataFrame({"x": [1, 2, 8, 9]}))
    assert list(released.x) == ["[1..2]", "[1..2]", "high", "high"]


def test_protected_groups_stay_apart_or_a_note_says_why_not():
    table = pd.DataFrame({"age": range(20, 70)})
    method = Bands(20, protected={"age": {"at_least": 43}})
    assert set(method.fit_transform(table).age) == {"[20..42]", "[43..70]"}
    assert not method.notes_
    assert any("merge groups" in note for note in method.set_params(k=24).fit(table).notes_)


def test_a_suppressed_group_is_noted_and_leaves_no_trace():
    method = Bands(3, protected="sex")
    released = method.fit_transform(pd.DataFrame({"sex": ["X", *"FM" * 10]}))
    assert list(released.index) == list(range(1, 21))
    assert list(released.sex.cat.categories) == ["F", "M"]
    assert "Every row of 1 of the groups" in method.notes_[-1]


@pytest.mark.parametrize(("columns", "work"), [(15, search.MAX_WORK), (5, 0)])
def test_a_search_cut_short_says_so_and_keeps_the_guarantee(columns, work, monkeypatch):
    monkeypatch.setattr(search, "MAX_WORK", work)
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 50, (400, columns))).add_prefix("x")
    method = Bands(5)
    released = method.fit_transform(table)
    assert "heuristic" in method.notes_[0]
    assert 5 <= min(map(len, oracle.classes(released, list(table)))) < 100


@pytest.mark.parametrize("share", [-0.1, 5, float("nan"), "5%"])
def test_suppression_is_a_share(share):
    with pytest.raises(fairveil.InputError, match="share"):
        Bands(1, suppression=share).fit(pd.DataFrame({"x": [1]}))


def test_adult_loses_no_more_than_with_arx(real_data):
    if not (folder := real_data / "hierarchies").is_dir():
        pytest.skip("needs ARX's hierarchies for Adult")
    adult = fairveil.dataset("adult")
    table, quasi = adult.table, adult.plan.columns.quasi
    trees = {name: folder / f"adult_hierarchy_{name}.csv" for name in quasi}
    trees["education-num"] = [
        [str(v + 1), *(f"{v // w * w + 1}-{v // w * w + w}" for w in (2, 4, 8))] for v in range(16)
    ]
    released = Bands(10, quasi, hierarchies=trees).fit_transform(table)
    assert min(map(len, oracle.classes(released, quasi))) >= 10
    assert len(released) >= 0.95 * len(table)
    assert ncp(table, released, quasi, trees) <= 0.317
