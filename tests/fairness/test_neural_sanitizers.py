import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score

from fairveil.errors import InputError
from fairveil.fairness import LAFTR, GANSan
from fairveil.fairness.sanitizers.adversarial import adversary_weights
from fairveil.fairness.sanitizers.gansan_levels import TableLevels
from fairveil.fairness.sanitizers.gansan_vectors import TableVectors

pytest.importorskip("jax")


def people(rows, seed=0):
    """`job` gives away the group, and `skill` decides the outcome."""
    rng = np.random.default_rng(seed)
    group, skill = rng.integers(3, size=rows), rng.integers(10, size=rows)
    job = np.where(rng.random(rows) < 0.8, group, rng.integers(3, size=rows))
    return pd.DataFrame(
        {
            "group": np.array(["a", "b", "c"])[group],
            "job": np.array(["x", "y", None])[job],
            "skill": skill,
            "gain": rng.choice([0, np.nan, 500], rows, p=[0.8, 0.1, 0.1]),
            "hired": (skill + 3 * (job == 0) > 5).astype(int),
        }
    )


def accuracy(table, truth):
    columns = pd.get_dummies(table.drop(columns=["group", "hired"]))
    model = HistGradientBoostingClassifier(max_iter=20, max_depth=3)
    return cross_val_score(model, columns, truth, cv=2, scoring="balanced_accuracy").mean()


@pytest.fixture(scope="module", params=[GANSan, LAFTR])
def fitted(request):
    return request.param("group", "hired", epochs=30, random_state=0).fit(people(1500))


def test_hides_three_groups_in_new_rows_and_keeps_the_outcome(fitted):
    new = people(2000, seed=1)
    moved = fitted.transform(new)
    assert accuracy(new, new.group) > 0.8
    assert accuracy(moved, new.group) < 0.45
    assert accuracy(moved, new.hired) > 0.75
    assert list(moved) == list(fitted.get_feature_names_out())
    assert fitted.notes_ == []


def test_a_pickle_gives_the_same_rows(fitted):
    new = people(2000, seed=1)
    copy = pickle.loads(pickle.dumps(fitted))
    pd.testing.assert_frame_equal(copy.transform(new), fitted.transform(new))


def test_importing_leaves_jax_alone():
    code = "import sys; from fairveil.fairness import GANSan, LAFTR; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.usefixtures("quick_compiler_here")
def test_gansan_says_when_a_table_is_too_small_to_judge():
    table = people(6)[["group", "skill"]]
    sanitizer = GANSan("group", epochs=1, random_state=0)
    assert sanitizer.fit_transform(table).skill.isin(table.skill).all()
    assert "too few rows" in sanitizer.notes_[0]


def test_gansan_notes_a_collapse_to_one_row():
    table = people(50)
    sanitizer = GANSan("group")
    sanitizer.columns_, sanitizer.notes_ = ["job", "skill"], []
    sanitizer._note_collapse(table, table.iloc[[0] * 50])
    assert "collapsed" in sanitizer.notes_[0]
    assert sanitizer.collapsed_


@pytest.mark.usefixtures("quick_compiler_here")
def test_laftr_notes_latent_columns_that_say_nothing():
    table = people(40).assign(job="x", skill=1, gain=0)
    sanitizer = LAFTR("group", "hired", epochs=1, objective="odds", reconstruction=1.0)
    assert "collapsed" in sanitizer.fit(table).notes_[0]
    assert sanitizer.collapsed_


@pytest.mark.parametrize(
    ("sanitizer", "change", "message"),
    [
        (LAFTR("group"), {}, "needs `target`"),
        (LAFTR("group", "hired"), {"latent_2": 0}, "latent_2"),
        (LAFTR("group", "hired"), {"hired": 1}, "two outcomes"),
        (LAFTR("group", "hired", objective="other"), {}, "objective"),
        (LAFTR("group", "job", objective="opportunity"), {}, "favorable"),
        (LAFTR("group", "hired", noise=-1), {}, "noise"),
        (LAFTR("group", "hired", sees_group="yes"), {}, "sees_group"),
        (LAFTR("group", "hired", adversary_loss="squared"), {}, "adversary_loss"),
        (GANSan("group", adversary_loss="absolute"), {}, "adversary_loss"),
        (GANSan("group", output="rounded"), {}, "output"),
        (GANSan("group", distance="l3"), {}, "distance"),
        (GANSan("group", update="mean"), {}, "update"),
        (GANSan("group", alpha=1), {}, "alpha"),
        (GANSan("group", epochs=0), {}, "epochs"),
        (GANSan("group"), {"gain": [np.inf, 0] * 15}, "infinite"),
    ],
)
def test_refusals(sanitizer, change, message):
    with pytest.raises(InputError, match=message):
        sanitizer.fit(people(30).assign(**change))


