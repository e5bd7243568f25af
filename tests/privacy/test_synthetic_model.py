"""The graphical model against brute force, and what is built into it: relations, bins and rules."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from support import DOMAINS, people, plan

import fairveil
from fairveil.errors import InputError
from fairveil.privacy import Synthetic
from fairveil.privacy.synthetic import rounds, sizing
from fairveil.privacy.synthetic.bins import CategoryBins
from fairveil.privacy.synthetic.drawing import even_levels, rough_levels
from fairveil.privacy.synthetic.model import Model
from fairveil.privacy.synthetic.shapes import Counted, Shape
from fairveil.privacy.synthetic.views import View
from fairveil.table.public_domain import Categories

SIZES = {"a": 2, "b": 3, "c": 4, "d": 2, "e": 3, "f": 2}
# A ring, which needs a chord; a branch; and a column on its own.
VIEWS = [View(tuple(names)) for names in (*SIZES, "ab", "bc", "cd", "ad", "ce")]
ALLOWED = np.array([True, False, True, True, True, False])


@pytest.fixture(scope="module")
def shapes():
    def shape(size):
        counted = Counted(CategoryBins(Categories(tuple(range(size - 1)))), np.ones(size), 0.01)
        return Shape(counted, np.zeros(size, dtype=int), 64, is_target=False)

    return {name: shape(size) for name, size in SIZES.items()}


def marks(levels):
    """For each row, a 1 under its cell of each view."""
    parts = []
    for view in VIEWS:
        sizes = [SIZES[name] for name in view.columns]
        cells = np.ravel_multi_index([levels[name] for name in view.columns], sizes)
        parts.append(np.eye(np.prod(sizes))[cells])
    return np.hstack(parts)


def test_inference_and_drawing_agree_with_the_whole_joint_table(shapes):
    rng = np.random.default_rng(0)
    every = dict(zip(SIZES, np.indices(SIZES.values()).reshape(6, -1), strict=True))
    design = marks(every)
    effects, weights = rng.normal(size=(2, design.shape[1]))
    joint = np.exp(design @ effects) * ALLOWED[every["b"] * 2 + every["d"]]
    joint /= joint.sum()
    model = Model(shapes, VIEWS, {("b", "d"): ALLOWED})
    assert model.shares(effects) == pytest.approx(joint @ design)
    sums = design @ weights
    assert model.slopes(weights) == pytest.approx((joint * (sums - joint @ sums)) @ design)
    for draw, error in ((rough_levels, 0.02), (even_levels, 0.004)):
        levels = draw(model.conditionals(effects), shapes, 10_000, rng)
        assert marks(levels).mean(axis=0) == pytest.approx(joint @ design, abs=error)
        assert ALLOWED[levels["b"] * 2 + levels["d"]].all()


def test_a_skewed_amount_in_a_wide_range_keeps_its_gap():
    rng = np.random.default_rng(0)
    men = rng.random(8000) < 0.5
    real = pd.DataFrame({"man": men, "pay": np.exp(rng.normal(10 + 0.4 * men, 0.8)).round()})
    domains = {"man": [False, True], "pay": {"min": -(10**6), "max": 10**9}}
    made = Synthetic(2, domains=domains, relations=[["man", "pay"]]).fit_transform(real)
    logs = np.log(made["pay"][made["pay"].fillna(0) > 0].astype(float))
    means = logs.groupby(made["man"], observed=True).mean()
    assert means.tolist() == pytest.approx([10, 10.4], abs=0.1)
    assert made["pay"].between(1000, 10**6).mean() > 0.98


def measured(budget):
    return [spend.detail.split(":")[0] for spend in budget if spend.step == "relation"]


def private(relations, **keys):
    privacy = {"method": "synthetic", "epsilon": 5.0, "relations": relations}
    return plan(privacy=privacy, domains=DOMAINS, **keys)


def test_a_release_measures_the_plans_relations_and_keeps_its_rules():
    analyses = {"use": {"outcome": "visits", "on": ["age", "sex"]}}
    rules = {"never": [{"age": {"max": 40}, "diagnosis": "qzx-a"}]}
    made = fairveil.release(people(), private([[" ZIP", "age"]], analyses=analyses, rules=rules))
    found = {frozenset(one.split(" by ")) for one in measured(made.report._record.budget)}
    pairs = ("zip age", "hired sex", "visits age", "visits sex")
    assert found == {frozenset(pair.split()) for pair in pairs}
    assert not ((made.data["age"] <= 40) & (made.data["diagnosis"] == "qzx-a")).any()


@pytest.mark.parametrize(
    ("relations", "said"),
    [
        ([["age", "name"]], "relations names 'name', which is not released"),
        ([["age", "Age"]], "a column twice"),
        (["age", "sex"], "lists of 2 to 4 columns"),
        ([["age"]], "lists of 2 to 4 columns"),
    ],
)
def test_a_wrong_relation_is_refused_before_the_table_is_opened(tmp_path, relations, said):
    with pytest.raises(InputError, match=said):
        fairveil.release(tmp_path / "absent.csv", private(relations))


DAYS = {"min": "2020-01-01", "max": "2020-12-31"}
STAYS = {"in": DAYS, "cut": DAYS, "out": DAYS, "age": {"min": 0, "max": 99}, "wed": ["yes", "no"]}
RULES = {"ordered": [["in", "cut", "out"]], "never": [{"age": {"max": 14}, "wed": "yes"}]}


def stays(n):
    rng = np.random.default_rng(0)
    days = np.cumsum([rng.integers(0, 300, n), *rng.integers(0, 8, (2, n))], axis=0)
    dates = np.datetime64("2020-01-01") + days
    table = pd.DataFrame(dict(zip(("in", "cut", "out"), dates, strict=True)))
    age = rng.integers(0, 40, n)
    wed = np.where((age > 14) & (rng.random(n) < 0.6), "yes", "no")
    return table.assign(age=age, wed=wed, cut=table["cut"].mask(rng.random(n) < 0.3))


def broken(made):
    late = [made[a] > made[b] for a, b in combinations(("in", "cut", "out"), 2)]
    return np.any([*late, ((made["age"] <= 14).fillna(False) & (made["wed"] == "yes"))], axis=0)


def test_rules_hold_and_do_not_bend_the_columns():
    real = stays(10_000)
    made = Synthetic(3, domains=STAYS, rules=RULES).fit_transform(real)
    assert not broken(made).any()
    assert (made["age"] <= 14).mean() == pytest.approx((real["age"] <= 14).mean(), abs=0.015)
    assert (made["wed"] == "yes").mean() == pytest.approx((real["wed"] == "yes").mean(), abs=0.015)
    for name in ("in", "cut", "out"):
        shift = made[name].quantile([0.1, 0.5, 0.9]) - real[name].quantile([0.1, 0.5, 0.9])
        assert shift.abs().max() < pd.Timedelta(days=5)


@pytest.mark.parametrize("rows", [0, 2000])
def test_rules_hold_where_every_real_row_breaks_them(rows):
    real = stays(rows).assign(out=pd.Timestamp("2020-01-01"), age=3, wed="yes")
    rules = RULES | {"never": [*RULES["never"], {"wed": ""}, {"out": ""}]}
    made = Synthetic(10, domains=STAYS, rules=rules, rows=300).fit_transform(real)
    assert made.shape == (300, 5)
    assert not broken(made).any()
    assert made[["wed", "out"]].notna().all(axis=None)


@pytest.mark.parametrize(("cells", "left_out"), [(4000, False), (30, True)])
def test_a_model_too_large_is_made_smaller(monkeypatch, cells, left_out):
    sizes, build = [], Model.conditionals

    def watched(self, effects):
        found = build(self, effects)
        sizes.append(sum(len(table) for _, table in found))
        return found

    monkeypatch.setattr(Model, "conditionals", watched)
    for module in (sizing, rounds):
        monkeypatch.setattr(module, "MODEL_CELLS", cells)
    pairs = [list(pair) for pair in combinations(STAYS, 2)]
    model = Synthetic(3, domains=STAYS, rules=RULES, relations=pairs)
    assert not broken(model.fit_transform(stays(2000))).any()
    assert max(sizes) <= cells
    assert (len(measured(model.budget_)) < len(pairs)) == left_out
    assert any("no room" in note for note in model.notes_) == left_out
    assert model.spent_[0] == pytest.approx(3, abs=0.01)
