import re

import pandas as pd
import pytest

from fairveil import InputError, datasets
from fairveil.datasets import subsample

PLAN = {
    "columns": {},
    "target": {"column": "hired", "favorable": ["yes"]},
    "protected": {"sex": {"privileged": ["m"]}},
}
SUPPLY = {
    ("m", "yes"): 90,
    ("m", "no"): 200,
    ("f", "yes"): 12,
    ("f", "no"): 100,
    (None, "yes"): 50,
    ("f", None): 50,
}
TABLE = pd.DataFrame(
    [key for key, n in SUPPLY.items() for _ in range(n)], columns=["sex", "hired"]
).reset_index(names="id")


def draw(plan=PLAN, **settings):
    usual = {"rows": 120, "imbalance": 2, "privileged_rate": 0.5, "unprivileged_rate": 0.25}
    return subsample(TABLE, plan, **usual | settings)


def test_counts_are_exact_and_no_row_repeats():
    drawn = draw(seed=0)
    assert drawn.value_counts(["sex", "hired"], dropna=False).to_dict() == {
        ("m", "yes"): 40, ("m", "no"): 40, ("f", "yes"): 10, ("f", "no"): 30,
    }  # fmt: skip
    assert drawn.id.is_unique
    assert drawn.to_numpy().tolist() == TABLE.loc[drawn.id].to_numpy().tolist()
    assert set(drawn.sex[:20]) == {"m", "f"}


def test_the_seed_decides():
    assert draw(seed=1).equals(draw(seed=1))
    assert set(draw(seed=1).id) != set(draw(seed=2).id)


@pytest.mark.parametrize("imbalance", [0.3, 1, 2, 20])
def test_a_shortage_names_the_largest_size(imbalance):
    with pytest.raises(InputError, match="rows with a favorable outcome are needed") as caught:
        draw(rows=8000, imbalance=imbalance)
    most = int(re.search(r"rows=(\d+)", str(caught.value))[1])
    assert len(draw(rows=most, imbalance=imbalance)) == most
    with pytest.raises(InputError, match=f"rows={most}"):
        draw(rows=most + 1, imbalance=imbalance)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rows": 0}, "rows should"),
        ({"rows": 2.5}, "rows should"),
        ({"imbalance": float("nan")}, "imbalance should"),
        ({"imbalance": 1000}, "one group empty"),
        ({"privileged_rate": 40}, "privileged_rate should"),
        ({"seed": -1}, "seed should"),
        ({"plan": {"columns": {}}}, "needs a plan"),
        ({"plan": PLAN | {"protected": {"sex": {}}}}, "privileged ="),
        ({"plan": PLAN | {"protected": {"sex": {"privileged": ["x"]}}}}, "is privileged"),
        ({"plan": PLAN | {"protected": {"sx": {"privileged": ["m"]}}}}, "no column 'sx'"),
    ],
)
def test_bad_settings_are_explained(settings, message):
    with pytest.raises(InputError, match=message):
        draw(**settings)


@pytest.mark.usefixtures("real_data")
def test_adult_supplies_the_thesis_sample():
    adult = datasets.load("adult-coarse")
    drawn = subsample(adult.table, adult.plan, privileged_rate=0.5, unprivileged_rate=0.4)
    rich = (drawn.income == ">50K").groupby(drawn.sex)
    assert rich.size().to_dict() == {"Female": 4000, "Male": 4000}
    assert rich.sum().to_dict() == {"Female": 1600, "Male": 2000}
