import pandas as pd
import pytest
from support import people, plan

import fairveil
from fairveil.fairness import Repair
from fairveil.fairness.sanitizers.effects import effects_of
from fairveil.table.groups import as_rules, each_column

BEFORE = pd.DataFrame(
    {
        "sex": ["f", "f", "m", "m"],
        "age": [20, 30, 40, 60],
        "job": ["nurse", "nurse", "pilot", "pilot"],
        "place": ["ward", "ward", "plane", "plane"],
    }
)
COLUMNS = ["age", "job", "place"]


def effects(after, before=BEFORE, columns=COLUMNS):
    return effects_of(before, after, columns, each_column(before, as_rules("sex")))


def test_a_worked_example():
    """The first row's age moves by 10 of a span of 40, and its job by 1."""
    found = effects(BEFORE.assign(age=[30, 30, 40, 60], job=["pilot", "nurse", "pilot", "pilot"]))
    assert found.fidelity == pytest.approx(1 - 1.25 / 12)
    assert (found.cells_changed, found.rows_changed) == pytest.approx((2 / 12, 1 / 4))
    assert found.by_column == {"age": 0.25, "job": 0.25, "place": 0}
    women, men = found.by_group
    assert (women.protected, women.group, women.rows) == ("sex", "f", 2)
    assert (women.cells_changed, women.rows_changed) == pytest.approx((2 / 6, 1 / 2))
    assert women.fidelity == pytest.approx(1 - 1.25 / 6)
    assert (men.cells_changed, men.rows_changed, men.fidelity) == (0, 0, 1)
    assert (found.novel_rows, found.novel_pairs) == (0.25, {"job × place": 0.25})
    assert (found.diversity_before, found.diversity_after, found.notes) == (1, 1, [])


def test_a_pair_that_another_row_had_is_not_novel():
    found = effects(BEFORE.assign(job=BEFORE["job"][::-1].array, place=BEFORE["place"][::-1].array))
    assert (found.rows_changed, found.novel_rows, found.novel_pairs) == (1, 0, {})


@pytest.mark.parametrize(
    ("old", "new", "distances"),
    [
        ([0, 10, None, None], [None, 10, 5, None], [1, 0, 1, 0]),
        ([0, 10, 10, 10], [500, 10, 10, 9], [1, 0, 0, 0.1]),
        ([7, 7, 7, 7], [7, 7, 7, 8], [0, 0, 0, 1]),
        (["a", None, None, "b"], pd.Categorical(["a", None, "b", "b"]), [0, 0, 1, 0]),
        (
            pd.to_datetime(["2020-01-01", "2020-01-05", "2020-01-05", None]),
            pd.to_datetime(["2020-01-02", "2020-01-05", "2020-01-05", None]),
            [0.25, 0, 0, 0],
        ),
    ],
)
def test_distances_lie_from_0_to_1(old, new, distances):
    found = effects(BEFORE.assign(x=new), BEFORE.assign(x=old), ["x"])
    assert found.fidelity == pytest.approx(1 - sum(distances) / 4)
    assert found.cells_changed == sum(each > 0 for each in distances) / 4


def test_no_change_is_noted():
    found = effects(BEFORE)
    assert (found.fidelity, found.cells_changed) == (1, 0)
    assert "changed nothing" in found.notes[0]
    assert found.collapsed is False


def test_a_collapse_is_noted():
    found = effects(BEFORE.assign(age=30, job="nurse", place="ward"))
    assert found.diversity_after == 0.25
    assert found.collapsed is True
    assert "100.0% were distinct before sanitizing, and 25.0% after" in found.notes[0]
    assert "'age', 'job', 'place' to one value" in found.notes[1]


def test_latent_columns_have_no_cells_to_compare():
    found = effects(BEFORE[["sex"]].assign(latent_1=[0.1, 0.1, 0.2, 0.3]))
    assert (found.latent_columns, found.diversity_after) == (["latent_1"], 0.75)
    assert (found.fidelity, found.cells_changed, found.novel_rows) == (None, None, None)
    assert (found.by_column, found.by_group, found.notes) == ({}, [], [])


@pytest.mark.parametrize("collapsed", [True, False])
def test_a_release_reports_a_collapse_that_only_the_method_saw(monkeypatch, collapsed):
    learn = Repair.learn

    def learn_and_say(self, *arguments):
        learn(self, *arguments)
        self.collapsed_ = collapsed

    monkeypatch.setattr(Repair, "learn", learn_and_say)
    report = fairveil.release(people(), plan(fairness={"method": "repair"}), seed=0).report
    assert report["sanitizing"]["collapsed"] is collapsed
