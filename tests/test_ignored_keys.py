"""No key of a plan is ignored without a note."""

import pkgutil
from typing import get_args, get_origin

import pandas as pd
import pytest
from pydantic import BaseModel
from support import people, plan, privacy_plan

import fairveil
from fairveil import Plan
from fairveil.datasets.hospital import hospital
from fairveil.pipeline.checks import check_plan
from fairveil.pipeline.ignored import IDLE, ignored_keys
from fairveil.pipeline.opening import open_source
from fairveil.pipeline.options import options_of
from fairveil.pipeline.registry import METHODS, registered
from fairveil.plan.input import Input
from fairveil.privacy import Mondrian
from fairveil.table.reading import unused
from fairveil.table.reading.unused import USED_BY, unused_settings

TABLE = people().assign(seen="2020-03-04", town="x", years_old=40)
DOMAINS = {"visits": {"min": 0, "max": 9}, "sex": ["F", "M"]}
SEARCHED = {"method": "mitiband", "weights": {"1": [1.0, 2.0]}, "threshold": 0.5}
SEARCH = {"strategy": "grid", "utility_metric": "accuracy", "alpha": 0.5, "box": "wide", "rungs": 2}
HARBOR = {"zip": ["zip"], "ages": ["age"]}


def drawn(**changes):
    keys = {
        "columns": {"quasi": ["sex"], "keep": ["visits"]},
        "privacy": {"method": "synthetic", "epsilon": 1.0},
        "domains": DOMAINS,
    }
    return keys | {name: keys.get(name, {}) | section for name, section in changes.items()}


def kept(**sections):
    return {"columns": {"keep": ["diagnosis"]}} | sections


def off(method, **options):
    return plan(fairness={"method": method, "strength": 0} | options)


