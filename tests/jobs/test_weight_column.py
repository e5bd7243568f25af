"""A table with a body weight is reweighed, and no job takes one for the other."""

import json
import tomllib

import numpy as np
import pytest
from support import Desk, people, plan

import fairveil
from fairveil import InputError
from fairveil.fairness import Reweighing, Weigher
from fairveil.pipeline.registry import registered

TABLE = people(200).rename(columns={"visits": "weight"})
NAME = "training_weight"


def named(name=NAME, method="reweigh", **options):
    fairness = {"method": method, "weight_column": name} | options
    return plan(columns={"keep": ["weight"]}, fairness=fairness)


def weight_checks(report):
    return [check["passed"] for check in report["checks"] if check["code"] == "weights"]


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("weights")).put(TABLE, named())
    desk.release("--seed", 0)
    return desk


def test_both_are_released_and_described(desk):
    data = desk.data
    assert data["weight"].equals(desk.truth["weight"])
    for _, group in data.groupby("sex"):
        rate = np.average(group.hired == "yes", weights=group[NAME].astype(float))
        assert rate == pytest.approx((TABLE.hired == "yes").mean())
    package = json.loads((desk.public / "datapackage.json").read_text())
    roles = {f["name"]: f["fairveil"]["role"] for f in package["resources"][0]["schema"]["fields"]}
    assert (roles["weight"], roles[NAME]) == ("keep", "weight")


def test_the_name_changes_no_figure():
    plain = fairveil.release(people(200), plan(), seed=0)
    other = fairveil.release(people(200), plan(fairness={"weight_column": "=w"}), seed=0)
    assert other.data.rename(columns={"=w": "weight"}).equals(plain.data)
    assert other.report["metrics"] == plain.report["metrics"]


def test_verify_finds_weights_that_tell_on_a_row(desk):
    assert weight_checks(desk.verify().json) == [True]
    telling = desk.data.assign(**{NAME: np.arange(1, 201)})
    assert weight_checks(fairveil.verify(telling, named())) == [False]
    # The package names them for a plan that does not.
    unnamed = plan(columns={"keep": ["weight"]}, fairness=None)
    assert weight_checks(fairveil.verify(desk.file, unnamed)) == [True]


def test_attack_reads_them_as_weights(desk):
    keys = named() | {"sharing": {"access": "public"}}
    for file, key in ((desk.file, None), (desk.data, desk.key)):
        report = fairveil.attack(file, keys, original=desk.table, key=key, seed=0)
        assert weight_checks(report) == [True]


def test_a_withheld_column_of_nearly_the_same_name_is_not_the_weights(tmp_path):
    table = TABLE.rename(columns={"weight": "Weight"})
    desk = Desk(tmp_path).put(table, plan(columns={"keep": []}))
    desk.release()
    assert weight_checks(desk.verify().json) == [True]


def test_tune_keeps_the_name_for_another_method_that_weighs():
    keys = named(method="mitiband")
    trials = fairveil.tune(TABLE, keys, budget=2, fairness=["reweigh"], seed=0).report["trials"]
    assert trials[-1]["fairness"]["weight_column"] == NAME


def test_a_weigher_whose_init_knows_nothing_of_it():
    class Even(Weigher):
        def __init__(self, protected, target=None, *, strength=1.0, labels=None):
            super().__init__(protected, target, strength=strength, labels=labels)

        def weigh(self, counts):
            return counts.to_numpy().mean() / counts

    with registered("even", Even):
        data = fairveil.release(TABLE, named(method="even"), seed=0).data
    assert data.groupby(["sex", "hired"])[NAME].sum().tolist() == pytest.approx([50] * 4)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        (plan(columns={"keep": ["weight"]}), "weight_column = "),
        (named("AGE"), "has a column 'age'"),
        (named("hired"), "has a column 'hired'"),
        (named("class") | {"privacy": {"method": "anatomy", "l": 2}}, "has a column 'class'"),
        (named("name") | {"columns": {"keep": ["sex"], "person": "name"}}, "has a column 'name'"),
        (named("name") | {"columns": {"keep": ["sex"], "household": "name"}}, "a column 'name'"),
        (named(""), "should be a name"),
        (named("a\nb"), "should be a name"),
        (named(method="resample"), "not an option of 'resample'"),
    ],
)
def test_a_name_that_cannot_be_is_refused(keys, said):
    with pytest.raises(InputError, match=said):
        fairveil.release(TABLE, keys, seed=0)


def test_the_estimator_takes_it():
    method = Reweighing("sex", "hired", weight_column="self")
    assert list(method.fit_transform(TABLE)) == [*TABLE, "self"]
    assert list(method.get_feature_names_out()) == [*TABLE, "self"]


def test_the_starter_plan_names_them():
    starter = fairveil.inspect(TABLE.assign(weight=np.arange(200) % 40 + 55))["starter_plan"]
    lines = starter.split("# [fairness]\n")[1].split("#\n")[0].splitlines()
    assert tomllib.loads(lines[-1].lstrip("# ")) == {"weight_column": NAME}