def test_weights_balance_groups_within_each_stratum():
    weights = adversary_weights(np.array([0, 0, 1, 0, 1, 1]), np.array([0, 0, 0, 1, 1, -1]))
    assert weights == pytest.approx([0.75, 0.75, 1.5, 1.5, 1.5, 0])


def test_levels_keep_a_spike_and_missing_exact_and_other_numbers_near():
    gain = np.concatenate([np.zeros(900), np.arange(1, 231), [np.nan] * 5])
    table = pd.DataFrame({"gain": gain, "empty": np.nan})
    levels, rng = TableLevels(table), np.random.default_rng(0)
    cells = levels.encode(table)
    drawn = levels.decode(cells, table, 0, rng).gain
    assert drawn.eq(0).equals(table.gain.eq(0))
    assert drawn.isna().equals(table.gain.isna())
    assert 0 < (drawn - gain).abs().max() < 10
    pd.testing.assert_frame_equal(levels.decode(cells, table, 1, rng), table)


PUBLISHED = {"output": "continuous", "distance": "l2", "adversary_loss": "squared", "alpha": 0.9}


def test_the_published_gansan_writes_new_numbers_in_range_and_hides_the_group():
    sanitizer = GANSan("group", "hired", epochs=15, random_state=0, **PUBLISHED).fit(people(1500))
    new = people(2000, seed=1)
    moved = sanitizer.transform(new)
    assert moved.skill.between(0, 9).all()
    assert moved.skill.nunique() > 1000
    assert moved.skill.corr(new.skill) > 0.5
    assert set(moved.job.dropna()) <= {"x", "y"}
    assert accuracy(moved, new.group) < 0.5


@pytest.mark.usefixtures("quick_compiler_here")
def test_gansans_published_losses_on_a_worked_example():
    from fairveil.fairness.sanitizers.gansan_networks import Losses

    said, groups = np.log([[0.8, 0.2], [0.4, 0.6]]), np.array([0, 1])
    losses, weights = Losses(1.0, squared_error=True, summed=False), np.ones(2)
    assert losses.of_discriminator(said, groups, weights) == pytest.approx(0.2**2 + 0.4**2)
    # The balanced error is 0.3, and 0.7 with the groups swapped.
    assert losses.leak(said, groups, weights) == pytest.approx(0.2)
    assert losses.leak(said, 1 - groups, weights) == pytest.approx(0.2)
    columns = np.array([1.0, 2.0, 6.0])
    assert [losses.damage(columns, step) for step in range(4)] == [3, 6, 18, 3]
    assert Losses(1.0, squared_error=True, summed=True).damage(columns, 0) == 9
    assert GANSan("group", alpha=0.8)._pressure() == pytest.approx(0.8 / 0.2)
    assert GANSan("group", alpha=0.8, strength=0.5)._pressure() == pytest.approx(0.4 / 0.6)


def test_continuous_output_keeps_dates_flags_the_target_and_missing_cells():
    table = pd.DataFrame(
        {
            "pay": pd.array([10, None, 30, 20], dtype="Int64"),
            "day": pd.to_datetime(["2020-01-01", "2020-02-01", None, "2020-03-01"]),
            "flag": [0, 1, 1, 0],
            "grade": [1, 2, 3, 2],
            "empty": np.nan,
        }
    )
    vectors = TableVectors(table, "grade")
    rows = vectors.encode(table) + 0.01
    rows[:, 0] = [0.26, 0.5, 1.7, -1]
    decoded = vectors.decode(rows)
    assert decoded.pay.tolist() == pytest.approx([15.2, np.nan, 30, 10], nan_ok=True)
    pd.testing.assert_frame_equal(decoded.drop(columns="pay"), table.drop(columns="pay"))


@pytest.mark.usefixtures("quick_compiler_here")
def test_the_published_laftr_reads_the_group_of_new_rows():
    table = people(300)
    options = {"sees_group": True, "adversary_loss": "absolute", "noise": 0.0}
    sanitizer = LAFTR("group", "hired", epochs=2, random_state=0, **options).fit(table)
    a, b, unseen = (sanitizer.transform(table.assign(group=g)).latent_1 for g in "abz")
    assert (a != b).mean() > 0.9
    assert unseen.notna().all()
    assert sanitizer.transform(table[:0]).empty
    with pytest.raises(InputError, match="group"):
        sanitizer.transform(table.drop(columns="group"))