GANSAN = {
    "output": "continuous",
    "distance": "l2",
    "adversary_loss": "squared",
    "alpha": 0.9,
    "update": "sum",
}
# The key, a plan in which it is idle, and the names for which it is, if not for all.
NETWORK = {"run": ["reconstruction"], "reconstructor": "adversarial"}
CASES = [
    ("model.judge", plan(model={"judge": "worst"}), []),
    ("model.bound", plan(model={"bound": "interval"}), []),
    (
        "model.uses_protected",
        plan(model={"uses_protected": False}, protected=None, fairness=None),
        [],
    ),
    (
        "sharing.outsider_knows",
        plan(sharing={"access": "public", "outsider_knows": "age"}),
        ["age"],
    ),
    ("treatments", plan(treatments={"town": {"rare": 5}, "age": {"top": 70}}), ["town"]),
    ("treatments", plan(treatments={"name": {"pseudonym": False}}), ["name"]),
    ("treatments", plan(treatments={"age": {}}), ["age"]),
    ("input.mixed", drawn(input={"mixed": "text"}), []),
    ("input.case", drawn(input={"case": "merge"}), []),
    ("columns.categorical", drawn(columns={"categorical": ["sex"]}), []),
    ("input.dates", plan(input={"dates": {"Years_old": False, "visits": False}}), ["years_old"]),
    ("input.dates", plan(input={"dates": {"age": True}}, columns={"categorical": "age"}), ["age"]),
    ("columns.categorical", plan(columns={"categorical": ["zip", "TOWN", "name"]}), ["town"]),
    ("protected", kept(protected={"sex": {}}, attacks={"run": []}), []),
    ("privacy.rows_per_person", drawn(privacy={"rows_per_person": 1}), []),
    ("fairness.strength", plan(fairness=SEARCHED | {"strength": 0.5}), []),
    *((f"fairness.{k}", plan(fairness=SEARCHED | {k: v}), []) for k, v in SEARCH.items()),
    *((f"fairness.{k}", off("mitiband", **{k: v}), []) for k, v in SEARCH.items()),
    *((f"fairness.{k}", plan(fairness=SEARCHED | {k: 5}), []) for k in ("trials", "folds")),
    ("fairness.fairness_metric", plan(fairness=SEARCHED | {"fairness_metric": "recall_ratio"}), []),
    ("fairness.columns", off("repair", columns=["age"]), []),
    ("fairness.ties", off("repair", ties="random"), []),
    (
        "fairness.ties",
        plan(fairness={"method": "repair", "columns": ["zip"], "ties": "random"}),
        [],
    ),
    ("fairness.destination", off("transport", destination="mixture"), []),
    ("fairness.epochs", off("gansan", epochs=2), []),
    *((f"fairness.{k}", off("gansan", **{k: v}), []) for k, v in GANSAN.items()),
    *(
        (f"fairness.{k}", plan(fairness={"method": "gansan", "columns": ["zip"], k: GANSAN[k]}), [])
        for k in ("distance", "update")
    ),
    ("fairness.adversary_loss", off("laftr", adversary_loss="absolute"), []),
    ("fairness.objective", off("laftr", objective="odds", epochs=2), []),
    ("model.threshold", plan(fairness=SEARCHED, model={"threshold": 0.3}), []),
    ("safe_harbor.zip", kept(safe_harbor={"zip": ["zip"]}), ["zip"]),
    ("safe_harbor.dates", kept(safe_harbor={"dates": ["seen"]}), ["seen"]),
    ("safe_harbor.birth_dates", kept(safe_harbor={"birth_dates": ["seen"]}), ["seen"]),
    ("safe_harbor.ages", plan(safe_harbor=HARBOR | {"ages": ["age", "years_old"]}), ["years_old"]),
    ("safe_harbor.allow", plan(safe_harbor=HARBOR | {"allow": ["town", "visits"]}), ["town"]),
    ("safe_harbor.allow", plan(safe_harbor=HARBOR | {"allow": ["zip"]}), ["zip"]),
    ("safe_harbor.small_zips", kept(safe_harbor={"small_zips": ["021"]}), []),
    ("safe_harbor.year", kept(safe_harbor={"year": 2024}), []),
    ("columns.household", {"columns": {"keep": ["visits"], "household": "name"}}, []),
    ("risk.population_size", kept(risk={"population_size": 1000}), []),
    (
        "risk.population_size",
        plan(columns={"survey_weight": "years_old"}, risk={"population_size": 1000}),
        [],
    ),
    ("risk.population", drawn(risk={"population": "town.csv"}), []),
    ("risk.threshold", drawn(attacks={"run": []}, risk={"threshold": 0.2}), []),
    ("risk.threshold", kept(attacks={"run": []}, risk={"threshold": 0.2}), []),
    ("attacks.run", drawn(attacks={"run": ["reconstruction", "membership"]}), []),
    ("attacks.run", privacy_plan(attacks={"run": ["mutual_information"]}), []),
    ("attacks.run", kept(attacks={"run": ["inference"]}), []),
    ("attacks.folds", plan(attacks={"run": ["linkage"], "folds": 10}), []),
    ("attacks.folds", privacy_plan(attacks={"folds": 10}), []),
    ("attacks.reconstructor", plan(attacks={"reconstructor": "trees"}), []),
    ("attacks.reconstructor", drawn(attacks={"reconstructor": "trees"}), []),
    ("attacks.loss", plan(attacks={"run": ["linkage"], "loss": "l2"}), []),
    ("attacks.inversion", plan(attacks={"run": ["linkage"], "inversion": False}), []),
    ("attacks.group_output", plan(attacks={"run": ["reconstruction"], "group_output": True}), []),
    ("attacks.group_output", privacy_plan(attacks=NETWORK | {"group_output": True}), []),
    ("attacks.learning_rate", plan(attacks={"run": ["reconstruction"], "learning_rate": 0.1}), []),
    ("attacks.epochs", plan(attacks={"run": ["reconstruction"], "epochs": 2}), []),
    ("sharing.events_known", plan(sharing={"access": "public", "events_known": 1}), []),
    ("assess.deidentify", plan(assess={"deidentify": "everyone"}), []),
    ("assess.categories", plan(assess={"categories": "gaussian"}), []),
    ("rules.ordered", plan(rules={"ordered": [["visits", "age"]]}), []),
    ("rules.never", plan(rules={"never": [{"age": {"max": 3}}]}), []),
    ("domains", plan(domains=DOMAINS), []),
    ("domains", drawn(domains={"nowhere": ["a"]}), ["nowhere"]),
    ("domains", drawn(domains={"Town": ["x"]}), ["town"]),
]


