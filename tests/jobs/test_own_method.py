"""A sanitizer that a user wrote, in each job."""

import pandas as pd
import pytest
from sklearn.base import clone
from support import people, plan

import fairveil
from fairveil import InputError
from fairveil.fairness import Sanitizer
from fairveil.pipeline import registry

TABLE = people(300)
PLAN = plan(fairness={"method": "flat", "columns": ["visits"], "level": 3})


@pytest.fixture(autouse=True)
def flat(monkeypatch):
    """Made inside a function, so that it reaches a worker as a notebook's class does: by value."""

    class Flat(Sanitizer):
        def __init__(
            self, protected, target=None, *, strength=1.0, columns=None, random_state=None, level=0
        ):
            super().__init__(
                protected, target, strength=strength, columns=columns, random_state=random_state
            )
            self.level = level

        def learn(self, table, groups, labels, rng):
            pass

        def move(self, table, groups, rng):
            return table.assign(visits=self.level)

    monkeypatch.setattr(registry, "_registered", {})
    fairveil.register("flat", Flat)
    return Flat


def test_a_release_runs_it_with_its_options_and_keeps_k():
    result = fairveil.release(TABLE, PLAN, seed=0)
    assert set(result.data["visits"]) == {3}
    assert result.data.groupby(["age", "sex", "zip"], observed=True).size().min() >= 5
    assert "flat" in result.report.to_html()


def test_workers_know_it():
    options = {"k": [], "fairness": ["flat", "reweigh"], "repeats": 2, "seed": 0}
    here, there = (fairveil.assess(TABLE, PLAN, jobs=jobs, **options).results for jobs in (1, 2))
    assert set(here["fairness"]) == {"none", "flat", "reweigh"}
    pd.testing.assert_frame_equal(here, there)


def test_tune_tries_it():
    assert "flat" in set(fairveil.tune(TABLE, PLAN, fairness="flat", budget=2).trials["fairness"])


def test_it_is_an_estimator(flat):
    assert set(clone(flat("sex", "hired", level=2)).fit_transform(TABLE)["visits"]) == {"2"}


@pytest.mark.parametrize(
    "move", [lambda t: t.head(3), lambda t: t.drop(columns="age"), lambda t: t.to_numpy()]
)
def test_a_wrong_result_is_refused(flat, move, monkeypatch):
    monkeypatch.setattr(flat, "move", lambda self, table, groups, rng: move(table))
    with pytest.raises(InputError, match=r"Flat\.move should return"):
        flat("sex", "hired").fit_transform(TABLE)


def test_what_cannot_be_registered(flat):
    class Bare(Sanitizer):
        def __init__(self, protected):
            super().__init__(protected)

    for name, method, message in [
        ("transport", flat, "fairveil's own"),
        ("none", flat, "fairveil's own"),
        ("My Method", flat, "lower-case"),
        ("mine", flat("sex"), "should be a class"),
        ("mine", Bare, "target, strength, columns, random_state"),
    ]:
        with pytest.raises(InputError, match=message):
            fairveil.register(name, method)
