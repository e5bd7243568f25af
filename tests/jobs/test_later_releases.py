"""The secret, and releases that follow others, judged by someone who holds them all."""

import contextlib
import json
import shutil
import sqlite3
import stat
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import tomli_w
from clinic import parts, patients, plan, related, sharing, visits
from hypothesis import given, settings
from hypothesis import strategies as st
from support import MARK, contents, read_text_table, run

import fairveil
from fairveil import GuaranteeError, InputError
from fairveil.pipeline import guiding
from fairveil.privacy.promise import Guide

FIRST = patients(200)
SECOND = pd.concat([FIRST, patients(100, first=200)], ignore_index=True)
FORMAT_1 = Path(__file__).parents[1] / "promised" / "format-1"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Charts take most of a small release's time.
    monkeypatch.setattr("fairveil.report.charts.bars", lambda *_, **__: "")


def release(table, out=None, keys=None, secret="key", **options):
    return fairveil.release(table, keys or plan(), out=out, secret=secret, **options)


def publics(*names):
    return [Path(name) / "public" for name in names]


def a_year_on(table, year, seed):
    """Some leave, some join, all age, and some get another diagnosis."""
    random = np.random.default_rng([seed, year])
    table = table[random.random(len(table)) > 0.02].assign(age=lambda t: t["age"] + 1)
    table.loc[random.random(len(table)) < 0.05, "diagnosis"] = f"{MARK}-a"
    joined = patients(int(random.choice([2, 60])), seed, first=1000 * year)
    return pd.concat([table, joined]).sample(frac=1, random_state=seed)


def distance(values, whole):
    ours, all_ = Counter(values), Counter(whole)
    return sum(abs(ours[one] / len(values) - n / len(whole)) for one, n in all_.items()) / 2


@pytest.mark.parametrize(
    "privacy",
    [{}, {"l": 2, "refine": True}, {"t": 0.35}, {"method": "microaggregation", "l": 2, "c": 4.0}],
)
@settings(max_examples=3)
@given(seed=st.integers(0, 999))
def test_no_releases_together_narrow_anyone(tmp_path_factory, privacy, seed):
    home, keys, table = tmp_path_factory.mktemp("years"), plan(privacy=privacy), patients(200, seed)
    for year in range(3):
        previous = home / str(year - 1) if year else ()
        result = release(table, home / str(year), keys, home / "key", previous=previous)
        if year:
            crossing = result.report["series"]["crossing"]
            assert crossing["held_back"] == len(table) - len(result.data) < len(table) / 2
        table = a_year_on(table, year + 1, seed)
    found = parts(publics(home / "0", home / "1", home / "2"))
    assert min(map(len, found)) >= 4
    for year in range(3):
        shown = [[rows[year]["diagnosis"] for rows in part] for part in found if year in part[0]]
        whole = [value for values in shown for value in values]
        assert min(len(set(values)) for values in shown) >= privacy.get("l", 1)
        assert max(distance(values, whole) for values in shown) <= privacy.get("t", 1) + 1e-9


def test_fresh_releases_do_narrow_people_and_force_says_so():
    Path("plan.toml").write_text(tomli_w.dumps(plan()))

    def told(table):
        table.to_csv("people.csv", index=False)
        done = run("release", "people.csv", "--plan", "plan.toml", "--out", "out", "--force")
        assert done.code == 0
        return "other rows was replaced" in " ".join(done.out.split())

    assert not told(FIRST)
    assert not told(FIRST)
    shutil.copytree("out", "old")
    assert told(SECOND)
    assert min(map(len, parts(publics("old", "out")))) == 1


def test_a_table_that_only_grows_holds_nobody_back():
    release(FIRST, "one")
    report = release(SECOND, "two", previous="one").report
    assert report["series"]["crossing"] == {
        "smallest": min(map(len, parts(publics("one", "two")))),
        "joined": 100,
        "stayed": 200,
        "left": 0,
        "held_back": 0,
        "narrowed_before": 0,
    }
    assert "Earlier releases" in report.to_html()
    assert "Across releases" in Path("two/public/README.md").read_text(encoding="utf-8")


def test_too_few_newcomers_wait_for_others():
    release(FIRST, "one")
    second = release(SECOND[:203], "two", previous="one")
    assert len(second.data) == 200
    assert "3 people held back" in str(second.report)
    assert len(release(SECOND[:204], previous="two").data) == 204


