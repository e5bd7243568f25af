import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fairveil
from fairveil import Plan
from fairveil.attacks.column_scores import Truth, mean_gain, typical
from fairveil.attacks.inputs import AttackInput, Cohort, NotRun
from fairveil.attacks.reconstruction import reconstruct
from fairveil.errors import InputError
from fairveil.plan.sections import Protected
from fairveil.table.groups import groups_of
from fairveil.table.kinds import kind_of, positions


def people(rows=1200, seed=0):
    rng = np.random.default_rng(seed)
    sex = rng.choice(["f", "m"], rows)
    return pd.DataFrame(
        {
            "height": rng.integers(150, 170, rows) + 20 * (sex == "m"),
            "job": rng.choice(list("abcd"), rows),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
            "dose": np.where(rng.random(rows) < 0.3, np.nan, rng.random(rows)),
            "sex": sex,
            "outcome": rng.integers(0, 2, rows),
        }
    )


def distorted(table):
    return pd.DataFrame(
        {
            "height": 340 - table["height"],
            "job": table["job"].map(dict(zip("abcd", "bcda", strict=True))),
            "latent": -positions(table["seen"]),
            "dose": 1 - table["dose"],
            "outcome": table["outcome"],
        }
    )


def expose(released, table, person=None):
    person = np.arange(len(table)) if person is None else person
    members = Cohort(table, [groups_of(table["sex"], Protected())], person)
    types = {name: kind_of(column) for name, column in table.items()}
    return AttackInput(released, None, members, None, [], [], "outcome", types)


def attack(given, **options):
    return reconstruct(given, **{"seed": 0, "quick": True} | options)


@pytest.mark.parametrize(
    ("method", "loss"),
    [("trees", "l1"), ("trees", "l2"), ("autoencoder", "l1"), ("variational", "l2")],
)
def test_an_invertible_distortion_is_undone(method, loss):
    table = people()
    result = attack(expose(distorted(table), table), method=method, loss=loss)
    assert [each.column for each in result.columns] == ["height", "job", "seen", "dose"]
    assert [each.released is None for each in result.columns] == [False, False, True, False]
    assert all(each.reconstructed < 0.03 and each.gain.low > 0.1 for each in result.columns)
    assert result.gain.value == max(each.gain.value for each in result.columns)
    assert result.balanced_error["sex"].value < 0.05
    assert all(result.by_group["sex"][group].low > 0.2 for group in "fm")


@pytest.mark.parametrize("method", ["trees", "autoencoder"])
def test_independent_noise_gives_no_gain(method):
    result = attack(expose(distorted(people(seed=1)), people()), method=method)
    assert result.gain.low <= 0
    assert result.gain.value < 0.06
    assert result.balanced_error["sex"].value == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("method", ["trees", "variational"])
@pytest.mark.usefixtures("quick_compiler_here")
def test_a_seed_repeats_on_a_tiny_table(method):
    table = people(20)
    given = expose(distorted(table), table)
    first = attack(given, method=method)
    assert (first.training_rows, first.test_rows) == (10, 10)
    assert first == attack(given, method=method)


def test_a_person_is_never_on_both_sides():
    twice = np.repeat(np.arange(200), 8)
    table, noise = (people(200, seed).iloc[twice].reset_index(drop=True) for seed in (0, 1))
    assert attack(expose(distorted(noise), table, twice)).gain.low <= 0
    assert attack(expose(distorted(noise), table)).gain.low > 0.2


def test_an_identical_release_trains_nothing():
    result = attack(expose(people(), people()))
    assert (result.gain.value, result.gain.high, result.training_rows) == (0, 0, 0)
    assert "every column exactly" in result.notes[0]
    assert all(each.released == 0 < each.most_common for each in result.columns)


def test_a_recoding_of_many_categories_is_undone():
    table = people(6000)[["sex", "outcome"]]
    codes = pd.Series(np.random.default_rng(0).integers(0, 300, len(table)))
    released = pd.DataFrame({"zip": "z" + (codes * 7 % 300).astype(str)})
    result = attack(expose(released, table.assign(zip="z" + codes.astype(str))))
    assert result.columns[0].reconstructed < 0.01


def test_the_autoencoder_keeps_rare_categories():
    table = people()
    table["job"] = np.random.default_rng(0).choice(list("abcd"), 1200, p=[0.85, 0.05, 0.05, 0.05])
    result = attack(expose(distorted(table), table), method="autoencoder")
    assert result.columns[1].reconstructed < 0.01


def test_the_group_as_an_output_finds_what_the_rebuilt_rows_lose():
    """The release tells the group nine times in ten, and nothing of the original's columns."""

    def leaking(seed, rows, sexes):
        rng = np.random.default_rng(seed)
        sex = rng.choice(list(sexes), rows, p=list(sexes.values()))
        table = pd.DataFrame({"job": rng.choice(list("ab"), rows, p=[0.9, 0.1]), "sex": sex})
        return expose(pd.DataFrame({"hint": ((sex == "m") ^ (rng.random(rows) < 0.1)) * 1}), table)

    # So rare that the likeliest group is never "f". The pairs have a group that shifts the codes.
    given = leaking(0, 3000, {"f": 0.08, "m": 0.92})
    options = {"pairs": leaking(1, 2000, {"a": 0.02, "f": 0.08, "m": 0.9}), "epochs": 10}
    direct = attack(given, method="autoencoder", group_output=True, **options)
    assert direct.balanced_error["sex"].value == pytest.approx(0.1, abs=0.03)
    assert [each.column for each in direct.columns] == ["job"]
    assert attack(given, pairs=options["pairs"]).balanced_error["sex"].value > 0.4