@pytest.fixture(autouse=True)
def _with_a_population(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("town.csv", index=False)


def notes_on(keys, table=TABLE):
    source = open_source(table, Plan.from_dict(keys))
    check_plan(source.plan)
    return ignored_keys(source)


def every_key():
    for section, field in Plan.model_fields.items():
        kinds = () if get_origin(field.annotation) is dict else get_args(field.annotation)
        models = [k for k in (field.annotation, *kinds) if isinstance(k, type(BaseModel))]
        yield from [f"{section}.{key}" for one in models for key in one.model_fields] or [section]
    for side, methods in METHODS.items():
        for method in methods.values():
            yield from (f"{side}.{key}" for key in options_of(pkgutil.resolve_name(method)))


def test_every_key_says_when_it_is_idle_or_that_it_never_is():
    entries = {key for key in IDLE if not key.endswith("*")} | {f"input.{key}" for key in USED_BY}
    assert set(every_key()) == entries


def test_every_key_that_can_be_idle_has_a_case():
    assert {key for key, rules in IDLE.items() if rules and "*" not in key} == {c[0] for c in CASES}


@pytest.mark.parametrize(("key", "keys", "columns"), CASES, ids=[case[0] for case in CASES])
def test_an_idle_key_gets_one_note(key, keys, columns):
    section, _, name = key.partition(".")
    [note] = notes_on(keys)
    assert (note.code, note.columns) == ("ignored_key", tuple(columns))
    assert note.startswith(f"[{section}] {name}".strip() + " has no effect")


@pytest.mark.parametrize(
    "keys",
    [
        plan(columns={"categorical": ["zip"]}, risk={"population": "town.csv", "threshold": 0.2}),
        plan(attacks={"run": ["reconstruction", "inference"], "loss": "l2"}),
        plan(attacks=NETWORK | {"group_output": True, "epochs": 2, "inversion": False}),
        plan(fairness={"method": "mitiband", "strength": 0.5} | SEARCH),
        plan(fairness=SEARCHED | {"no_worse": True, "fairness_metric": "recall_ratio"}),
        plan(fairness=SEARCHED, model={"threshold": 0.5}),
        plan(fairness={"method": "mitiband", "threshold": "last"}, model={"threshold": "balanced"}),
        plan(fairness={"method": "repair", "ties": "random", "columns": ["age"]}),
        off("laftr", epochs=2, columns=["visits"], sees_group=True),
        plan(fairness={"method": "gansan"} | GANSAN),
        plan(safe_harbor=HARBOR | {"small_zips": [], "year": 2024, "dates": []}),
        drawn(columns={"person": "name"}, privacy={"rows_per_person": 2}),
        drawn(protected={"town": {}}, domains={"town": ["x"]}),
        kept(protected={"sex": {}}, input={"dates": False}),
    ],
)
def test_a_key_that_works_gets_none(keys):
    assert notes_on(keys) == []


def test_the_demos_plan_gets_none():
    found = hospital()
    assert notes_on(found.plan.to_dict(), found.table.head(300)) == []


@pytest.mark.parametrize(
    ("section", "idle", "base"),
    [
        ("domains", DOMAINS, privacy_plan()),
        ("columns", {"categorical": ["town"]}, privacy_plan()),
        ("fairness", {"destination": "mixture"}, off("transport")),
    ],
)
def test_the_release_is_the_same_without_an_idle_key(section, idle, base):
    fuller = base | {section: base.get(section, {}) | idle}
    assert notes_on(fuller)
    pd.testing.assert_frame_equal(
        *(fairveil.release(TABLE, k, seed=0).data for k in (base, fuller))
    )


def test_an_outside_method_is_judged_by_what_it_takes():
    class Bounded(Mondrian):
        def __init__(self, k, quasi=None, domains=None):
            super().__init__(k, quasi=quasi)
            self.domains = domains

    with registered("bounded", Bounded):
        assert notes_on(plan(privacy={"method": "bounded", "k": 5}, domains=DOMAINS)) == []


EVERY_SETTING = Input(
    encoding="utf-8",
    separator=",",
    sheet="a",
    skip_lines=0,
    skip_footer=1,
    header=True,
    units_row=False,
    labels=True,
    catalog="a.sas7bcat",
    decimal=".",
    day_first=True,
    latest_year=2020,
    mixed="text",
    case="keep",
)
LAYOUT = "skip_lines skip_footer header units_row"


@pytest.mark.parametrize(
    ("format", "idle"),
    [
        (unused.TEXT, "sheet labels catalog"),
        (unused.WORKBOOK, "encoding separator labels catalog"),
        (unused.LABELLED, f"separator sheet {LAYOUT} catalog"),
        (unused.SAS, f"separator sheet {LAYOUT}"),
        (unused.TYPED, f"encoding separator sheet {LAYOUT} labels catalog"),
    ],
)
def test_a_setting_of_another_format_gets_a_note(format, idle):
    notes = unused_settings(EVERY_SETTING, format)
    assert [note.split()[1] for note in notes] == idle.split()
    assert {note.code for note in notes} == {"ignored_key"}
    assert unused_settings(Input(), format) == []


def test_a_catalog_is_idle_without_labels():
    [note] = unused_settings(Input(labels=False, catalog="a.sas7bcat"), unused.SAS)
    assert note.startswith("[input] catalog has no effect: labels = false")


@pytest.mark.parametrize(("suffix", "idle"), [("csv", "sheet"), ("parquet", "sheet skip_footer")])
def test_a_release_tells_of_idle_keys(suffix, idle):
    getattr(TABLE, f"to_{suffix}")(f"table.{suffix}", index=False)
    keys = kept(input={"sheet": "a", "skip_footer": 0}, domains=DOMAINS, attacks={"run": []})
    notes = fairveil.release(f"table.{suffix}", keys).report["notes"]
    told = [note.partition(" has no effect")[0] for note in notes if "no effect" in note]
    assert told == [*(f"[input] {key}" for key in idle.split()), "[domains]"]