def test_one_who_leaves_a_large_class_takes_only_enough_others():
    keys = plan(columns={"quasi": ["sex"]})
    release(FIRST, "one", keys)
    assert len(release(FIRST[1:], "two", keys, previous="one").data) == 196
    # If the three came back, the one who left would stand out again.
    assert len(release(FIRST[1:], None, keys, previous="two").data) == 196
    assert len(release(FIRST, None, keys, previous="two").data) == 200


def test_a_fault_in_holding_back_publishes_nothing():
    release(FIRST, "one")

    def nobody(codes, *_):
        return Guide(*np.zeros((2, len(codes)), dtype=np.intp))

    with (
        mock.patch.object(guiding, "hold_back", nobody),
        pytest.raises(GuaranteeError, match="across"),
    ):
        release(SECOND, "two", previous="one")
    assert not Path("two/public").exists()


def test_events_are_covered_across_releases():
    keys = plan(columns={"quasi": ["sex"]}, tables={"visits": related("v.csv")}, sharing=sharing(1))
    old = visits(FIRST)
    old.to_csv("v.csv", index=False)
    release(FIRST, "one", keys)
    pd.concat([old, visits(SECOND, seed=1, mean=0.5)]).to_csv("v.csv", index=False)
    result = release(SECOND[1:], "two", keys, previous="one")
    assert min(map(len, parts(publics("one", "two"), with_events=True))) >= 4
    assert len(result.data) > 290
    assert len(result.tables["visits"]) > len(old)
    with pytest.raises(InputError, match="needs events_known"):
        release(SECOND, None, keys | {"sharing": sharing(None)}, previous="one")


def with_visits(**own):
    tables = {"visits": related("v.csv", **own)}
    return plan(columns={"quasi": ["sex"]}, tables=tables, sharing=sharing(1))


def codes(report):
    return [one["code"] for one in report["cautions"] if not one["accepted"]]


def test_an_events_rows_cannot_be_crossed_either():
    old = visits(FIRST)
    old.to_csv("v.csv", index=False)
    release(FIRST, "one", with_visits())
    new = visits(FIRST, seed=1, mean=1).assign(cost=lambda t: t["cost"] + 10_000)
    pd.concat([new, old[1:]]).to_csv("v.csv", index=False)
    accepting = with_visits()
    accepting["sharing"]["accept"]["unmatched"] = "other events"
    release(FIRST, "two", accepting, previous="one")
    one, two = (read_text_table(f"{name}/public/visits.csv") for name in ("one", "two"))
    both = one.merge(two, on=["patient", "cost"], how="outer").fillna("absent")
    cells = both.drop(columns=["patient", "cost"]).agg(tuple, axis=1)
    assert cells.groupby(both["patient"]).agg(sorted).astype(str).value_counts().min() >= 4
    assert len(two) > len(one)


def test_events_that_may_have_changed_are_a_caution_unless_an_id_tells():
    old = visits(FIRST).assign(number=lambda t: t.index)
    for name, own in (("plain", {}), ("keyed", {"identifiers": ["number"]})):
        old.to_csv("v.csv", index=False)
        release(FIRST, name, with_visits(**own))
    old.assign(cost=old["cost"] + 0.001).to_csv("v.csv", index=False)
    assert not codes(release(FIRST, None, with_visits(), previous="keyed").report)
    with pytest.raises(GuaranteeError, match="unmatched"):
        release(FIRST, None, with_visits(), previous="plain")
    renamed = with_visits() | {"tables": {"stays": related("v.csv")}}
    with pytest.raises(GuaranteeError, match="unmatched"):
        release(FIRST, None, renamed, previous="keyed")


def test_events_that_were_not_kept_for_a_series_cannot_be_followed():
    visits(FIRST).to_csv("v.csv", index=False)
    release(FIRST, "loose", with_visits(), secret=None)
    with pytest.raises(InputError, match="No release can follow"):
        release(FIRST, None, with_visits(), previous="loose", previous_source=FIRST)
    release(FIRST, "exact", with_visits() | {"sharing": None})
    with pytest.raises(InputError, match="cannot hide the events"):
        release(FIRST, None, with_visits(), previous="exact")
    release(FIRST, "hidden", with_visits())
    with pytest.raises(InputError, match="'seen' would be a quasi-identifier in one"):
        release(FIRST, None, with_visits(quasi=["ward"], keep=["seen"]), previous="hidden")


