import json
import re
import tomllib

import pytest
from support import plan

from fairveil import Plan
from fairveil.errors import InputError
from fairveil.plan.file import MAX_PLAN_BYTES


def test_a_plan_survives_its_own_toml():
    keys = plan(limits={"accuracy": [0.5, float("inf")]}, model={"threshold": 0.4})
    assert tomllib.loads(Plan.from_dict(keys).to_toml()) == {"format": 1} | keys


def test_defaults_and_forgiving_spellings():
    found = Plan.from_dict({"columns": {"keep": "age"}, "fairness": {"method": " Reweigh"}})
    assert (found.released, found.privacy) == (["age"], None)
    assert (found.fairness.method, found.fairness.strength) == ("reweigh", 1)
    assert (found.model.estimator, found.model.threshold) == ("logistic", "balanced")


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"privasy": {}}, "Did you mean 'privacy'"),
        ({"columns": {"qausi": []}}, "Did you mean 'quasi'"),
        ({"protected": {"sex": {"priviliged": ["M"]}}}, "Did you mean 'privileged'"),
        ({"protected": {"sex": "M"}}, "[protected] sex"),
        ({"protected": {"age": {"privileged": [1], "at_least": 1}}}, "not both"),
        ({"protected": {"hired": {}}}, "both the target"),
        ({"columns": None}, "[columns] is required"),
        ({"columns": {"keep": ["name"]}}, "one role"),
        ({"columns": {"quasi": ["hired"]}}, "released as it is"),
        ({"target": {"at_least": 1}}, "either"),
        ({"target": {"favorable": []}}, "favorable"),
        *(({"privacy": {"k": k}}, "[privacy] k") for k in (0, 2.5, "10", True)),
        *(({"privacy": {"t": t}}, "[privacy] t") for t in (-0.1, 2, float("nan"))),
        ({"privacy": {"c": 2}}, "needs l"),
        ({"fairness": {"strength": 1.5}}, "strength"),
        ({"model": {"estimator": "svm"}}, "logistic"),
        ({"model": {"threshold": 2}}, "threshold"),
        *(({"limits": {"ncp": b}}, "ncp") for b in ([1, 0], [1], 0.5, [0, float("nan")])),
        ({"safe_harbor": {"zips": []}}, "Did you mean 'zip'"),
        ({"attacks": {"run": ["linking"]}}, "[attacks] run"),
        *(({"domains": {"age": d}}, "[domains] age: should be bounds") for d in (5, [], [[1]])),
        ({"domains": {"age": {"min": 1}}}, "[domains] age.max is required"),
        ({"domains": {"age": {"min": 1, "maxx": 2}}}, "Did you mean 'max'"),
        ({"domains": {"age": {"min": 2, "max": 2}}}, "less than max"),
        ({"domains": {"age": {"min": 2, "max": "2020-01-01"}}}, "two numbers or two dates"),
        *(
            ({"domains": {"age": {"min": 0, "max": end}}}, "age.max: should be a finite number")
            for end in (float("inf"), float("nan"), True, "90")
        ),
    ],
)
def test_a_mistake_is_named(change, named):
    with pytest.raises(InputError, match=re.escape(named)):
        Plan.from_dict(plan(**change))


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (b"[columns", "not valid TOML"),
        (b"# \xe9", "UTF-8"),
        (b"format = 2\n[columns]", "format"),
        (b"[columns]\n[privacy]\nk = 5", "method is required"),
        (b"#" * (MAX_PLAN_BYTES + 1), "limit"),
    ],
    ids=["syntax", "encoding", "format", "method", "size"],
)
def test_a_bad_file_is_named(tmp_path, text, named):
    (tmp_path / "plan.toml").write_bytes(text)
    with pytest.raises(InputError, match=named):
        Plan.load(tmp_path / "plan.toml")


def test_hierarchies_lie_beside_the_plan(tmp_path):
    path = tmp_path / "plan.toml"
    path.write_text('[columns]\nhierarchies = { zip = "zip.csv" }', encoding="utf-8-sig")
    assert Plan.load(path).columns.hierarchies == {"zip": str(tmp_path.resolve() / "zip.csv")}


def test_a_new_method_starts_afresh():
    full = Plan.from_dict(plan(privacy={"l": 2}))
    assert full.changed(privacy={"k": 9}).privacy.options == {"k": 9, "l": 2}
    assert full.changed(privacy={"method": "none"}).privacy.options == {}
    assert full.changed(fairness=None).fairness is None


def test_attacks_can_be_forbidden():
    assert Plan.from_dict(plan(attacks={"run": []})).attacks.run == []


def test_domains_survive_toml_and_json():
    keys = tomllib.loads(
        "[columns]\n[domains]\nage = { min = 17, max = 90.5 }\nsex = ['F', 'M']\n"
        "seen = { min = 2020-01-01, max = 2021-06-30T12:00:00 }"
    )
    found = Plan.from_dict(keys)
    assert (found.domains["age"].max, found.domains["seen"].min) == (90.5, "2020-01-01")
    assert Plan.from_dict(tomllib.loads(found.to_toml())) == found
    assert Plan.from_dict(json.loads(json.dumps(found.to_dict()))) == found
    assert set(found.changed(domains={"method": ["a"]}).domains) == {"age", "sex", "seen", "method"}


def test_null_is_an_open_bound():
    found = Plan.from_dict(plan(limits={"accuracy": [0.5, None], "ncp": [None, 0.2]}))
    assert found.limits == {"accuracy": [0.5, float("inf")], "ncp": [-float("inf"), 0.2]}
    assert tomllib.loads(found.to_toml())["limits"] == found.limits


def test_a_later_format_is_named_before_its_new_keys():
    with pytest.raises(InputError, match="format = 2 needs a newer fairveil"):
        Plan.from_dict({"new": {}, "format": 2})


def test_calling_the_class_is_checked_as_from_dict_is():
    assert Plan(**plan()) == Plan.from_dict(plan())
    with pytest.raises(InputError, match="Did you mean 'quasi'"):
        Plan(columns={"qausi": []})
    for keys in (["columns"], None, {1: {}}, {"self": {}}):
        with pytest.raises(InputError, match="plan"):
            Plan.from_dict(keys)
