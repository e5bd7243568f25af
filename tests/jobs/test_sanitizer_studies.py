from unittest import mock

import numpy as np
import pandas as pd
import pytest
from support import Desk, people, plan, run

import fairveil
from fairveil.errors import InputError
from fairveil.fairness.sanitizers.repair import Repair


def telling(rows, seed=0):
    """Men are 30 years older, so age gives sex away."""
    table = people(rows, seed)
    return table.assign(age=table["age"].astype(int) // 3 + 20 + 30 * (table["sex"] == "M"))


def keys(*attacks, **changes):
    sections = {"columns": {"quasi": ["age", "zip"]}, "fairness": {"method": "repair"}}
    return plan(attacks={"run": list(attacks)}, **sections | changes)


def test_a_sweep_of_strength_shows_protection_rising():
    result = fairveil.assess(
        telling(900), keys("attribute_inference"), strength=[1, 0], repeats=2, seed=1, jobs=1
    )
    # With repeats, every kind of test row is of one split, so they can be compared.
    results = result.results.query("seed == 1")
    assert list(results)[-2:] == ["value", "strength"]
    assert set(results["privacy"]) == {"none"}
    overall = results[results["group"] == "all"]
    found = overall[overall["fairness"] == "repair"].set_index(["metric", "strength", "tested_on"])
    value = found["value"].sort_index()
    assert value["balanced_error", 0, "original"] < 0.05
    assert value["balanced_error", 1, "original"] > 0.3
    assert value["cells_changed", 0, "original"] == 0 < value["cells_changed", 1, "original"]
    untouched = overall.query("fairness == 'none' and metric == 'accuracy'")["value"].item()
    scenarios = ["original", "deidentified", "sanitized_only"]
    assert value["accuracy", 0].to_dict() == dict.fromkeys(scenarios, untouched)
    assert set(results.query("metric == 'fidelity'")["group"]) == {"all", "F", "M"}
    page = result.report.to_html()
    assert "The strength of repair steers protection:" in page
    assert "Attacker’s error, by strength" in page


def test_levels_of_k_share_a_sanitizer_and_a_forbidden_attack_is_not_run(tmp_path):
    desk = Desk(tmp_path).put(telling(200), keys())
    options = ["--k", "2,4", "--strength", "0.5,1", "--repeats", 2, "--jobs", 1, "--out", desk.out]
    with mock.patch.object(Repair, "fit", autospec=True, side_effect=Repair.fit) as fit:
        done = run("assess", desk.table, "--plan", desk.plan, *options)
    # For each strength and seed: once on the training people, and once on everyone.
    assert (done.code, fit.call_count) == (0, 8)
    results = pd.read_csv(desk.out / "results.csv")
    assert "balanced_error" not in set(results["metric"])
    assert len(results[["level", "strength"]].drop_duplicates()) == 9


@pytest.mark.usefixtures("quick_compiler_here")
def test_latent_rows_cannot_test_a_model_of_the_original():
    asked = keys("attribute_inference", fairness={"method": "laftr", "epochs": 2})
    results = fairveil.assess(telling(200), asked, k=[4], repeats=1, seed=1, jobs=1).results
    latent = results[results["fairness"] == "laftr"]
    assert set(latent["tested_on"]) == {"original", "deidentified"}
    assert {"ncp", "balanced_error"} <= set(latent["metric"])


@pytest.mark.parametrize("options", [{"strength": [2]}, {"strength": [1], "fairness": ["none"]}])
def test_a_strength_that_cannot_apply_is_refused(options):
    with pytest.raises(InputError, match="strength"):
        fairveil.assess(telling(60), keys(), **options)


class Mirror:
    """Hides age in a way that anyone with pairs can undo."""

    rows = 0

    def transform(self, table):
        self.rows += len(table)
        return table.assign(age=100 - table["age"])


@pytest.mark.parametrize(("control", "taught", "scored"), [(None, 100, 100), (150, 150, 200)])
def test_a_black_box_is_undone_on_people_it_did_not_teach(control, taught, scored):
    original, box = telling(200), Mirror()
    released = Mirror().transform(original).drop(columns=["name", "sex"])
    others = control and telling(control, seed=1)
    found = fairveil.attack(
        released,
        keys("reconstruction"),
        original=original,
        control=others,
        sanitizer=box,
        seed=1,
        jobs=1,
    )["reconstruction"]
    assert (box.rows, found["training_rows"], found["test_rows"]) == (taught, taught, scored)
    age = next(column for column in found["columns"] if column["column"] == "age")
    assert age["reconstructed"] < min(age["released"], age["most_common"]) / 3


def test_a_generalized_release_is_attacked_with_its_key_and_a_black_box(tmp_path):
    asked = keys("reconstruction", "linkage", fairness={"method": "repair", "strength": 0.7})
    desk = Desk(tmp_path).put(telling(120), asked | {"attacks": {"run": []}})
    desk.release("--seed", 1)
    table = fairveil.read_table(desk.table).drop(columns="name")
    box = Repair("sex", "hired", random_state=1).fit(table)
    report = fairveil.attack(
        desk.file, asked, original=desk.table, key=desk.key, sanitizer=box, seed=1
    )
    assert np.isfinite(report["reconstruction"]["gain"]["value"])
    assert any("understate" in note for note in report["reconstruction"]["notes"])
    assert "--control" in report["linkage"]["not_run"]