def test_the_ids_of_a_previous_source_are_checked_or_doubted():
    turned = FIRST.assign(id=np.roll(FIRST["id"], 1))
    release(FIRST, "coded", plan(columns={"person_codes": True}), secret=None)
    with pytest.raises(InputError, match="Its IDs are not those"):
        release(SECOND, previous="coded", previous_source=turned)
    assert "unmatched" not in codes(release(SECOND, previous="coded", previous_source=FIRST).report)
    release(FIRST, "plain", secret=None)
    assert "unmatched" in codes(release(SECOND, previous="plain", previous_source=turned).report)


def test_the_old_rows_may_be_in_another_table_of_the_database():
    with contextlib.closing(sqlite3.connect("clinic.db")) as database:
        FIRST.to_sql("people", database, index=False)
        keys = plan(input={"table_name": "people"})
        release("clinic.db", "one", keys, secret=None)
        FIRST.to_sql("old", database, index=False)
        SECOND.to_sql("people", database, index=False, if_exists="replace")
    old = "sqlite:///clinic.db?table_name=old"
    assert len(release("clinic.db", None, keys, previous="one", previous_source=old).data) == 300


def test_a_treatment_that_is_dropped_or_changed_is_a_caution():
    def noisy(noise):
        return plan(treatments={"serial": {"noise": noise}})

    release(FIRST, "one", noisy(5.0))
    for keys, doubted in ((noisy(5.0), False), (noisy(6.0), True), (plan(), True)):
        assert ("redrawn" in codes(release(SECOND, None, keys, previous="one").report)) == doubted


def test_force_tells_of_a_release_that_drops_out_of_the_series():
    release(FIRST, "one")
    release(SECOND, "two", previous="one")
    notes = release(SECOND[:290], "two", previous="one", force=True).report["notes"]
    assert any("other rows was replaced" in note for note in notes)


def test_many_held_back_is_a_caution_that_refuses_nothing():
    keys = plan(sharing=sharing(None))
    release(FIRST, "one", keys)
    assert codes(release(FIRST[30:], None, keys, previous="one").report) == ["held_back"]


def test_relabeling_keeps_l_in_every_part():
    keys = plan(5, privacy=L, fairness={"method": "relabel"}) | TARGET
    keys["protected"] = {"sex": {"privileged": ["M"]}}
    table = patients(900)
    favored = np.random.default_rng(0).random(900) < np.where(table["sex"] == "F", 0.3, 0.6)
    table["diagnosis"] = np.where(favored, f"{MARK}-a", "other")
    release(table[:600], "one", keys)
    release(table.assign(age=table["age"] + 1), "two", keys, previous="one")
    found = parts(publics("one", "two"))
    assert min(len({rows[1]["diagnosis"] for rows in part}) for part in found) == 2


def test_a_model_is_judged_on_a_later_release():
    keys = plan(fairness={"method": "reweigh"}) | {"protected": {"sex": {}}, "attacks": {}}
    keys["target"] = {"column": "old", "favorable": [True]}
    first, second = (table.assign(old=table["age"] > 45) for table in (FIRST, SECOND))
    release(first, "one", keys)
    report = release(second, None, keys, previous="one").report
    assert report["metrics"]["accuracy"]["value"] > 0.85


def test_releases_with_no_secret_need_their_sources():
    keys = plan(columns={"person": None, "identifiers": ["id"]})
    release(FIRST, "one", keys, secret=None)
    with pytest.raises(InputError, match="as --previous-source"):
        release(SECOND, secret=None, previous="one")
    with pytest.raises(InputError, match="not those that were released"):
        release(SECOND, secret=None, previous="one", previous_source=FIRST[::-1])
    release(SECOND, "two", secret=None, previous="one", previous_source=FIRST)
    third = a_year_on(SECOND, 1, 0)
    with pytest.raises(InputError, match="Give that one as --previous too"):
        release(third, previous="two", previous_source=SECOND)
    release(third, "three", previous=["two", "one"], previous_source=[SECOND, FIRST])
    release(a_year_on(third, 2, 0), "four", previous="three")
    assert min(map(len, parts(publics("one", "two", "three", "four")))) >= 4


def test_earlier_releases_that_narrow_people_are_told_of_and_not_made_worse():
    release(FIRST, "one")
    release(SECOND, "two")
    before = parts(publics("one", "two"))
    crossing = release(SECOND, "three", previous=["one", "two"]).report["series"]["crossing"]
    narrowed = sum(len(part) for part in before if len(part) < 4)
    assert crossing["narrowed_before"] == crossing["held_back"] == narrowed > 0
    assert all(len(part) >= 4 for part in parts(publics("one", "two", "three")) if 2 in part[0])