@pytest.mark.usefixtures("quick_compiler_here")
def test_a_plan_sets_the_network_and_leaves_it_alone():
    table = people(400)[["height", "sex"]]
    released = pd.DataFrame({"height": 340 - table["height"]})
    slow = {"reconstructor": "autoencoder", "learning_rate": 1e-8, "epochs": 2}

    def found(**more):
        attacks = {"run": ["reconstruction"], **slow, **more}
        plan = {"columns": {"keep": ["height"]}, "attacks": attacks}
        return fairveil.attack(released, plan, original=table, seed=0)["reconstruction"]

    alone = found(inversion=False)
    assert alone["epoch"] <= 2
    assert alone["gain"]["value"] < 0
    assert "understate" in alone["notes"][0]
    assert found()["columns"][0]["reconstructed"] < 0.001


def test_the_critic_spreads_guesses_that_would_settle_on_the_commonest_value():
    from fairveil.attacks.autoencoder import rebuild_table

    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(4000, 4)).astype(np.float32)
    table = pd.DataFrame(
        {"job": rng.choice(list("ab"), 4000, p=[0.65, 0.35]), "x": rng.random(4000)}
    )
    rows = np.split(np.arange(4000), [3500])
    fixed = {"groups": [], "variational": False, "squared": False, "learning_rate": None}

    rebuilt = rebuild_table(
        inputs, table, *rows, **fixed, adversarial=True, epochs=20, seed=0, quick=True
    )
    # The inputs tell nothing, so the least loss is to answer "a" for everyone.
    assert 0.02 < (rebuilt.table["job"] == "b").mean() < 0.5


def test_weights_are_evidence():
    table = people()
    given = expose(distorted(people(seed=1)), table)
    weighted = replace(given, weights=np.where(table["sex"] == "m", 0.8, 1.2))
    assert attack(weighted).columns[0].gain.low > 0.08


def test_pairs_teach_and_everyone_is_scored():
    table, others = people(300), people(800, seed=1)
    given = expose(distorted(table), table)
    taught = attack(given, pairs=expose(distorted(others), others))
    assert (taught.training_rows, taught.test_rows) == (800, 300)
    assert taught.gain.low > 0.5
    assert attack(given, pairs=expose(distorted(people(800, seed=2)), others)).gain.low <= 0
    with pytest.raises(InputError, match="lack 'latent'"):
        attack(given, pairs=expose(others, others))


def test_what_cannot_run_says_so():
    table = people(19)
    with pytest.raises(NotRun, match="10 people"):
        attack(expose(distorted(table), table))
    with pytest.raises(NotRun, match="no column"):
        attack(expose(people()[["outcome"]], people()))
    with pytest.raises(InputError, match="l1, l2"):
        attack(expose(table, table), loss="l3")


def test_baselines_of_generalized_cells():
    rows = np.arange(5)
    cells = pd.Series(["[10..20]", "{10|30}", "*", "", "31"])
    ages = Truth(pd.Series([10, 30, 30, None, 50]), cells, None, rows)
    np.testing.assert_array_equal(ages.released, [15, 30, 30, np.nan, 31])
    np.testing.assert_allclose(ages.distance(ages.released, rows), [5 / 40, 0, 0, 0, 19 / 40])
    np.testing.assert_allclose(ages.distance(ages.most_common, rows), [0.5, 0, 0, 1, 0.5])
    cells = pd.Series(["{a|b}", "Early", "*", "z", ""])
    jobs = Truth(pd.Series(["a", "b", "b", "c", None]), cells, {"Early": ["a", "b"]}, rows)
    assert jobs.distance(jobs.released, rows).tolist() == [1, 0, 0, 1, 0]


def test_typical_values_and_intervals_agree_with_peers():
    rng = np.random.default_rng(0)
    values, bins = rng.random(200), rng.integers(0, 9, 200)
    grouped = pd.Series(values).groupby(bins)
    np.testing.assert_allclose(typical(values, bins, 9, True), grouped.quantile(0.5, "lower"))
    np.testing.assert_allclose(typical(values, bins, 9, True, mean=True), grouped.mean())
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    gain = mean_gain(np.repeat(values, 3), np.repeat(np.arange(200), 3))
    assert (gain.low, gain.high) == pytest.approx(tuple(expected))


def test_only_the_autoencoder_needs_the_extra():
    code = (
        "import sys, fairveil.attacks.reconstruction; assert 'jax' not in sys.modules;"
        "sys.modules['jax'] = None; import fairveil.attacks.autoencoder"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install ".[neural]"' in run.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    "weak", [{"inversion": False}, {"learning_rate": 1e-8}, {"epochs": 1}, {"group_output": True}]
)
def test_a_limit_cannot_be_met_by_weakening_its_attack(weak):
    keys = {"columns": {"keep": ["age"]}, "attacks": {"reconstructor": "autoencoder"} | weak}
    assert Plan.from_dict(keys).attacks.weakening == [*weak]
    with pytest.raises(InputError, match="can weaken the attack"):
        Plan.from_dict(keys | {"limits": {"reconstruction_gain": [0, 0.1]}})
