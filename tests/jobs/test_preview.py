"""A preview counts the risk as pandas does, and lists the mistakes that `release` would."""

from unittest import mock

import clinic
import pytest
from support import DOMAINS, MARK, QUASI, people, plan, privacy_plan

import fairveil
from fairveil.errors import InputError, mistakes_in
from fairveil.jobs.preview import preview
from fairveil.plan import examine
from fairveil.table import reading
from fairveil.table.reading import Remembering

PRIVATE = privacy_plan(privacy={"method": "synthetic", "epsilon": 1.0}, domains=DOMAINS)


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people().to_csv("people.csv", index=False)
    people().assign(ward="a")[["name", "ward"]].to_csv("stays.csv", index=False)
    (tmp_path / "short.csv").write_text("02139;021;*\n02140;021;*\n")


def previewed(keys, table="people.csv", read=None):
    return preview(table, examine(keys), read or Remembering())


def check_counted(risk, table, quasi=QUASI, person="name", threshold=1 / 11):
    sizes = table.groupby(quasi)[person].transform("nunique")
    assert risk.classes == len(table[quasi].drop_duplicates())
    assert risk.unique_share == pytest.approx((sizes == 1).mean())
    assert risk.prosecutor_max == pytest.approx(1 / sizes.min())
    assert risk.prosecutor_mean == pytest.approx((1 / sizes).mean())
    assert risk.share_above_threshold == pytest.approx((1 / sizes > threshold).mean())


@pytest.mark.parametrize("keys", [plan(), PRIVATE], ids=["classes", "epsilon"])
def test_the_risk_is_a_plain_count(keys):
    found = previewed(keys)
    assert (found.mistakes, found.untreated) == ([], None)
    check_counted(found.risk, people())


def test_the_risk_is_held_to_the_plans_threshold():
    check_counted(previewed(plan(risk={"threshold": 0.5})).risk, people(), threshold=0.5)


def test_the_risk_counts_people_and_takes_a_gap_for_a_value():
    table = people().assign(name=lambda t: t["name"].str[:-1], zip=["", "02139", "10001"] * 40)
    found = previewed(plan(columns={"quasi": ["sex", "zip"], "person": "name"}), table)
    check_counted(found.risk, table, ["sex", "zip"])


@pytest.mark.parametrize("k", [5, "five"])
def test_the_risk_is_told_with_and_without_treatments_whatever_slip_is_elsewhere(k):
    found = previewed(plan(treatments={"age": {"top": 30}}, privacy={"k": k}))
    assert bool(found.mistakes) == (k == "five")
    check_counted(found.untreated, table := people())
    check_counted(found.risk, table.assign(age=table["age"].astype(int).clip(upper=30)))


def related(**keys):
    stays = {"source": "stays.csv", "person": "name", "keep": ["ward"]} | keys
    return plan(columns={"person": "name"}, tables={"stays": stays})


MISTAKEN = {
    "nothing": {"columns": {}},
    "a key": plan(privacy={"kk": 3}),
    "a method": plan(privacy={"method": "mondrain", "k": 3}),
    "a column": plan(columns={"keep": ["visit"]}),
    "a value": plan(target={"favorable": ["yep"]}),
    "a limit": plan(limits={"disparate": [0, 1]}),
    "several": plan(columns={"keep": ["visit"]}, privacy={"k": 0}, target={"favorable": ["yep"]}),
    "no method": plan(privacy=None),
    "a treatment": plan(treatments={"sex": {"top": 3}}),
    "a short hierarchy": plan(columns={"hierarchies": {"zip": "short.csv"}}),
    "an absent hierarchy": plan(columns={"hierarchies": {"zip": "absent.csv"}}),
    "no domain": PRIVATE | {"domains": {}},
    "a related column": related(keep=["wart"]),
    "a related file": related(source="absent.csv"),
}


@pytest.mark.parametrize("case", MISTAKEN)
def test_the_mistakes_are_those_of_release(case):
    with pytest.raises(InputError) as refusal:
        fairveil.release("people.csv", MISTAKEN[case], seed=0)
    found = previewed(MISTAKEN[case])
    assert found.mistakes == mistakes_in(refusal.value)
    assert MARK not in "".join(found.mistakes)
    assert (found.risk is None) == (case in ("nothing", "a column", "several", "a treatment"))


def test_a_doubt_is_a_mistake_only_in_a_column_that_is_used():
    people().assign(pay="1,250").to_csv("t.csv", index=False)
    assert previewed(plan(), "t.csv").mistakes == []
    found = previewed(plan(columns={"keep": ["pay"]}), "t.csv")
    assert found.mistakes == [found.loaded.doubts["pay"]]


def test_a_table_that_cannot_be_read_is_an_error():
    with pytest.raises(InputError, match="Cannot read"):
        previewed(plan(), "absent.csv")


def test_no_rows_have_no_risk():
    people()[:0].to_csv("t.csv", index=False)
    assert [previewed(keys, "t.csv").risk for keys in (plan(), PRIVATE)] == [None, None]


def test_each_file_is_read_once_and_is_left_as_it_was_read():
    clinic.visits(table := clinic.patients()).to_csv("visits.csv", index=False)
    table.to_csv("t.csv", index=False)
    read, keys = Remembering(), clinic.plan(tables={"visits": clinic.related("visits.csv")})
    with mock.patch.object(reading, "read_file", wraps=reading.read_file) as read_file:
        for top in (30, 60):
            found = previewed(keys | {"treatments": {"age": {"top": top}}}, "t.csv", read)
    assert (found.mistakes, read_file.call_count) == ([], 2)
    assert found.loaded.frame["age"].tolist() == table["age"].tolist()