def test_a_format_1_folder_can_be_followed():
    source = FORMAT_1 / "people.csv"
    old = pd.read_csv(source, dtype=str)
    table = pd.concat([old, old[:30].assign(name=lambda t: t["name"] + "x")], ignore_index=True)
    table.to_csv("people.csv", index=False)
    keys = fairveil.Plan.load(FORMAT_1 / "private/plan.toml").changed(
        columns={"person": "name"}, limits=None
    )
    Path("plan.toml").write_text(keys.to_toml())
    earlier = ["--previous", FORMAT_1, "--previous-source", source]
    assert run("release", "people.csv", "--plan", "plan.toml", "--out", "out", *earlier).code == 0
    classes = [
        pd.read_csv(home / "public/data.csv", dtype=str)[keys.columns.quasi].set_axis(
            pd.read_csv(home / "private/key.csv")["source_row"]
        )
        for home in (FORMAT_1, Path("out"))
    ]
    together = pd.concat(classes, axis=1, ignore_index=True)
    assert len(classes[1]) > len(old)
    assert together.value_counts(dropna=False).min() >= keys.privacy.k


def private(epsilon):
    return {
        "columns": {"keep": ["sex"]},
        "privacy": {"method": "synthetic", "epsilon": epsilon, "delta": 1e-7},
        "domains": {"sex": ["F", "M"]},
        "attacks": {"run": []},
    }


def test_the_budget_adds_up_and_counts_each_release_once():
    release(FIRST, "one", private(1.0), None)
    release(SECOND, "two", private(2.5), None, previous="one")
    report = release(SECOND, "three", private(7.0), None, previous=["two", "one"]).report
    assert (report["series"]["epsilon"], report["series"]["delta"]) == pytest.approx((10.5, 3e-7))
    assert "weak_epsilon" in [one["code"] for one in report["cautions"]]
    assert "ε = 10.5" in Path("three/public/README.md").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="No guarantee spans"):
        release(SECOND, previous="one")


TARGET = {"target": {"column": "diagnosis", "favorable": [f"{MARK}-a"]}, "protected": {"sex": {}}}
L = {"l": 2}


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    home = tmp_path_factory.mktemp("earlier")
    release(FIRST, home / "one", plan(privacy=L), home / "key")
    return {"keys": plan(privacy=L), "secret": home / "key", "previous": home / "one"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"keys": plan(3, privacy=L)}, "needs k = 4"),
        ({"keys": plan()}, "needs l = 2"),
        ({"keys": plan(privacy=L | {"method": "bands"})}, "keep the earlier classes apart"),
        (
            {"keys": plan() | {"privacy": {"method": "trees", "k": 4}}},
            "keep the earlier classes apart",
        ),
        ({"keys": plan(privacy=L, fairness={"method": "resample"}) | TARGET}, "no --previous"),
        ({"keys": plan(privacy=L, fairness={"method": "repair"}) | TARGET}, "no --previous"),
        ({"keys": plan(privacy=L, columns={"person": None})}, "needs \\[columns\\] person"),
        ({"keys": plan(privacy=L, columns={"quasi": ["sex"], "keep": ["age"]})}, "exact in the"),
        (
            {"keys": plan(privacy=L, columns={"sensitive": ["serial"], "keep": ["diagnosis"]})},
            "Keep it under sensitive",
        ),
        ({"secret": None}, "was made with a secret"),
        ({"secret": "another"}, "another secret"),
        ({"previous": "."}, "missing or damaged"),
        ({"previous_source": FIRST}, "only for a --previous"),
        ({"scheduler": "local"}, "cannot run on a cluster"),
        ({"table": pd.concat([SECOND, FIRST[:1]])}, "one row a person"),
        ({"table": SECOND.replace(f"{MARK}7", f"{MARK.upper()}7")}, "only in case or leading"),
        ({"table": SECOND.assign(id="x" + SECOND["id"])}, "restore the old ones"),
    ],
)
def test_what_would_undo_an_earlier_release_is_refused(tmp_path, earlier, changes, message):
    with pytest.raises(InputError, match=message) as error:
        release(**{"table": SECOND, "out": "two"} | earlier | changes)
    assert MARK not in str(error.value).lower()
    assert not list(tmp_path.iterdir())


def test_an_earlier_release_is_neither_replaced_nor_trusted_once_changed(earlier):
    shutil.copytree(earlier["previous"], "one")
    given = earlier | {"previous": "one"}
    with pytest.raises(InputError, match="would destroy"):
        release(SECOND, "one", force=True, **given)
    shutil.rmtree("one/public")
    assert release(SECOND, **given).report["passed"]
    people = pd.read_parquet("one/private/people.parquet")
    people.assign(**{"class": 0}).to_parquet("one/private/people.parquet")
    with pytest.raises(InputError, match="missing or was changed"):
        release(SECOND, **given)


def test_what_the_secret_draws_is_the_same_in_every_release(tmp_path):
    rules = {"born": {"shift_days": 99}, "card": {"pseudonym": True}, "pay": {"noise": 50.0}}
    keys = plan(
        columns={
            "person_codes": True,
            "keep": ["serial", "born", "card", "pay", "home"],
            "household": "home",
        },
        treatments=rules | {"diagnosis": {"pram": 0.3}},
    )
    table = SECOND.assign(
        born="1980-05-06", card=SECOND["id"] + "c", pay=1000, home=SECOND.index // 2
    )
    names = ["id", "born", "card", "pay", "diagnosis", "home"]

    def drawn(rows, **options):
        return (
            release(rows, keys=keys, **options)
            .data.set_index("serial")[names]
            .astype(str)
            .sort_index()
        )

    first, second = drawn(table[:200], out="one"), drawn(table[::-1], out="two")
    assert first.equals(second.iloc[:200])
    assert second["id"].is_unique
    assert 40 < second["pay"].astype(float).std() < 60
    assert 0.2 < (second["diagnosis"].to_numpy() != table["diagnosis"]).mean() < 0.4
    assert not set(drawn(table, secret="other")["id"]) & set(second["id"])
    secret = Path("key").read_bytes().strip()
    assert stat.S_IMODE(Path("key").stat().st_mode) == 0o600
    assert not any(secret in text for text in contents(tmp_path / "one").values())
    [fingerprint] = {
        json.loads(Path(f"{n}/private/report.json").read_bytes())["secret"] for n in ("one", "two")
    }
    assert not any(
        fingerprint.encode() in text for text in contents(tmp_path / "one/public").values()
    )


def test_a_secret_survives_an_editor_and_is_closed_to_others():
    fingerprint = release(FIRST).report["secret"]
    Path("copy").write_bytes(b"\xef\xbb\xbf" + Path("key").read_bytes().strip() + b"\r\n")
    Path("copy").chmod(0o644)
    report = release(FIRST, secret="copy").report
    assert report["secret"] == fingerprint
    assert stat.S_IMODE(Path("copy").stat().st_mode) == 0o600
    assert any("Other users" in note for note in report["notes"])


@pytest.mark.parametrize("content", ["", "hunter2\n", tomli_w.dumps(plan()), "x" * 2000])
def test_a_file_that_is_no_secret_is_refused_and_left_alone(content):
    Path("key").write_text(content)
    with pytest.raises(InputError, match="is not a secret"):
        release(FIRST)
    assert Path("key").read_text() == content


def test_a_secret_is_made_only_for_a_release_and_never_inside_one():
    with pytest.raises(GuaranteeError):
        release(FIRST[:3])
    assert not Path("key").exists()
    with pytest.raises(InputError, match="Keep it elsewhere"):
        release(FIRST, "out", secret="out/public/key")
    with pytest.raises(InputError, match=r"needs \[columns\] person"):
        release(FIRST, keys=plan(columns={"person": None}))


def test_two_people_with_one_code_refuse_the_release():
    def alike(self, ids, of="person"):
        return ["A", *map(str, range(1, len(ids) - 1)), "A"]

    keys = plan(columns={"person_codes": True})
    with (
        mock.patch("fairveil.privacy.secret.Secret.codes", alike),
        pytest.raises(GuaranteeError, match="codes"),
    ):
        release(FIRST, keys=keys)


def test_t_does_not_hold_back_one_part_after_another():
    random, table = (
        np.random.default_rng(0),
        patients(4500).assign(size=lambda t: t.index * 7 % 997),
    )
    table["diagnosis"] = random.random(len(table)) < table["size"] / 2000
    keys = plan(10, columns={"quasi": ["age", "size"]}, privacy={"t": 0.2})
    release(table[:3000], "one", keys)
    assert 0.9 * len(table) < len(release(table, None, keys, previous="one").data) < len(table)
